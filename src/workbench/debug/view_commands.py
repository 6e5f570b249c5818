"""Breakpoints, pauses and a failure's variables, for views. All are read live, and redacted."""

from contextlib import suppress
from typing import Any

import msgspec
from msgspec import Struct
from pydantic import PydanticUserError

from workbench.analysis.state import RunState
from workbench.calls.kinds import ChatCall
from workbench.calls.message_shapes import read_messages
from workbench.calls.messages import TextPart
from workbench.calls.recording import recording_of
from workbench.calls.traced import traced_tools
from workbench.debug import breakpoints, edits
from workbench.debug.errors import PauseError
from workbench.debug.frames import NOT_KEPT, shown_variables
from workbench.debug.pause import Action, On, Pause
from workbench.errors import WorkbenchError
from workbench.integrations.instrument import instrument
from workbench.journal.records import CALL_ATTRIBUTE, EFFECT_ATTRIBUTE
from workbench.journal.unstored import Unstored
from workbench.replay.unserved import is_covered
from workbench.tracing.failed_frames import kept_frames
from workbench.values.lenient import as_dict, as_text
from workbench.values.redaction import REDACTED
from workbench.values.snapshot import snapshot
from workbench.views.commands import BaseCommand, CommandContext, handlers

_EDITABLE_CHARACTERS = 100_000
_NEWEST_TEXTS = 8


class ListBreakpoints(BaseCommand, tag="debug.list"):
    pass


class SetBreakpoint(BaseCommand, tag="debug.set"):
    """Without a name, for the next call alone."""

    tool: str | None
    model: str | None
    on: On


class RemoveBreakpoint(BaseCommand, tag="debug.remove"):
    id: str


class BreakpointRow(Struct):
    id: str
    label: str


class InspectPause(BaseCommand, tag="debug.inspect"):
    pause: str


class Field(Struct):
    """An argument, or a text of a prompt."""

    key: str
    label: str
    hint: str
    text: str
    is_json: bool
    is_editable: bool


class PauseDetail(Struct):
    actions: list[Action]
    fields: list[Field]
    left_out: int
    """Of a prompt's texts."""
    outcome: str | None


class Decide(BaseCommand, tag="debug.decide"):
    pause: str
    action: Action
    edits: dict[str, str]
    """The new text of the fields that were changed, by key."""
    value: str
    """An answer or an error."""


def _listed(context: CommandContext) -> list[BreakpointRow]:
    own = (each for each in breakpoints.active.copy() if each.recording.journal is context.journal)
    redact = context.journal.redactor.text
    return [BreakpointRow(each.id, redact(str(each))) for each in own if each.is_listed]


@handlers.register(ListBreakpoints)
async def list_breakpoints(context: CommandContext, _: ListBreakpoints) -> list[BreakpointRow]:
    return _listed(context)


@handlers.register(SetBreakpoint)
async def set_breakpoint(context: CommandContext, asked: SetBreakpoint) -> list[BreakpointRow]:
    if asked.tool is not None:
        _check_stoppable(context, asked.tool)
    instrument(context.journal)
    recording, once = recording_of(context.journal), asked.tool is None and asked.model is None
    # One with a handler may decide without showing anything.
    own = (each for each in breakpoints.active.copy() if each.recording is recording)
    labels = {str(each) for each in own if each.is_listed and each.handler is None}
    new = breakpoints.Breakpoint(recording, asked.tool, asked.model, asked.on, once=once)
    if str(new) in labels:
        new.remove()
    return _listed(context)


def _check_stoppable(context: CommandContext, tool: str) -> None:
    """A `with wb.span(…)` block, or another library's span, only tells of a call."""
    spans = RunState.read(context.journal, context.run_id).spans
    own = [span for span in spans if span.name.removeprefix("execute_tool ") == tool]
    marks = {EFFECT_ATTRIBUTE, CALL_ATTRIBUTE}
    is_call = any(is_covered(span) or not marks.isdisjoint(span.attributes) for span in own)
    if own and not (is_call or tool in traced_tools):
        raise PauseError(
            f"{tool} is only a span, and can't be paused. Put @wb.effect on its function."
        )


@handlers.register(RemoveBreakpoint)
async def remove_breakpoint(
    context: CommandContext, asked: RemoveBreakpoint
) -> list[BreakpointRow]:
    for each in breakpoints.active.copy():
        if each.id == asked.id and each.recording.journal is context.journal:
            each.remove()
    return _listed(context)


def find_pause(context: CommandContext, pause_id: str) -> Pause:
    for pause in breakpoints.pauses_of(recording_of(context.journal)):
        if pause.id == pause_id:
            return pause
    raise PauseError("This pause is over.")


