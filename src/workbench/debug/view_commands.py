"""Breakpoints, pauses and a failure's variables, for views. All are read live, and redacted."""

from contextlib import suppress
from typing import Any

from msgspec import Struct
from pydantic import PydanticUserError

from workbench.analysis.state import RunState
from workbench.calls.recording import recording_of
from workbench.calls.traced import traced_tools
from workbench.debug import breakpoints, edits
from workbench.debug.errors import PauseError
from workbench.debug.fields import Field, changes_of, outcome_of, shown_fields, value_in
from workbench.debug.frames import NOT_KEPT, shown_variables
from workbench.debug.pause import Action, On, Pause
from workbench.errors import WorkbenchError
from workbench.integrations.instrument import instrument
from workbench.journal.records import CALL_ATTRIBUTE, EFFECT_ATTRIBUTE
from workbench.journal.unstored import Unstored
from workbench.replay.unserved import is_covered
from workbench.tracing.failed_frames import kept_frames
from workbench.values.redaction import REDACTED
from workbench.views.commands import BaseCommand, CommandContext, handlers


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
    newest: int = 2
    """How many of a prompt's last texts to show."""


class PauseDetail(Struct):
    actions: list[Action]
    fields: list[Field]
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
    fields = shown_fields(pause, redactor, asked.newest)
    return PauseDetail(pause.actions, fields, outcome_of(pause, redactor))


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
            getattr(pause, asked.action)(**changes_of(pause, context.journal.redactor, asked.edits))


def _answer(pause: Pause, text: str) -> Any:
    """What the tool's annotation says that it returns. Without one, JSON is data."""
    hint = edits.hints_of(pause.call).get("return")
    value: Any = text
    with suppress(PauseError):
        value = text if hint is str else value_in("The answer", text, hint)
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
