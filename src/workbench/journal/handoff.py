"""Where a job was given: its span, run and cell, in a form that another process can take up."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from opentelemetry.context import Context, attach, get_current
from opentelemetry.trace import INVALID_SPAN_CONTEXT

from workbench.db.errors import StoreError
from workbench.journal import relay
from workbench.journal.binding import Bound, carry_into_threads
from workbench.journal.cells import current_cell, live_cells
from workbench.journal.context import (
    CALL_KEY,
    EFFECT_KEY,
    JOURNAL_KEY,
    SPAN_KEY,
    Position,
    RecordedSpan,
    Scope,
    SpanRef,
    current_scopes,
    current_span,
    in_job,
)
from workbench.journal.journal import Journal
from workbench.journal.lifetime import open_journals
from workbench.journal.remote_log import RemoteLog

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Destination:
    """The run that one of the parent's journals would record the job in."""

    route: relay.RelayRoute
    store: Path | str | None
    made_at: tuple[str, int] | None
    is_nearest: bool
    cell: int | None
    effect: str | None
    reopen: Callable[[], Journal] | None
    resume: Callable[[Journal, RemoteLog], object] | None
    """Gives the worker's side of the recording or replay."""

    def resembles(self, journal: Journal) -> bool:
        """A spawned worker makes its own workbench, as it imports the program again."""
        if journal.made_in_job or journal.store.location != self.store:
            return False
        return self.store is not None or journal.made_at == self.made_at

    def scope(self, journal: Journal) -> Scope:
        log = RemoteLog(journal, self.route, self.cell, self.effect)
        log.session = self.resume(journal, log) if self.resume else None
        return Scope(journal, log)


@dataclass(frozen=True)
class Handoff:
    span: SpanRef | None
    destinations: list[_Destination]
    """Innermost first, then newest first."""

    @classmethod
    def here(cls, only: Journal | None = None) -> Self:
        around = [scope.journal for scope in current_scopes.get()]
        journals = [only] if only else dict.fromkeys([*around, *reversed(open_journals())])
        return cls(current_span(), [_destination(each) for each in journals if not each.closed])

    def position(self) -> Position:
        """The same place, for the journals of this process."""
        local, nearest = open_journals(), None
        scopes: list[Scope] = []
        tokens = {each.route.journal for each in self.destinations}
        for each in self.destinations:
            own = [
                journal
                for journal in local
                if journal.token == each.route.journal
                or (journal.token not in tokens and each.resembles(journal))
            ]
            local = [journal for journal in local if journal not in own]
            # A recording has to see the job's model calls, even if the job names no workbench.
            if not own and each.resume and each.reopen:
                own = [each.reopen()]
            scopes += map(each.scope, own)
            nearest = own[0] if own and each.is_nearest else nearest
        values = {**get_current(), JOURNAL_KEY: nearest, SPAN_KEY: _as_parent(self.span)}
        # A forked worker is still in the effect, if any, in which its pool was made.
        if getattr(values.get(EFFECT_KEY), "id", None) not in {d.effect for d in self.destinations}:
            values[EFFECT_KEY] = values[CALL_KEY] = None
        context = Context({key: value for key, value in values.items() if value is not None})
        return Position(context, tuple(scopes), None)

    def adopt(self) -> None:
        """Go on here from now on, for code that was pickled by itself and not as a job."""
        try:
            for each in self.destinations:
                relay.send(each.route, relay.end_job, wait=True)
        except relay.ParentGoneError:
            return
        position = self.position()
        for scope in current_scopes.for_process:
            if isinstance(scope.log, RemoteLog):
                current_scopes.withdraw(scope)
        for scope in position.scopes:
            current_scopes.activate(scope)
        attach(position.context)


@dataclass(frozen=True)
class Job:
    """What a bound function becomes in another process."""

    function: Callable[..., Any]
    handoff: Handoff

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        with ExitStack() as stack:
            try:
                position = stack.enter_context(self._taken_up())
            except Exception:
                if any(each.resume for each in self.handoff.destinations):
                    raise  # It may be a replay, or under a budget.
                logger.warning("A job's spans can't be sent to its parent", exc_info=True)
                position = Position.here()
            return Bound(self.function, position)(*args, **kwargs)

    @contextmanager
    def _taken_up(self) -> Iterator[Position]:
        position = self.handoff.position()
        token, release_threads = in_job.set(True), carry_into_threads()
        try:
            yield position
        finally:
            release_threads()
            in_job.reset(token)
            _save(position)


def _save(position: Position) -> None:
    """A pool may kill its worker as soon as it has the result."""
    for scope in position.scopes:
        if isinstance(scope.log, RemoteLog):
            scope.log.confirm()
    for journal in open_journals():
        try:
            if journal.written:
                journal.flush()
        except StoreError as error:
            logger.warning("Workbench: %s", error)


def _destination(journal: Journal) -> _Destination:
    logs = (scope.log for scope in current_scopes.get() if scope.journal is journal)
    # A replay holds on to its jobs after its end, so that none gets to the real state.
    log = next((log for log in logs if log and (log.isolated or not log.finished)), journal.current)
    context, cell = get_current(), current_cell.get()
    effect: Any = context.get(EFFECT_KEY)
    effect_id = effect.id if effect and effect.run_id == log.id else None
    if isinstance(log, RemoteLog):
        route, cell_key, effect_id = log.route, log.cell, effect_id or log.effect
    else:
        route = relay.RelayRoute(relay.own_address(), journal.token, log.id)
        cell_key = cell.started_at if cell else None
    if cell:
        live_cells[cell.started_at] = cell
    session: Any = log.session
    return _Destination(
        route,
        journal.store.location,
        journal.made_at,
        context.get(JOURNAL_KEY) is journal,
        cell_key,
        effect_id,
        journal.reopen,
        session.for_worker() if session else None,
    )


def _as_parent(span: SpanRef | None) -> RecordedSpan | None:
    if span is None:
        return None
    parent = RecordedSpan(INVALID_SPAN_CONTEXT)
    parent.trace_id, parent.span_id = span
    return parent