@handlers.register(InspectPause)
async def inspect_pause(context: CommandContext, asked: InspectPause) -> PauseDetail:
    pause, redactor = find_pause(context, asked.pause), context.journal.redactor
    fields = _fields(context, pause)
    shown = (
        fields
        if len(fields) <= _NEWEST_TEXTS + 1 or not _has_texts(pause)
        else [fields[0], *fields[-_NEWEST_TEXTS:]]
    )
    outcome = None
    if pause.on != "call":
        given = _in_words(pause) if pause.error is None else repr(pause.error)
        outcome = as_text(redactor.value(snapshot(given)))[:_EDITABLE_CHARACTERS]
    return PauseDetail(pause.actions, shown, len(fields) - len(shown), outcome)


def _in_words(pause: Pause) -> Any:
    if pause.kind == "tool" or not (answers := read_messages(pause.result, "assistant")):
        return pause.result
    parts = (part for message in answers for part in message.parts)
    return "\n".join(p.text if isinstance(p, TextPart) else as_text(p) for p in parts)


def _has_texts(pause: Pause) -> bool:
    return isinstance(pause.call, ChatCall)


def _fields(context: CommandContext, pause: Pause) -> list[Field]:
    redactor = context.journal.redactor
    if _has_texts(pause):
        texts = enumerate(pause.texts)
        return [_field(str(at), role, "", redactor.text(text)) for at, (role, text) in texts]
    hints, given = edits.hints_of(pause.call), as_dict(snapshot(pause.call.arguments))
    return [
        _field(name, name, _named(hints.get(name)), redactor.value({name: value}).popitem()[1])
        for name, value in given.items()
    ]


def _named(hint: Any) -> str:
    return (
        ""
        if hint is None
        else hint.__name__
        if type(hint) is type
        else str(hint).replace("typing.", "")
    )


def _field(key: str, label: str, hint: str, value: Any) -> Field:
    is_json = not isinstance(value, str)
    text = msgspec.json.format(as_text(value) or "null") if is_json else value
    is_whole = len(text) <= _EDITABLE_CHARACTERS and '"$wb":' not in text
    return Field(key, label, hint, text[:_EDITABLE_CHARACTERS], is_json, is_whole)


@handlers.register(Decide)
async def decide(context: CommandContext, asked: Decide) -> None:
    pause = find_pause(context, asked.pause)
    match asked.action:
        case "abort":
            pause.abort()
        case "fail":
            pause.fail(asked.value.strip() or "It was failed at a breakpoint.")
        case "answer" if REDACTED in asked.value:
            raise PauseError(f"The answer holds a secret, which would be given as {REDACTED}.")
        case "answer":
            pause.answer(asked.value if pause.kind == "model" else _answer(pause, asked.value))
        case _:
            getattr(pause, asked.action)(**_changes(context, pause, asked.edits))


def _changes(context: CommandContext, pause: Pause, edited: dict[str, str]) -> dict[str, Any]:
    fields, values = {each.key: each for each in _fields(context, pause)}, {}
    for key, text in edited.items():
        if key not in fields or not fields[key].is_editable:
            raise PauseError(f"{key!r} can't be edited here.")
        if REDACTED in text:
            raise PauseError(
                f"{fields[key].label} holds a secret, which would be sent as {REDACTED}."
            )
        try:
            values[key] = msgspec.json.decode(text) if fields[key].is_json else text
        except msgspec.DecodeError as error:
            raise PauseError(f"{fields[key].label}: {error}.") from None
    if _has_texts(pause):
        return {"texts": {int(key): text for key, text in values.items()}}
    return {"arguments": values}


def _answer(pause: Pause, text: str) -> Any:
    """What the tool's annotation says that it returns. Without one, JSON is data."""
    hint = edits.hints_of(pause.call).get("return")
    try:
        value = text if hint is str else msgspec.json.decode(text)
    except msgspec.DecodeError:
        value = text
    if hint is not None and not pause.call.is_stream:
        with suppress(PydanticUserError):
            return edits.converted("The answer", value, hint)
    return value


class ShowLocals(BaseCommand, tag="locals"):
    span: str


class Locals(Unstored):
    variables: dict[str, Any]
    more: int
    """How many were left out."""


@handlers.register(ShowLocals)
async def show_locals(context: CommandContext, command: ShowLocals) -> Locals:
    if (frames := kept_frames(context.run_id).get(command.span)) is None:
        raise WorkbenchError(NOT_KEPT)
    return Locals(*shown_variables(frames[-1], context.journal.redactor))
