"""What the user did to a control: checked against it, and made into an event and an answer."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from math import inf, isfinite
from typing import Any

from workbench.components.catalog import BUILT_IN
from workbench.components.data import ButtonData, FormData, InputData, TakeoverDialogData
from workbench.components.errors import RefusedInputError
from workbench.components.shown import Node, walk
from workbench.components.spec import reason
from workbench.values.limits import MIB
from workbench.values.redaction import REDACTED

FILE_BYTES = 4 * MIB
_FILE_FIELDS = {"name": str, "type": str, "size": int, "base64": str}
_LARGE = re.compile(r"-?[0-9]{16,4000}")
_DECIDING = ("button", "form", "takeover_dialog")

Redact = Callable[[str], str]


@dataclass(frozen=True)
class Response:
    event_type: str
    data: dict[str, Any]
    answer: Any


def answering_paths(node: Node) -> list[tuple[int, ...]]:
    """The controls that settle a question. An input does so only where no other can."""
    kinds = [(path, part.get("component_type")) for path, part in walk(node)]
    deciding = [path for path, kind in kinds if kind in _DECIDING]
    return deciding or [path for path, kind in kinds if kind == "input"]


def respond(control: Node, value: Any, redact: Redact) -> Response:
    kind = control.get("component_type")
    if kind not in (*_DECIDING, "input"):
        raise RefusedInputError(f"A {kind} takes no input.")
    try:
        data = BUILT_IN[kind].model_validate(control, extra="ignore").data
    except ValueError as error:
        raise RefusedInputError(f"This {kind} is not valid: {reason(error)}") from None
    source = {"component_id": control.get("part_of") or control.get("component_id")}
    if isinstance(data, ButtonData):
        if data.disabled:
            raise RefusedInputError("This button is disabled.")
        payload = data.event_payload
        return Response(data.event_name, source | payload, payload or data.label)
    if isinstance(data, InputData):
        value = _input_value(data, _unredacted(value, data.default, redact))
        fields = {"name": data.name, "value": value}
        return Response(data.event_name, source | data.event_payload | fields, value)
    if isinstance(data, FormData):
        values = _form_values(data, value, redact)
        return Response(data.submit_event, source | {"values": values}, values)
    value = _dialog_value(data, value, redact)
    confirmed = value is not None and value is not False
    return Response(data.response_event, source | {"confirmed": confirmed, "value": value}, value)


def _dialog_value(dialog: TakeoverDialogData, value: Any, redact: Redact) -> Any:
    if dialog.kind == "confirm":
        return _checked("The answer", "checkbox", value)
    if value is None:
        return None
    if dialog.kind == "choice":
        return _option("The answer", dialog.choices, value, redact)
    return _checked("The answer", "text", value)


def _input_value(control: InputData, value: Any) -> Any:
    label = control.label or control.name
    value = _checked(label, control.kind, value)
    if control.kind in ("number", "slider") and value is not None:
        low = -inf if control.min is None else control.min
        high = inf if control.max is None else control.max
        if not low <= value <= high:
            raise RefusedInputError(f"{label} must be from {low:g} to {high:g}.")
    return value


def _form_values(form: FormData, given: Any, redact: Redact) -> dict[str, Any]:
    if not isinstance(given, dict):
        raise RefusedInputError("A form takes a value for each field.")
    values = {}
    for field in form.fields:
        value = _unredacted(given.get(redact(field.key)), field.default, redact)
        value = _checked(field.label, field.kind, value)
        if field.kind == "multiselect":
            value = [_option(field.label, field.options, each, redact) for each in value]
        elif field.kind == "select" and value is not None:
            value = _option(field.label, field.options, value, redact)
        if field.required and (value is None or value is False or value in ("", [])):
            raise RefusedInputError(f"{field.label} is required.")
        values[field.key] = value
    return values


def _unredacted(value: Any, default: Any, redact: Redact) -> Any:
    """A view shows a default without its secrets, but the agent gets its own back."""
    if not (isinstance(value, str) and isinstance(default, str) and REDACTED in value):
        return value
    shown = redact(default)
    hidden = re.fullmatch("(.+?)".join(map(re.escape, shown.split(REDACTED))), default, re.DOTALL)
    if shown == default or hidden is None:
        return value
    first, *rest = value.split(REDACTED)
    if len(rest) != len(hidden.groups()):
        raise RefusedInputError(f"It is unclear what {REDACTED} stands for. Type the value out.")
    return first + "".join(map(str.__add__, hidden.groups(), rest))


def _option(label: str, options: list[str], value: Any, redact: Redact) -> str:
    """A view knows only the redacted options, but the agent gets its own back."""
    if value in options:
        return str(value)
    matches = [option for option in options if redact(option) == value]
    if len(matches) != 1:
        raise RefusedInputError(f"{label} must be exactly one of the options.")
    return matches[0]


def _checked(label: str, kind: str, value: Any) -> Any:
    if value is None:
        return {"text": "", "textarea": "", "checkbox": False, "multiselect": []}.get(kind)
    match kind:
        case "number" | "slider":
            # A browser sends the digits of a whole number that it would round.
            value = int(value) if isinstance(value, str) and _LARGE.fullmatch(value) else value
            fits = type(value) is int or (type(value) is float and isfinite(value))
            wanted = "a number"
        case "checkbox":
            fits, wanted = isinstance(value, bool), "true or false"
        case "multiselect":
            fits, wanted = isinstance(value, list), "a list"
        case "date":
            fits, wanted = _is_date(value), "a date, such as 2030-01-31"
        case "file":
            fits, wanted = _is_file(value), f"a file of at most {FILE_BYTES // MIB} MiB"
        case _:
            fits, wanted = isinstance(value, str), "text"
    if not fits:
        raise RefusedInputError(f"{label} must be {wanted}.")
    return value


def _is_date(value: Any) -> bool:
    try:
        return bool(date.fromisoformat(value))
    except (TypeError, ValueError):
        return False


def _is_file(value: Any) -> bool:
    shape = {key: type(item) for key, item in value.items()} if isinstance(value, dict) else None
    return shape == _FILE_FIELDS and len(value["base64"]) <= (FILE_BYTES + 2) // 3 * 4
