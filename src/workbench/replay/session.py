"""A run that is being recorded or replayed: in a `with` block, or standing open across cells."""

import functools
import threading
import weakref
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

from opentelemetry.context import Context, attach, get_current

from workbench.calls.chain import abandon
from workbench.calls.recording import OpenSession, RecordingContext, session_here, watching_traffic
from workbench.integrations.catalog import install_integrations, uninstalled
from workbench.journal.binding import carry_into_threads, stop_carrying
from workbench.journal.cells import current_cell
from workbench.journal.context import (
    CALL_KEY,
    EFFECT_KEY,
    SPAN_KEY,
    RecordedSpan,
    Scope,
    current_scopes,
    enter_scope,
    leave_scope,
)
from workbench.journal.runlog import RunLog
from workbench.replay.errors import ReplayError

if TYPE_CHECKING:
    from workbench.calls.call import Call
    from workbench.replay.budget import Budget
    from workbench.replay.replayer import Replayer


class SessionTraits(NamedTuple):
    key: str
    http: bool
    sees_requests: bool
    has_budget: bool
    replays: bool


sessions: weakref.WeakValueDictionary[str, "Session"] = weakref.WeakValueDictionary()


def _replay_of_store(recording: RecordingContext) -> OpenSession | None:
    """Another workbench's on the same store, as when `workbench run` replays a script."""
    other, location = session_here(), recording.journal.store.location
    is_same = other and location and other.recording.journal.store.location == location
    return other if is_same and other and other.replayer else None


class Session:
    """A recording. One inside another keeps that one's budget, and its replay."""

    stopped_by: Exception | None = None
    """An abort, or the refusal of a budget around it, that one of its calls met."""
    sampling: Any = None
    """Set if it uses the cache."""
    tallies: tuple[list[str], ...] = ()
    """Each gets the id of every run that begins inside it."""

    def __init__(
        self,
        recording: RecordingContext,
        log: RunLog,
        limit_usd: float | None,
        *,
        http: bool = False,
        sees_requests: bool = False,
    ) -> None:
        install_integrations()
        outer = session_here(recording.journal) or _replay_of_store(recording)
        self.recording = recording
        self.log = log
        self.key = log.id
        sessions[self.key] = self
        self.log.session = self
        self.http: bool = http or bool(outer and outer.http)
        """Whether it records all HTTP traffic."""
        sees_requests |= limit_usd is not None or bool(outer and outer.sees_requests)
        self.sees_requests: bool = sees_requests or self.http
        """Whether it records models' requests also without `instrument()`."""
        self.replayer: Replayer | None = None
        self.budgets: list[Budget] = list(outer.budgets) if outer else []
        self.open_streams: dict[Call, None] = {}
        self.tallies = outer.tallies if outer else ()
        for tally in self.tallies:
            tally.append(log.id)
        self._budget: Budget | None = None
        if limit_usd is not None:
            from workbench.replay import budget

            self._budget = budget.Budget(limit_usd)
            self.budgets.append(self._budget)
        for each in self.budgets:
            each.cover(recording.journal, self.log)
        self._scope = Scope(recording.journal, self.log)
        self._outer_context: Context | None = None
        if (self.budgets or isinstance(self, ReplaySession)) and (reason := uninstalled()):
            raise ReplayError(f"Its calls would run unseen, so this run can't start: {reason}")
        self._prepare(outer)
        if self.http or self.replayer:
            watching_traffic[id(self)] = self
        self.log.begin()

    def _prepare(self, outer: OpenSession | None) -> None:
        if outer and outer.replayer:
            self.replayer = outer.replayer
            self.replayer.adopt(self.log)
        elif (other := session_here()) and other.replayer and not other.log.finished:
            raise ReplayError(
                "Another workbench is replaying, and the calls of this recording would run live. "
                "Record with that workbench or its store, or outside its replay."
            )

    def for_worker(self) -> Callable[..., "Session"]:
        from workbench.replay.workers import WorkerSession

        traits = SessionTraits(
            self.key, self.http, self.sees_requests, bool(self.budgets), bool(self.replayer)
        )
        return functools.partial(WorkerSession, traits)

    def enter(self) -> None:
        """Hold for the calling code, and for the tasks and threads that it starts."""
        enter_scope(self._scope)
        carry_into_threads(self)
        self._outer_context = outer = get_current()
        # A span or an effect around the block is in another run, so the new run's are roots.
        if isinstance(outer.get(SPAN_KEY), RecordedSpan) or EFFECT_KEY in outer:
            left = (SPAN_KEY, EFFECT_KEY, CALL_KEY)
            attach(Context({key: value for key, value in outer.items() if key not in left}))

    def activate(self) -> None:
        """Hold for the rest of this cell and for later ones, or outside a notebook for all code."""
        current_scopes.activate(self._scope)
        carry_into_threads(self)
        if cell := current_cell.get():
            self.log.note_cell(cell)

    def close(self) -> None:
        """Repeatable, and right after any part of `enter`."""
        # One that a loop broke out of is closed only when it is collected.
        for stream in list(self.open_streams):
            if stream.is_stream or stream.has_begun:
                abandon(stream)
        if self._outer_context is not None:
            attach(self._outer_context)
            self._outer_context = None
        leave_scope(self._scope)
        current_scopes.withdraw(self._scope)
        stop_carrying(self)
        self.log.finish()

    @property
    def may_cache(self) -> bool:
        return self.replayer is None

    @property
    def halt(self) -> Exception | None:
        """What stopped the agent, even if it then swallowed that."""
        return self.stopped_by or (self._budget.refusal if self._budget else None)


class ReplaySession(Session):
    replayer: "Replayer"

    def __init__(
        self,
        recording: RecordingContext,
        log: RunLog,
        limit_usd: float | None,
        http: bool,
        make_replayer: Callable[[RunLog, Callable[[], RunLog]], "Replayer"],
    ) -> None:
        self._make_replayer = make_replayer
        super().__init__(recording, log, limit_usd, http=http, sees_requests=True)

    def _prepare(self, outer: OpenSession | None) -> None:
        self._earlier_threads = weakref.WeakSet(threading.enumerate())
        self.replayer = self._make_replayer(self.log, self._log_here)

    def close(self) -> None:
        # A pool's thread that began in the replay stays in it, so while that thread is around,
        # each job has to bring its own context.
        for thread in threading.enumerate():
            if not thread.daemon and thread not in self._earlier_threads:
                self._earlier_threads.add(thread)
                weakref.finalize(thread, carry_into_threads())
        super().close()

    def _log_here(self) -> RunLog:
        around = (session_here(), session_here(self.recording.journal))
        return next((s.log for s in around if s and s.replayer is self.replayer), self.log)

    @property
    def halt(self) -> Exception | None:
        return self.stopped_by or self.replayer.failure or super().halt
