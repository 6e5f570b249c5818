"""Which workbench records the calling code, and in which session."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, Protocol, cast
from weakref import WeakValueDictionary, ref

from opentelemetry.context import get_value

from workbench.events.bus import EventBus
from workbench.events.recording import EventRecorder
from workbench.journal.context import JOURNAL_KEY, current_scopes
from workbench.journal.journal import Journal
from workbench.journal.runlog import RunLog
from workbench.journal.subscribers import Subscribers
from workbench.tracing.block import SpanOpener
from workbench.tracing.span import Tracer

instrumented = Subscribers()
"""The journals of the workbenches on which `instrument()` is in force."""


@dataclass(eq=False)
class RecordingContext:
    """What features need of a workbench. It is known for as long as the workbench holds it."""

    journal: Journal
    opener: SpanOpener
    tracer: Tracer
    bus: EventBus
    events: EventRecorder
    in_notebook: bool = False
    """If so, it records calls outside sessions too, for as long as it is instrumented."""

    caches: bool = False
    """If so, any model call of a cell may be served from the store."""

    def note_notebook(self) -> None:
        ipython = sys.modules.get("IPython")
        self.in_notebook = bool(ipython and ipython.get_ipython() is not None)

    def __post_init__(self) -> None:
        _known[id(self.journal)] = self
        _made_here.set(ref(self))


_known = WeakValueDictionary[int, RecordingContext]()
# So that requests which each make a workbench don't record into each other's.
_made_here: ContextVar[ref[RecordingContext] | None] = ContextVar(
    "workbench_made_here", default=None
)
_defaults: list[Callable[[], Journal]] = []


@contextmanager
def as_default(journal: Callable[[], Journal]) -> Iterator[None]:
    """For a notebook, whose `wb` stays the current one when a cell makes another."""
    _defaults.append(journal)
    try:
        yield
    finally:
        _defaults.remove(journal)


def recording_of(journal: Journal) -> RecordingContext:
    return _known[id(journal)]


def current_recording() -> RecordingContext | None:
    for recording in _candidates():
        if recording and not recording.journal.closed:
            return recording
    return None


def _candidates() -> Iterator[RecordingContext | None]:
    if nearest := get_value(JOURNAL_KEY):
        yield _known.get(id(nearest))
    for scope in current_scopes.get():
        yield _known.get(id(scope.journal))
    for default in reversed(_defaults):
        yield _known.get(id(default()))
    if made := _made_here.get():
        yield made()
    for known in reversed(_known.valuerefs()):
        yield known()


class OpenSession(Protocol):
    """A recording or a replay, as far as a call has to know it."""

    recording: RecordingContext
    log: RunLog
    http: bool
    sees_requests: bool
    replayer: Any
    budgets: list[Any]
    open_streams: dict[Any, None]
    stopped_by: Exception | None
    sampling: Any
    tallies: tuple[list[str], ...]

    @property
    def may_cache(self) -> bool: ...

    @property
    def halt(self) -> Exception | None: ...


watching_traffic: WeakValueDictionary[int, OpenSession] = WeakValueDictionary()
"""The replays, and the recordings with `http=True`. Without any, no request need look for one."""


def session_here(journal: Journal | None = None) -> OpenSession | None:
    """The innermost one around the caller, of that journal if one is given.

    A replay holds on to its tasks and threads after its end, so that none gets to the real state.
    """
    for scope in current_scopes.get():
        log = scope.log
        held = log is not None and log.session and (log.isolated or not log.finished)
        if held and log and not scope.journal.closed and journal in (None, scope.journal):
            return cast(OpenSession, log.session)
    return None


def notebook_recording() -> RecordingContext | None:
    known = (_known.get(id(journal)) for journal in reversed(instrumented.addressed()))
    return next((each for each in known if each and each.in_notebook), None)
