"""`wb.record(…)` and `wb.replay(…)`: runs of their own, in a block or open across cells."""

from __future__ import annotations

import time
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar

from opentelemetry.context import attach, set_value

from workbench.calls.recording import RecordingContext
from workbench.core.run import Run
from workbench.integrations.catalog import install_integrations
from workbench.journal.context import context_attributes, shared_attributes, with_shared
from workbench.journal.failures import describe_failure, is_control_flow
from workbench.journal.interrupts import InterruptSafeBlock
from workbench.journal.reader import Reader
from workbench.journal.records import RunFailed
from workbench.journal.runlog import RunLog
from workbench.replay.cache import SAMPLING_KEY, Cache, Sampling, sampling_here
from workbench.replay.errors import ReplayError
from workbench.replay.session import ReplaySession, Session
from workbench.values.snapshot import snapshot_mapping

if TYPE_CHECKING:
    from workbench.replay.allowed import Tools
    from workbench.replay.ignored import Patterns
    from workbench.replay.model_calls import ModelCall
    from workbench.replay.plan import OnMiss
    from workbench.replay.replayer import Replayer
    from workbench.replay.report import ReplayReport

R = TypeVar("R", bound=Run)


class ReplayedRun(Run):
    """The run of a replay."""

    def __init__(self, reader: Reader, run_id: str, replayer: Replayer) -> None:
        super().__init__(reader, run_id)
        self.replayer = replayer

    def report(self) -> ReplayReport:
        """What was served, overridden, run live, missed and left unused."""
        return self.replayer.report()


@dataclass(frozen=True)
class Resent:
    """A model call as it was recorded, and as it was sent again in `run`."""

    run: Run
    before: ModelCall
    after: ModelCall


class _RunBlock(InterruptSafeBlock[R]):
    """A context manager, sync and async. `open` and `close` do the same without a block."""

    run_id: str | None = None
    origin: str | None = None
    is_followed = True

    def __init__(self, recording: RecordingContext, name: str, max_cost_usd: float | None) -> None:
        if not isinstance(name, str) or not name.strip():
            raise ValueError(f"A run needs a name, and {name!r} is none")
        if max_cost_usd is not None:
            from workbench.replay.budget import check_limit

            check_limit(max_cost_usd)
        self._recording = recording
        self._name = name
        self._max_cost_usd = max_cost_usd
        self._attributes: dict[str, object] = {}
        self._log: RunLog | None = None
        self._begun: tuple[Session, R] | None = None
        self.owner: object = None
        """The workbench, which is not to be released while this is in use."""

    def _start(self, log: RunLog) -> tuple[Session, R]:
        raise NotImplementedError

    def _check_enterable(self) -> None:
        if self.is_open:
            raise ReplayError(f"The run {self._name!r} is open already.")

    def _begin(self) -> Session:
        self._log = self._recording.journal.new_log(self._name, self.origin)
        self._log.id, self._log.is_followed = self.run_id or self._log.id, self.is_followed
        shared = shared_attributes(with_shared(self._attributes))
        self._log.attributes = snapshot_mapping(shared, self._log.limits)
        self._begun = self._start(self._log)
        return self._begun[0]

    def _current(self) -> tuple[Session, R]:
        if self._begun is None:
            raise ReplayError(f"The run {self._name!r} has not been opened.")
        return self._begun

    @property
    def is_open(self) -> bool:
        return self._begun is not None and not self._begun[0].log.finished

    @property
    def run(self) -> R:
        return self._current()[1]

    def open(self) -> R:
        """Begin, for the rest of this cell and all later ones. Outside a notebook: for all code."""
        self._check_enterable()
        self._begin().activate()
        return self.run

    def close(self) -> None:
        """Finish the run. Unlike leaving a block, this doesn't `check`."""
        if self._begun:
            self._begun[0].close()
        if self._log:
            self._log.finish()

    @property
    def halt(self) -> Exception | None:
        """The `ReplayMiss`, `BudgetExceeded` or `Aborted` that the agent met, if any."""
        return self._current()[0].halt

    def check(self) -> None:
        """Raise its `halt`, if it has one."""
        if halt := self.halt:
            raise halt

    def _enter(self) -> R:
        self._begin().enter()
        if self._attributes:
            attach(with_shared(self._attributes))  # The session restores the one around it.
        return self.run

    def _leaving(self, error: BaseException | None) -> None:
        session = self._current()[0]
        cause = session.halt if error is None else error
        if self.is_open and cause is not None and not is_control_flow(cause):
            failure = describe_failure(cause, session.log.limits)
            session.log.enqueue(RunFailed(failure, time=time.time_ns()))

    def _leave(self) -> None:
        self.close()

    def _left(self, error: BaseException | None) -> None:
        # Whatever else went wrong after a halt most likely follows from it.
        if error is None or (isinstance(error, Exception) and error is not self._current()[0].halt):
            self.check()


