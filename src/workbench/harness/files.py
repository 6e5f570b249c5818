"""Reading the JSON and YAML that people edit. A repeated key is refused, never overwritten."""

import json
import math
from collections.abc import Callable
from io import BytesIO, TextIOWrapper
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, BeforeValidator, ValidationError

from workbench.harness.errors import ConfigurationError, HarnessError, faults
from workbench.values.limits import DEFAULT_LIMITS, MIB
from workbench.values.strict import YamlLoader, unique_keys

M = TypeVar("M", bound=BaseModel)


def read_bytes(path: Path, most: int = DEFAULT_LIMITS.artifact_bytes) -> bytes:
    try:
        with path.open("rb") as file:
            fits = path.stat().st_size <= most and len(data := file.read(most + 1)) <= most
    except OSError as error:
        raise HarnessError(f"{path} can't be read: {error.strerror}.") from None
    if not fits:
        raise HarnessError(f"{path} is larger than the limit of {most // MIB} MiB.")
    return data


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text[:20]} is not a finite number")
    return number


def parse_json(data: bytes | str, where: object) -> Any:
    try:
        return json.loads(
            data, object_pairs_hook=unique_keys, parse_float=_finite, parse_constant=_finite
        )
    except (ValueError, RecursionError) as error:
        raise HarnessError(f"{where} is not valid JSON: {error}.") from None


def read_object(path: Path, most: int = DEFAULT_LIMITS.artifact_bytes) -> dict[str, Any]:
    document = parse_json(read_bytes(path, most), path)
    if not isinstance(document, dict):
        raise HarnessError(f"{path} must hold a JSON object.")
    return document


def parse_records(data: bytes, where: object) -> list[dict[str, Any]]:
    """The objects of JSON Lines, or of one array."""
    try:
        text = TextIOWrapper(BytesIO(data), "utf-8-sig").read()
    except UnicodeDecodeError as error:
        raise HarnessError(f"{where} is not UTF-8: {error}.") from None
    if text.lstrip().startswith("["):
        places = [(f"item {n}", item) for n, item in enumerate(parse_json(text, where), 1)]
    else:
        lines = ((f"line {n}", line) for n, line in enumerate(text.split("\n"), 1) if line.strip())
        places = [(place, parse_json(line, f"{where}, {place},")) for place, line in lines]
    for place, record in places:
        if not isinstance(record, dict):
            raise HarnessError(f"{where}, {place}, is not a JSON object.")
    return [record for _, record in places]


def parse_yaml(data: bytes, where: object, loader: type[YamlLoader] = YamlLoader) -> Any:
    try:
        return yaml.load(data, loader)
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        reason = " ".join(str(error).replace('in "<byte string>", ', "at ").split())
        raise HarnessError(f"{where} is not valid YAML: {reason}") from None


def or_empty(empty: Callable[[], object]) -> BeforeValidator:
    """In YAML, a key whose lines are all commented out is null."""
    return BeforeValidator(lambda given: empty() if given is None else given)


def read_configuration(path: Path, model: type[M]) -> tuple[M, bytes]:
    """A YAML file as a model, with the bytes that it was read from."""
    try:
        data = read_bytes(path, MIB)
        return model.model_validate(parse_yaml(data, path)), data
    except HarnessError as error:
        raise ConfigurationError(str(error)) from None
    except ValidationError as error:
        raise ConfigurationError(f"{path}: {faults(error)}.") from None
