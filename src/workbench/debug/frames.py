"""Shows the frames that are kept of a failure: as values, or in a debugger."""

import inspect
import sys
from types import TracebackType
from typing import Any

from workbench.analysis.state import RunState
from workbench.errors import WorkbenchError
from workbench.journal.reader import Reader
from workbench.tracing.failed_frames import MOST_SPANS, FailedFrame, kept_frames
from workbench.values.limits import Limits
from workbench.values.redaction import Redactor
from workbench.values.snapshot import as_text, snapshot
from workbench.views.clipping import Clipper

_MOST_VARIABLES = 100
_EACH = Limits(value_bytes=50_000, value_depth=8)
NOT_KEPT = (
    f"The variables of this failure are not kept. Only those of the latest {MOST_SPANS} failed "
    "spans are, in the process that raised the error, until its workbench closes."
)


def shown_variables(frame: FailedFrame, redactor: Redactor) -> tuple[dict[str, Any], int]:
    """Redacted and cut short, and how many more there are."""
    variables = [
        (as_text(name), value)
        for name, value in frame.variables().items()
        if frame.code.co_name != "<module>" or not _is_definition(value)
    ]
    copies = {name: snapshot(value, _EACH) for name, value in variables[:_MOST_VARIABLES]}
    # Clipped last, since half a key is of no shape that redaction knows.
    shown = {k: Clipper(2_000, 6_000, set())(v) for k, v in redactor.value(copies).items()}
    return shown, len(variables) - len(copies)


def _is_definition(value: object) -> bool:
    return inspect.ismodule(value) or inspect.isroutine(value) or inspect.isclass(value)


def frames_of(reader: Reader, run_id: str, span: str | None) -> list[FailedFrame]:
    """Of the last failed span that has that id or name, or of any."""
    if not isinstance(span, str | None):
        raise TypeError(f"debug() takes a span's id or name, not {type(span).__name__}")
    spans = [s for s in RunState.read(reader, run_id).spans if span in (None, s.id, s.name)]
    if span is not None and not spans:
        raise WorkbenchError(f"The run has no span with the id or name {span!r}.")
    if not (failed := [each for each in spans if each.end_status == "error"]):
        raise WorkbenchError(
            "No span of the run has failed." if span is None else f"The span {span!r} did not fail."
        )
    last = max(failed, key=lambda each: each.end_seq or 0)
    if (frames := kept_frames(run_id).get(last.id)) is None:
        raise WorkbenchError(NOT_KEPT)
    return frames


def post_mortem(frames: list[FailedFrame]) -> None:
    import pdb

    traceback = None
    for frame in reversed(frames):
        traceback = _rebuilt(frame, traceback)
    shell = ipython.get_ipython() if (ipython := sys.modules.get("IPython")) else None
    # Outside IPython, its debugger would start a shell, and the program would pass for a notebook.
    debugger = shell.InteractiveTB.debugger_cls() if shell else pdb.Pdb()
    debugger.reset()
    debugger.interaction(None, traceback)


def _rebuilt(frame: FailedFrame, inner: TracebackType | None) -> TracebackType | None:
    """A debugger needs a real frame, so one is made that fails on the same line."""
    code, first = frame.code, min(frame.code.co_firstlineno, frame.line)
    failing = compile("\n" * (frame.line - first) + "1 / 0", code.co_filename, "exec").replace(
        co_name=code.co_name, co_qualname=code.co_qualname, co_firstlineno=first
    )
    try:
        exec(failing, frame.globals, frame.variables())
    except ZeroDivisionError as error:
        if made := error.__traceback__ and error.__traceback__.tb_next:
            return TracebackType(inner, made.tb_frame, made.tb_lasti, frame.line)
    return inner