class Recording(_RunBlock[Run]):
    """Tasks and threads that are started in it belong to its run."""

    def __init__(
        self,
        recording: RecordingContext,
        name: str,
        http: bool,
        max_cost_usd: float | None,
        tags: Mapping[str, object] | None = None,
    ) -> None:
        super().__init__(recording, name, max_cost_usd)
        self._attributes = context_attributes(None, None, tags)
        self._http = http
        self.caches = False
        self.sees_requests = False
        """Set it to record models' requests also without `instrument()`."""

    def _start(self, log: RunLog) -> tuple[Session, Run]:
        session = Session(
            self._recording,
            log,
            self._max_cost_usd,
            http=self._http,
            sees_requests=self.sees_requests or self.caches,
        )
        if self.caches:
            around = sampling_here()
            session.sampling = Sampling(Cache(), around.repeat if around else 0)
        return session, Run(self._recording.journal, session.log.id)

    def _enter(self) -> Run:
        run = super()._enter()
        if self.caches:  # In place of that of a trial around it.
            attach(set_value(SAMPLING_KEY, self._current()[0].sampling))
        return run


class Replay(_RunBlock[ReplayedRun]):
    """Serves the effects of `source`, on a copy of the memory and artifacts that it began with."""

    pauses = False
    shows_pause = True

    def __init__(
        self,
        recording: RecordingContext,
        source: Run,
        *,
        name: str | None,
        fork_at: str | None,
        overrides: Mapping[str, Any] | None,
        on_miss: OnMiss,
        ignore: Patterns,
        retry_errors: bool,
        tools: Tools,
        allow_hosts: Collection[str],
        cell: int | None,
        span: str | None,
        max_cost_usd: float | None,
    ) -> None:
        from workbench.replay.plan import ReplayPlan
        from workbench.replay.tape import Tape
        from workbench.replay.unserved import admit, find_unserved

        install_integrations()
        self.source = source
        self._tape = Tape(source.reader, source.id)
        self._plan = ReplayPlan(
            self._tape,
            fork_at=fork_at,
            overrides=overrides or {},
            on_miss=on_miss,
            ignore=ignore,
            retry_errors=retry_errors,
            tools=tools,
            allow_hosts=allow_hosts,
        )
        self._range = self._tape.stretch(cell, span)
        self._unserved = find_unserved(self._tape)
        admit(self._unserved, self._tape, self._plan, self._range)
        word = "fork" if fork_at or overrides else "replay"
        super().__init__(recording, name or f"{self._tape.name} ({word})", max_cost_usd)

    def _start(self, log: RunLog) -> tuple[Session, ReplayedRun]:
        from workbench.replay.replayer import Replayer

        journal = self._recording.journal
        session = ReplaySession(
            self._recording,
            log,
            self._max_cost_usd,
            self._tape.has_traffic,
            lambda log, here: Replayer(self._tape, self._plan, journal, self._unserved, log, here),
        )
        session.replayer.serve(self._range)
        if self.pauses:
            from workbench.core.ui import present_pause
            from workbench.debug.breakpoints import at_fork

            at_fork(session).present = lambda: not self.shows_pause or present_pause(journal)
        return session, ReplayedRun(journal, session.log.id, session.replayer)

    def serve(self, *, cell: int | None = None, span: str | None = None) -> None:
        """From now on serve just one recorded cell or span, from its start. With neither: all.

        Unless it is the next in order, memory and artifacts go back to how they were before it.
        """
        self.run.replayer.serve(self._tape.stretch(cell, span))

    def report(self) -> ReplayReport:
        """What became of the calls since the replay was opened, or since the last `serve`."""
        return self.run.report()
