"""Python's lists and dictionaries as documents, with the SDKs' own objects in them."""

import json
import sys
from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from workbench.interop.formats.documents import split_documents
from workbench.interop.formats.model import TraceDocument


def value_documents(value: list[Any] | dict[Any, Any]) -> Iterator[TraceDocument]:
    try:
        text = json.dumps(value, default=_plain)
    except TypeError as error:
        raise ValueError(str(error)) from None
    return split_documents(text)


def _plain(value: Any) -> Any:
    messages = sys.modules.get("pydantic_ai.messages")
    if messages and isinstance(value, messages.ModelRequest | messages.ModelResponse):
        return json.loads(messages.ModelMessagesTypeAdapter.dump_json([value]))[0]
    if isinstance(value, BaseModel):
        # Field by field, as LangSmith's own dump of a run leaves out its children.
        fields = dict(value)
        return {key: fields[key] for key in fields if not _is_hidden(value, key)}
    return to_jsonable_python(value, bytes_mode="base64", by_alias=False, fallback=_refuse)


def _is_hidden(model: BaseModel, key: str) -> bool:
    field = type(model).model_fields.get(key)
    return field is not None and bool(field.exclude) and key != "child_runs"


def _refuse(value: Any) -> None:
    raise ValueError(f"it holds an object of type {type(value).__name__}, which has no JSON form")
