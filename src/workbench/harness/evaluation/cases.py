"""Evaluation cases, and the files that hold them."""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

import yaml
from pydantic import BeforeValidator, Field, StringConstraints, ValidationError, model_validator

from workbench.harness.contract.documents import REASONS, Document, Json, Status
from workbench.harness.contract.hashing import canonical
from workbench.harness.errors import HarnessError, brief, faults
from workbench.harness.files import parse_json, parse_records, parse_yaml, read_bytes
from workbench.values.limits import DEFAULT_LIMITS, MIB
from workbench.values.strict import YamlLoader

SUFFIXES = (".yaml", ".yml", ".json", ".jsonl")
MOST_CASES = 10_000

_MOST_YAML_VALUES = 1_000_000


def _folded(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


def _spelled(value: object) -> object:
    return str(value) if type(value) is int else value


_Name = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1), BeforeValidator(_spelled)
]
_Ids = Annotated[list[_Name], BeforeValidator(lambda given: [] if given is None else given)]


class Expectation(Document):
    status: Annotated[Status, BeforeValidator(_folded)]
    reason_code: Annotated[_Name | None, BeforeValidator(_folded)] = None
    """Of a failed or suspended outcome, the last part of its problem's type."""
    include: _Ids = Field([])
    exclude: _Ids = Field([])

    @model_validator(mode="after")
    def _can_be_met(self) -> Self:
        reasons = REASONS.get(self.status)
        if self.reason_code and reasons and self.reason_code not in reasons:
            raise ValueError(f"the reason_code of {self.status} is one of {', '.join(reasons)}")
        if self.reason_code and self.status == "succeeded":
            raise ValueError("succeeded takes no reason_code")
        if self.include and self.status != "succeeded":
            raise ValueError("include needs the status succeeded, since only an answer cites")
        if both := set(self.include) & set(self.exclude):
            raise ValueError(f"{min(both)} is both included and excluded")
        return self


class Case(Document):
    id: _Name
    input: Json
    expect: Expectation
    note: str | None = None


class _Heading(Document):
    agent: _Name | None = None
    description: str | None = None
    cases: list[Any]


@dataclass(frozen=True)
class CaseSet:
    """The cases of one agent. `origin` names them in an error."""

    name: str
    origin: str
    agent_id: str
    cases: list[Case]
    description: str = ""


class _CaseLoader(YamlLoader):
    """Reads a plain value as JSON would, so `no`, `007`, `12:30` and a date all stay text."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {}  # type: ignore[misc]

    def construct_document(self, node: yaml.Node) -> Any:
        if _values_in(node, {}) > _MOST_YAML_VALUES:
            raise ValueError(f"its aliases expand to more than {_MOST_YAML_VALUES:,} values")
        return super().construct_document(node)


for _tag, _pattern in {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"-?(0|[1-9][0-9]*)",
    "float": r"-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]+)?",
    "merge": r"<<",
}.items():
    _CaseLoader.add_implicit_resolver(
        f"tag:yaml.org,2002:{_tag}", re.compile(rf"(?:{_pattern})\Z"), None
    )


def _values_in(node: yaml.Node, counted: dict[int, int]) -> int:
    """A long text counts as several."""
    if isinstance(node, yaml.ScalarNode):
        return 1 + len(node.value) // 32
    if id(node) not in counted:
        mapping = isinstance(node, yaml.MappingNode)
        parts = [part for pair in node.value for part in pair] if mapping else node.value
        counted[id(node)] = 1 + sum(_values_in(part, counted) for part in parts)
    return counted[id(node)]


def case_files(folder: Path) -> list[Path]:
    found = (path for path in folder.iterdir() if path.suffix.lower() in SUFFIXES)
    return sorted(path for path in found if path.is_file() and not path.name.startswith("."))


def read_cases(path: Path, agent_id: str | None = None) -> CaseSet:
    """The agent is `agent_id`, else the one that the file names, else the file's own name."""
    document = _document_in(path)
    if not isinstance(document, dict | list):
        raise HarnessError(f"{path} holds no list of cases.")
    if isinstance(document, list) or document.keys() & Case.model_fields.keys():
        document = {"cases": document if isinstance(document, list) else [document]}
    try:
        heading = _Heading.model_validate(document)
    except ValidationError as error:
        raise HarnessError(f"{path}: {faults(error)}.") from None
    agent_id = agent_id or heading.agent or path.stem
    cases = checked_cases(heading.cases, str(path))
    return CaseSet(path.stem, str(path), agent_id, cases, (heading.description or "").strip())


def _document_in(path: Path) -> Any:
    suffix = path.suffix.lower()
    if suffix in (".yaml", ".yml"):
        return parse_yaml(read_bytes(path, MIB), path, _CaseLoader)
    data = read_bytes(path, DEFAULT_LIMITS.request_bytes)
    if suffix not in SUFFIXES:
        raise HarnessError(f"{path}: the name of a case file ends in {', '.join(SUFFIXES)}.")
    return parse_json(data, path) if suffix == ".json" else parse_records(data, path)


def checked_cases(given: Iterable[object], origin: str) -> list[Case]:
    cases: dict[str, Case] = {}
    for number, each in enumerate(given, 1):
        if number > MOST_CASES:
            raise HarnessError(f"{origin} has more than {MOST_CASES:,} cases.")
        case = _checked(each, origin, number)
        if cases.setdefault(case.id, case) is not case:
            raise HarnessError(f"{origin}, case {number}: the id {brief(case.id, 80)} is repeated.")
    if not cases:
        raise HarnessError(f"{origin} holds no cases.")
    return list(cases.values())


def _checked(given: object, origin: str, number: int) -> Case:
    named = given.get("id") if isinstance(given, Mapping) else None
    place = f"{origin}, case {number}" + (f" ({brief(named, 80)})" if named else "")
    try:
        return Case.model_validate(json.loads(canonical(given)))
    except ValidationError as error:
        raise HarnessError(f"{place}: {faults(error)}.") from None
    except (ValueError, TypeError, RecursionError) as error:
        raise HarnessError(f"{place} holds what JSON can't: {brief(error)}.") from None
