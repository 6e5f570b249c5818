"""Runs the forks that the bisection asks for, and judges each."""

from __future__ import annotations

import asyncio
import inspect
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from workbench.analysis.findings.model import brief
from workbench.calls.errors import Aborted, halt_behind
from workbench.calls.recording import session_here
from workbench.debug.blame.inference import Bisection
from workbench.debug.blame.outcome import BlameFork, Outcome
from workbench.debug.blame.suspects import Suspect, find_suspects, tools_of_forks
from workbench.replay.allowed import ToolPolicy, Tools, bare_name
from workbench.replay.errors import BudgetExceeded, ReplayError, ReplayMiss
from workbench.replay.tape import Tape
from workbench.replay.unserved import find_unserved

if TYPE_CHECKING:
    from workbench.core.recording import Replay
    from workbench.core.run import Run
    from workbench.interop.progress import Progress
    from workbench.journal.journal import Journal

_REASON_CHARACTERS = 300


class Search:
    """One fork at a time, since each is chosen by those before it."""

    def __init__(
        self,
        journal: Journal,
        run: Run,
        task: Callable[[], Any],
        check: Callable[[Any], Any],
        tools: Tools,
        replay: Callable[..., Replay],
    ) -> None:
        self._journal = journal
        self._run = run
        self._task = task
        self._check = check
        self._replay = replay
        self._tape = Tape(run.reader, run.id)
        self._tools = tools_of_forks(tools, self._tape)
        self._forks: list[BlameFork] = []
        self._failure: type[Exception] | None = None
        """What the task raises when it is served the whole run."""
        self._ended = ""
        """Why no more forks may be made."""
        self._uncalled = set() if tools is None or isinstance(tools, str) else set(tools)
        self._note_calls(self._tape)

    def _note_calls(self, tape: Tape) -> None:
        names = [span.name.removeprefix("execute_tool ") for span in tape.state.spans]
        names += [*tape.tools, *(each.name for each in find_unserved(tape))]
        self._uncalled -= {*names, *map(bare_name, names)}

    async def run(self, max_forks: int, progress: Progress | None) -> Outcome:
        suspects = await self._reproduce()
        if self._forks[0].passed or not suspects:
            return Outcome(self._run, None, 0.0, self._forks, suspects)
        # The first replay is no evidence: only a failure gets this far.
        bisection, stopped = Bisection(len(suspects)), ""
        places = [*(each.span_id for each in suspects), None]
        while not bisection.is_settled and not (stopped := self._reason_to_stop(max_forks)):
            if progress:
                progress(len(self._forks), max_forks)
            position = bisection.next_position()
            self._forks.append(fork := await self._fork(places[position]))
            bisection.observe(position, fork.passed)
            await asyncio.sleep(0)  # A task that never awaits could not be interrupted.
        stopped = self._ended or stopped
        chances = bisection.probabilities.tolist()
        suspects = [replace(s, probability=p) for s, p in zip(suspects, chances, strict=True)]
        span_id = None if bisection.blamed is None else places[bisection.blamed]
        forbids = ToolPolicy(self._tools).forbids
        served = sorted(filter(forbids, self._tape.tools))
        uncalled = sorted(self._uncalled)
        return Outcome(
            self._run, span_id, max(chances), self._forks, suspects, stopped, served, uncalled
        )

    def _reason_to_stop(self, max_forks: int) -> str:
        if self._ended:
            return self._ended
        if len(self._forks) >= max_forks:
            return f"It stopped at max_forks={max_forks}."
        session = session_here(self._journal)
        try:
            for budget in session.budgets if session else ():
                budget.admit("task")
        except BudgetExceeded as refusal:
            return f"It stopped at its budget. {refusal}"
        return ""

    async def _reproduce(self) -> list[Suspect]:
        """Before anything is paid for, a plain replay shows that the task is the one recorded."""
        replay, output, error = await self._attempt(None)
        if isinstance(error, ReplayError):
            raise error
        report = replay.report()
        if not (report.served or report.outside) or (error is not None and report.unused):
            ending = f" and raised {self._describe(error)}" if error is not None else ""
            raise ReplayError(
                f"The task does not repeat the run {self._tape.name!r}: it made "
                f"{len(report.served)} of {len(report.served) + len(report.unused)} recorded "
                f"calls{ending}. wb.effects(run) lists them."
            ) from error
        self._failure = None if error is None else type(error)
        passed = error is None and await self._passes(output)
        self._forks.append(BlameFork(replay.run, None, passed, self._describe(error)))
        return find_suspects(self._tape, {call.source for call in report.served}, self._tools)

    async def _fork(self, span_id: str | None) -> BlameFork:
        replay, output, error = await self._attempt(span_id)
        fork, tape = BlameFork(replay.run, span_id, None), Tape(self._journal, replay.run.id)
        unserved = {each.name for each in find_unserved(tape) if each.is_tool}
        if escaped := sorted(filter(ToolPolicy(self._tools).forbids, unserved)):
            self._ended = (
                f"It stopped, because a fork ran {', '.join(map(repr, escaped))}, which may not "
                "run and can't be held back. Put @wb.effect on its function."
            )
        # Before any live call, it is the recorded run's own abort.
        elif isinstance(error, Aborted) and replay.report().live:
            self._ended = "It stopped, because a fork was aborted."
        if self._uncalled:
            self._note_calls(tape)
        if isinstance(error, ReplayMiss):
            return replace(fork, reason=self._describe_miss(replay, error))
        if error is not None:
            # Another error, such as a provider's outage, says nothing of this failure.
            failed = type(error) is self._failure and not halt_behind(error)
            return replace(fork, passed=False if failed else None, reason=self._describe(error))
        try:
            return replace(fork, passed=await self._passes(output))
        except Exception as raised:
            return replace(fork, reason=f"the check raised {self._describe(raised)}")

    async def _attempt(self, span_id: str | None) -> tuple[Replay, Any, Exception | None]:
        name = f"{self._tape.name} (blame {len(self._forks) + 1})"
        replay = self._replay(self._run, fork_at=span_id, tools=self._tools, name=name)
        session = None
        try:
            with replay:
                session = session_here(self._journal)
                output = await _awaited(self._task())
        except Exception as error:
            if session is None:
                raise
            failure: Exception | None = halt_behind(error) or error
            output = None
        else:
            failure = None
        # The task may have swallowed the refusal of a budget that is around the fork.
        refusals = (budget.refusal for budget in session.budgets) if session and span_id else ()
        return replay, output, next(filter(None, refusals), failure)

    async def _passes(self, output: Any) -> bool:
        return bool(await _awaited(self._check(output)))

    def _describe_miss(self, replay: Replay, miss: ReplayMiss) -> str:
        missed = (report := replay.report()).missed
        is_tool = missed and missed[0].kind in ("tool", "function")
        if is_tool and ToolPolicy(self._tools).forbids(miss.name) and report.live:
            return f"needed the tool {bare_name(miss.name)!r}, which may not run"
        return self._describe(miss)

    def _describe(self, error: Exception | None) -> str:
        if error is None:
            return ""
        text = self._journal.redactor.text(f"{type(error).__name__}: {error}")
        return brief(text, _REASON_CHARACTERS)


async def _awaited(result: Any) -> Any:
    return await result if inspect.isawaitable(result) else result
