"""One replay: which calls are served, in what order, on which copy of the state."""

import threading
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from functools import cached_property
from typing import NoReturn

from msgspec.structs import replace
from opentelemetry.context import get_value

from workbench.analysis.state import RunState
from workbench.calls.call import Call
from workbench.integrations.http.call import HttpCall
from workbench.journal.context import EFFECT_KEY
from workbench.journal.journal import Journal
from workbench.journal.payload import Payload
from workbench.journal.records import (
    Content,
    EffectKind,
    EffectMode,
    EffectStarted,
    MemoryItem,
    RunDerived,
)
from workbench.journal.runlog import RunLog
from workbench.journal.secrets import key_of
from workbench.journal.subscribers import MakeRecord, Subscribers
from workbench.replay.copies import StateCopies
from workbench.replay.errors import ReplayError, ReplayMiss
from workbench.replay.matching import NEVER_RUNS, Lookup, Matcher, Verdict
from workbench.replay.outside import Outside
from workbench.replay.plan import ReplayPlan
from workbench.replay.report import EffectCall, OutsideAction, ReplayReport
from workbench.replay.side_effects import Place, SideEffectReplayer
from workbench.replay.tape import RecordedCall, ReplayRange, Tape
from workbench.replay.unserved import Unserved, admit, find_wrappers

# How long a served call waits for a concurrent one that ended before it, at least and at most.
_PATIENCE_SECONDS = (0.1, 1.0)


class _OwnRuns(Subscribers):
    """Hears of changes to the copies, and tells only the replay's runs."""

    def __init__(self, log_here: Callable[[], RunLog]) -> None:
        super().__init__()
        self.logs: list[RunLog] = []
        self._log_here = log_here

    def __bool__(self) -> bool:
        return True

    def record(self, make: MakeRecord) -> list[RunLog]:
        if not (log := self._log_here()).finished:
            log.append(make(log))
        return [log]

    def logs_here(self) -> list[RunLog]:
        return [self._log_here()]

    def record_change(self, make: MakeRecord) -> None:
        self.publish(make, self._log_here())

    def publish(self, make: MakeRecord, own: RunLog | None) -> None:
        for log in self.logs:
            if log is own and not log.finished:
                log.append(make(log))
            elif not log.finished:
                log.append(replace(make(log), span=None, external=True))


