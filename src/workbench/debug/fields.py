"""A paused call as a form: its fields, its outcome, and what is typed into them. Shown redacted."""

import re
from collections import defaultdict, deque
from collections.abc import Iterator
from typing import Annotated, Any, get_args, get_origin

import msgspec
from msgspec import Struct

from workbench.calls.kinds import ChatCall
from workbench.calls.message_shapes import as_sent, read_messages, read_parts
from workbench.calls.messages import MediaPart, MessagePart, ToolCallPart, ToolResultPart
from workbench.debug import edits
from workbench.debug.errors import PauseError
from workbench.debug.pause import Pause
from workbench.values.lenient import as_dict, as_text, decoded
from workbench.values.redaction import REDACTED, Redactor
from workbench.values.snapshot import snapshot

_EDITABLE_CHARACTERS = 100_000
_ENCODED = re.compile(r"(?:data:([\w.+/-]{1,60});base64,)?([A-Za-z0-9+/]{400,})=*")


class Field(Struct):
    """An argument, or a text or an attachment of a prompt."""

    key: str
    label: str
    hint: str
    text: str
    is_json: bool
    is_editable: bool
    left_out: int = 0
    """How many right before it are not shown."""


def fields_of(pause: Pause, redactor: Redactor) -> list[Field]:
    if isinstance(pause.call, ChatCall):
        return _of_prompt(pause, pause.call, redactor)
    hints, given = edits.hints_of(pause.call), as_dict(snapshot(pause.call.arguments))
    return [
        _of_argument(name, hints.get(name), redactor.value({name: value}).popitem()[1])
        for name, value in given.items()
    ]


def shown_fields(pause: Pause, redactor: Redactor, newest: int) -> list[Field]:
    """Of a prompt: its first text, what the user said last, and the newest."""
    fields = fields_of(pause, redactor)
    if not isinstance(pause.call, ChatCall):
        return fields
    at = max((at for at, each in enumerate(fields) if each.label == "user"), default=0)
    kept = {0, *range(len(fields) - newest, len(fields))}
    while fields and at >= 0 and fields[at].label == "user":
        kept.add(at)
        at -= 1
    shown, before = [], -1
    for at in sorted(kept.intersection(range(len(fields)))):
        fields[at].left_out, before = at - before - 1, at
        shown.append(fields[at])
    return shown


def _of_argument(name: str, hint: Any, value: Any) -> Field:
    is_json = not isinstance(value, str)
    text = msgspec.json.format(as_text(value) or "null") if is_json else value
    short = _readable(text)
    return Field(name, name, _named(hint), short, is_json, short == text and '"$wb":' not in text)


def _named(hint: Any) -> str:
    hint = get_args(hint)[0] if get_origin(hint) is Annotated else hint
    if hint is None:
        return ""
    return hint.__name__ if type(hint) is type else str(hint).replace("typing.", "")


def _readable(text: str) -> str:
    def summary(found: re.Match[str]) -> str:
        return f"[{found[1] or 'base64'}, {len(found[2]) * 3 / 4000:,.1f} kB]"

    return _ENCODED.sub(summary, text)[:_EDITABLE_CHARACTERS]


def _of_prompt(pause: Pause, call: ChatCall, redactor: Redactor) -> list[Field]:
    """The texts know nothing of tools' names or of attachments. The call's messages do."""
    rows: list[list[Field]] = [[]]
    places: dict[str, deque[int]] = defaultdict(deque)
    for at, (role, text) in enumerate(pause.texts):
        places[as_text(decoded(text))].append(len(rows))
        whole = redactor.text(text)
        shown = _readable(whole)
        rows.append([Field(str(at), role, "", shown, False, shown == whole)])
    names: dict[str | None, str] = {}
    row = 0
    for number, (role, part) in enumerate(_parts(call)):
        if isinstance(part, ToolCallPart):
            names[part.id] = part.name
        elif isinstance(part, MediaPart):
            told = redactor.text(_in_words(part, redactor))
            rows[row].append(Field(f"attachment {number}", role, "", told, False, False))
        else:
            said = as_sent(part.result) if isinstance(part, ToolResultPart) else part.text
            if equal := places.get(as_text(decoded(said))):
                row = equal.popleft()
                if isinstance(part, ToolResultPart):
                    rows[row][0].hint = redactor.text(part.name or names.get(part.id, ""))
    return [field for each in rows for field in each]


def _parts(call: ChatCall) -> Iterator[tuple[str, MessagePart]]:
    for message in call.messages:
        for part in message.parts:
            yield message.role, part
            # A tool's result may hold an image.
            blocks = part.result if isinstance(part, ToolResultPart) else None
            for inner in read_parts(blocks) if isinstance(blocks, list) else ():
                yield from [("tool", inner)] if isinstance(inner, MediaPart) else ()


def outcome_of(pause: Pause, redactor: Redactor) -> str | None:
    if pause.on == "call":
        return None
    given = pause.result if pause.error is None else repr(pause.error)
    if pause.kind == "model" and pause.error is None:
        parts = [part for each in read_messages(given, "assistant") for part in each.parts]
        given = "\n".join(_in_words(part, redactor) for part in parts) if parts else given
    return _readable(as_text(redactor.value(snapshot(given))))


def _in_words(part: MessagePart, redactor: Redactor) -> str:
    if isinstance(part, MediaPart):
        return f"[{part.media_type or 'file'}]"
    if isinstance(part, ToolCallPart):
        return f"{part.name}({as_text(redactor.value(snapshot(part.arguments)))})"
    return as_text(part.result) if isinstance(part, ToolResultPart) else part.text


def changes_of(pause: Pause, redactor: Redactor, edited: dict[str, str]) -> dict[str, Any]:
    """What `Pause.resume` takes, from the new texts of fields."""
    if not edited:
        return {}
    fields, hints = {f.key: f for f in fields_of(pause, redactor)}, edits.hints_of(pause.call)
    values = {}
    for key, text in edited.items():
        if key not in fields or not (field := fields[key]).is_editable:
            raise PauseError(f"{key!r} can't be edited here.")
        if REDACTED in text:
            raise PauseError(f"{field.label} holds a secret, which would be sent as {REDACTED}.")
        values[key] = value_in(key, text, hints.get(key)) if field.is_json else text
    if isinstance(pause.call, ChatCall):
        return {"texts": {int(key): text for key, text in values.items()}}
    return {"arguments": values}


def value_in(name: str, text: str, hint: Any) -> Any:
    """JSON, unless only the text as it stands fits the type."""
    try:
        value = msgspec.json.decode(text)
    except msgspec.DecodeError as error:
        if text.lstrip().startswith(("{", "[")) and not (hint and _fits(text, hint)):
            raise PauseError(f"{name}: {error}.") from None
        return text
    return text if not _fits(value, hint) and _fits(text, hint) else value


def _fits(value: Any, hint: Any) -> bool:
    try:
        edits.checked("", value, hint, None)
    except PauseError:
        return False
    return True
