"""Checks a person's changes to a call, and makes its new arguments of them."""

import copy
import inspect
import typing
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import msgspec
from pydantic import PydanticUserError, TypeAdapter, ValidationError
from pydantic.fields import FieldInfo

from workbench.calls.call import Call
from workbench.calls.kinds import ChatCall
from workbench.debug.errors import PauseError
from workbench.replay.errors import ReplayError
from workbench.replay.model_calls import edit_texts
from workbench.values.canonical import canonical

_JSON_TYPES = {
    bool: "a boolean",
    int: "a number",
    float: "a number",
    str: "text",
    list: "a list",
    dict: "an object",
}


def with_arguments(call: Call, changes: Mapping[str, Any]) -> Any:
    if not (isinstance(changes, Mapping) and isinstance(call.arguments, dict)):
        raise PauseError("Arguments are changed by name, with a dict.")
    if call.takes_any_argument:
        return _sendable(call, {**call.arguments, **changes})
    known, hints = {*call.arguments, *call.defaults()}, hints_of(call)
    if unknown := changes.keys() - known:
        raise PauseError(
            f"{call.name} has no argument {min(unknown)!r}. It has: {', '.join(sorted(known))}."
        )
    arguments = dict(call.arguments)
    for name, value in changes.items():
        if isinstance(call, ChatCall) and name == call.history_field:
            arguments = with_messages(call, arguments, value)
        else:
            arguments[name] = checked(name, value, hints.get(name), arguments.get(name))
    return arguments


def with_messages(call: Call, arguments: Any, messages: Any) -> Any:
    if not isinstance(call, ChatCall):
        raise PauseError(f"{call.name} takes no messages. Change its arguments.")
    if not (isinstance(messages, list | tuple) and messages):
        raise PauseError("messages is a list of at least one message.")
    try:
        history = call.checked_history(list(messages))
    except (TypeError, ValueError, NotImplementedError) as error:
        raise PauseError(f"These are not messages that {call.model} takes: {error}") from None
    return _sendable(call, {**arguments, call.history_field: history})


def with_texts(call: Call, arguments: Any, texts: Mapping[int, str]) -> Any:
    edited = editable(call, arguments)
    try:
        edit_texts(edited, texts)
    except (ReplayError, TypeError) as error:
        raise PauseError(str(error)) from None
    return edited


def editable(call: Call, arguments: Any) -> Any:
    """A copy whose prompt can be changed without changing the agent's own history."""
    if not (isinstance(call, ChatCall) and isinstance(arguments, dict)):
        return {}
    own = {call.history_field, "model_request_parameters"}
    names = arguments.keys() if call.kind == "http" else arguments.keys() & own
    return {**arguments, **{name: copy.deepcopy(arguments[name]) for name in names}}


def hints_of(call: Call) -> dict[str, Any]:
    """With their constraints, as a framework makes a tool's schema of them."""
    hints: dict[str, Any] = {}
    with suppress(Exception):  # An annotation may name what is not there.
        if call.code:
            hints = typing.get_type_hints(inspect.unwrap(call.code), include_extras=True)
    for name, default in call.defaults().items():
        if isinstance(default, FieldInfo) and default.metadata:
            hints[name] = typing.Annotated[hints.get(name, Any), *default.metadata]
    return {**hints, **call.hints()}


def converted(name: str, value: Any, hint: Any) -> Any:
    """Raises `PydanticUserError` for a class that Pydantic knows nothing of."""
    adapter = TypeAdapter(hint)
    try:
        if _is_json(value):  # As its schema says: true is no number, and nor is "NaN".
            return adapter.validate_json(msgspec.json.encode(value), strict=True)
        return adapter.validate_python(value)
    except ValidationError as error:
        where, told = error.errors()[0]["loc"], error.errors()[0]["msg"]
        raise PauseError(f"{'.'.join(map(str, (name, *where)))}: {told}.") from None


def checked(name: str, value: Any, hint: Any, before: Any) -> Any:
    if hint is not None:
        with suppress(PydanticUserError):
            made = converted(name, value, hint)
            # A framework that is given JSON makes the objects itself.
            takes_json = before is not None and _is_json(before)
            return value if takes_json and not _is_json(made) else made
    kind = _JSON_TYPES.get(type(before))
    if before is not None and not (
        _JSON_TYPES.get(type(value)) == kind if kind else isinstance(value, type(before))
    ):
        raise PauseError(f"{name}: it must be {kind or type(before).__name__}.")
    return value


def _is_json(value: Any) -> bool:
    return (value is None or type(value) in _JSON_TYPES) and canonical(value) == value


def _sendable(call: Call, arguments: Any) -> Any:
    if call.kind == "http":
        try:
            return msgspec.json.decode(msgspec.json.encode(arguments))
        except (TypeError, ValueError) as error:
            raise PauseError(f"A request is made of JSON: {error}") from None
    return arguments
