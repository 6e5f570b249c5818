"""A request, from what a person has to hand."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from workbench.harness.contract.documents import Json
from workbench.harness.contract.ids import new_id, now
from workbench.harness.errors import CallerError
from workbench.harness.files import read_object
from workbench.values.limits import DEFAULT_LIMITS

Input = Mapping[str, Any] | BaseModel | str | os.PathLike[str]


def read_input(given: Input) -> Json:
    if isinstance(given, BaseModel):
        fields = given.model_dump(mode="json", by_alias=True, exclude_none=True)
        return {"schema_class": type(given).__name__, **fields}
    if isinstance(given, Mapping):
        return dict(given)
    if isinstance(given, str | os.PathLike):
        return read_object(Path(given), DEFAULT_LIMITS.request_bytes)
    raise CallerError(f"An input is a dict, a model or a file's path, not {type(given).__name__}.")


def new_request(
    agent_id: str,
    document: Json,
    requirement_ids: Iterable[str] = (),
    conversation_id: str | None = None,
) -> Json:
    listed = [requirement_ids] if isinstance(requirement_ids, str) else list(requirement_ids)
    request = {
        "invocation_id": new_id(),
        "agent_id": agent_id,
        "requirement_ids": listed,
        "issued_at": now(),
        "input": document,
    }
    return request | ({"conversation_id": conversation_id} if conversation_id else {})