class Replayer:
    """Safe from any thread."""

    def __init__(
        self,
        tape: Tape,
        plan: ReplayPlan,
        journal: Journal,
        unserved: list[Unserved],
        log: RunLog,
        here: Callable[[], RunLog],
    ) -> None:
        self.tape = tape
        self.plan = plan
        self.journal = journal
        self._unserved = unserved
        self.unserved_tools: set[str] = set()
        self.log = log
        self._runs = _OwnRuns(here)
        self._runs.logs.append(log)
        self.lock = threading.RLock()
        self.entry_ids: dict[str, str] = {}
        """From the id that a memory entry was given in the replay to the one it had before."""
        self._begin_run()
        start = RunState()
        start.apply(tape.start)
        self._side_effects = self._side_effects_from(start)
        self.position = 0
        self._cue(ReplayRange([], 0, 0))

    def _begin_run(self) -> None:
        tape, log = self.tape, self.log
        start = tape.start
        # Its own hold on the content, since the recorded run may be pruned first.
        for content in {*start.memory, *(each.content for each in start.artifacts)}:
            self._bring(content)
        log.isolate(start)
        overridden = [take.id for take in self.plan.overrides]
        began = log.header.started_at
        log.enqueue(
            RunDerived(tape.run_id, tape.name, "replay", self.plan.fork_at, overridden, time=began)
        )

    def _bring(self, content: Content) -> None:
        reader = self.tape.reader
        found = {digest: reader.blob(digest) for digest in {content.hash, content.shown}}
        self.log.keep(Payload(content, {k: data for k, data in found.items() if data is not None}))

    def _side_effects_from(self, state: RunState) -> SideEffectReplayer:
        reader = self.tape.reader
        return SideEffectReplayer(
            reader, StateCopies(reader, state, self._runs), self._runs.publish
        )

    @property
    def copies(self) -> StateCopies:
        return self._side_effects.copies

    def adopt(self, log: RunLog) -> None:
        """Take in a run that is recorded inside the replay."""
        log.isolate(self.copies.as_start_of(log))
        self._runs.logs.append(log)

    def serve(self, stretch: ReplayRange) -> None:
        let_run = admit(self._unserved, self.tape, self.plan, stretch)
        with self.lock:
            first, position = stretch.first_seq, self.position
            skips = any(position < change.seq < first for change in self.tape.changes)
            if skips or (position and first <= position):
                target = RunState.read(self.tape.reader, self.tape.run_id, max(first - 1, 0))
                self._side_effects = self._side_effects_from(target)
                self._side_effects.announce(
                    self.journal, RunState.read(self.journal, self.log.id), target
                )
            else:
                self._side_effects = SideEffectReplayer(
                    self.tape.reader, self.copies, self._runs.publish
                )
            self.position = stretch.last_seq
            self._cue(stretch)
            for each in let_run:
                self.outside.actions[
                    OutsideAction("tool" if each.is_tool else "model", each.name)
                ] = None
            self.unserved_tools = {each.name for each in let_run if each.is_tool}

    def _cue(self, stretch: ReplayRange) -> None:
        tape, fork_seq = self.tape, self.plan.fork_seq
        self._matcher = Matcher(tape, self.plan, stretch)
        self._calls: dict[EffectMode, list[EffectCall]] = defaultdict(list)
        self.outside = Outside(self)
        self._approximate: list[EffectCall] = []
        self._answered: dict[RecordedCall, Future[None]] = defaultdict(Future)
        self._served: set[RecordedCall] = set()
        self.failure: ReplayError | None = None
        """The first thing that went wrong since `serve`."""
        last = stretch.last_seq if fork_seq is None else min(stretch.last_seq, fork_seq)
        for visible_from, change in tape.external:
            if stretch.first_seq <= change.seq <= last:
                self._side_effects.expect_external(visible_from, change)
        self._side_effects.play_until(stretch.first_seq)
        self._stored: dict[tuple[str, str], deque[MemoryItem]] = defaultdict(deque)
        for owner, stored in tape.stored:
            runs_again = owner is None or self.plan.mode_of(owner) == "live"
            if runs_again and stretch.first_seq <= stored.seq <= last:
                self._stored[stored.entry.memory_type, stored.entry.content].append(stored.entry)

    def offered(self) -> list[RecordedCall]:
        """Of the stretch being served, those that no call has asked for yet."""
        return self._matcher.offered()

    def play(self, whole: RecordedCall, trace: str | None, last_seq: int) -> None:
        """Do again all that is inside it, and offer none of its calls."""
        with self.lock:
            self._side_effects.expect(whole, Place(self.log, "", trace, None))
            self.play_until(last_seq)
            self._cue(ReplayRange([], last_seq + 1, last_seq))

    @property
    def is_sound(self) -> bool:
        """After a miss nothing runs live."""
        return not self._matcher.misses

    @property
    def runs_new_calls(self) -> bool:
        return self._matcher.forked or (self.plan.on_miss == "live" and self.plan.fork_seq is None)

    @cached_property
    def wrappers(self) -> set[str]:
        return find_wrappers(self.tape)

    @property
    def forbids_tools(self) -> bool:
        return self.plan.tools.never_runs

    def admit_tool(self, call: Call) -> None:
        """Raises a miss, unless a tool that is no effect may run."""
        if self.plan.tools.forbids(call.name) and not (
            call.is_in_tool or call.name in self.wrappers
        ):
            self.raise_miss(call.name, NEVER_RUNS, call.kind)

    def has(self, call: Call) -> bool:
        """Whether an equal call is waiting to be served."""
        key, arguments, _ = key_of(call.name, call.canonical, self.journal.redactor)
        with self.lock:
            return self._matcher.has(Lookup(call, key, arguments, None, True))

    def expects(self, call: HttpCall) -> bool:
        """Whether a request that is no model's is an effect, in a run that recorded such."""
        if self.has(call) or get_value(EFFECT_KEY):
            return True
        if not call.request.writes:
            return self.runs_new_calls
        lets_out = self.outside.lets_out(call.request.url)
        return self.runs_new_calls if lets_out else call.name in self.tape.names

    def decide(self, request: Lookup) -> Verdict:
        with self.lock:
            if self.log.finished and not self._matcher.forked:
                message = f"{request.name!r} was called by a task or thread of an ended replay."
                return Verdict("missed", miss=ReplayMiss(message, name=request.name))
            verdict = self._matcher.decide(request)
            self.failure = self.failure or verdict.miss
            if verdict.take:
                self._side_effects.play_until(
                    min(verdict.take.start.seq, self.plan.fork_seq or 2**63)
                )
            return verdict

    def fail(self, error: ReplayError) -> None:
        """Note what went wrong while a call was being served."""
        with self.lock:
            self.failure = self.failure or error
            if isinstance(error, ReplayMiss):
                self._matcher.misses.append(error)

    def refuse(self, miss: ReplayMiss, kind: EffectKind = "http") -> None:
        """Note a call that was not made, and is no effect. Nothing of it is stored."""
        with self.lock:
            self.fail(miss)
            self._calls["missed"].append(EffectCall("", miss.name, kind, "missed"))

    def raise_miss(self, name: str, reason: str, kind: EffectKind = "http") -> NoReturn:
        """Also for an integration that finds, as a call is served, that it is another one."""
        self.refuse(
            miss := ReplayMiss(f"No recorded result for {name!r}. {reason}", name=name), kind
        )
        raise miss

    def began(self, start: EffectStarted, verdict: Verdict, log: RunLog, trace: str | None) -> None:
        with self.lock:
            self._calls[start.mode].append(EffectCall.of(start))
            if verdict.approximate:
                self._approximate.append(EffectCall.of(start))
            if verdict.take and start.mode == "served":
                self._served.add(verdict.take)
                self._side_effects.expect(verdict.take, Place(log, start.id, trace, start.span))

    def play_until(self, seq: int) -> None:
        with self.lock:
            self._side_effects.play_until(seq)

    def answered(self, take: RecordedCall) -> None:
        with self.lock:
            if not self._answered[take].done():
                self._answered[take].set_result(None)

    def turns(self, take: RecordedCall) -> Iterator[tuple[Future[None], float]]:
        """Concurrent calls are answered in their recorded order, unless the other never comes."""
        with self.lock:
            other = take.follows
            if not (other and take.end and self._matcher.will_serve(other)):
                return
            answered = self._answered[other]
        least, most = _PATIENCE_SECONDS
        if not answered.done():
            yield answered, min(least + (take.end.time - take.start.time) / 1e9, most)
        # On a busy machine that time may have passed although the other has come.
        if other in self._served and not answered.done():
            yield answered, most

    def stored_before(self, memory_type: str, content: str) -> MemoryItem | None:
        """The entry that the recorded run stored where the replay now stores an equal one."""
        with self.lock:
            equal = self._stored.get((memory_type, content))
            return equal.popleft() if equal else None

    def report(self) -> ReplayReport:
        with self.lock:
            calls = self._calls
            return ReplayReport(
                calls["served"].copy(),
                calls["overridden"].copy(),
                calls["live"].copy(),
                calls["missed"].copy(),
                [EffectCall.of(take.start) for take in self._matcher.unused()],
                self._approximate.copy(),
                list(self.outside.actions),
            )
