"""A recording or a replay, as a job in another process sees it."""

from typing import Any, NoReturn, cast

from workbench.calls.recording import recording_of, watching_traffic
from workbench.integrations.catalog import install_integrations
from workbench.journal.journal import Journal
from workbench.journal.relay import ParentGoneError
from workbench.journal.remote_log import RemoteLog
from workbench.journal.runlog import RunLog
from workbench.replay.budget import Budget
from workbench.replay.errors import BudgetExceeded, ReplayMiss
from workbench.replay.replayer import Replayer
from workbench.replay.session import Session, SessionTraits, sessions


class WorkerSession(Session):
    def __init__(self, traits: SessionTraits, journal: Journal, log: RemoteLog) -> None:
        install_integrations()
        self.recording = recording_of(journal)
        self.log = log
        self.key = traits.key
        self.http, self.sees_requests = traits.http, traits.sees_requests
        self.open_streams = {}
        self.budgets = [_ParentsBudget(log)] if traits.has_budget else []
        self.replayer = None
        watching_traffic[id(self)] = self
        if traits.replays:
            # A worker that was forked during the replay has a copy of it.
            forked = sessions.get(traits.key)
            self.replayer = forked.replayer if forked else cast(Replayer, _NoReplayer(log))
            log.isolated = True


class _ParentsBudget(Budget):
    """The parent has the records of all its workers, so it decides."""

    def __init__(self, log: RemoteLog) -> None:
        super().__init__(0)
        self._log = log

    def admit(self, name: str) -> None:
        try:
            self._log.call(_admit, name)
        except ParentGoneError as error:
            raise BudgetExceeded(f"{name!r} was not called: its budget is out of reach.") from error


def _admit(journal: Journal, log: RunLog, name: str) -> None:
    if not isinstance(log.session, Session):
        raise BudgetExceeded(f"{name!r} was not called: the run that had the budget has finished.")
    for budget in log.session.budgets:
        budget.admit(name)


class _NoReplayer:
    """Whatever needs the recording is a miss, so nothing runs live."""

    forbids_tools = False
    wrappers = frozenset[str]()

    def __init__(self, log: RemoteLog) -> None:
        self._log = log

    def __getattr__(self, name: str) -> NoReturn:
        miss = ReplayMiss(
            "A job in another process made a call that this replay can't serve there. "
            "Use threads, a pool that is forked inside the replay, or @wb.effect around the pool."
        )
        try:
            self._log.call(_fail, miss)
        finally:
            raise miss


def _fail(journal: Journal, log: RunLog, miss: ReplayMiss) -> None:
    session: Any = log.session
    if session and session.replayer:
        session.replayer.failure = session.replayer.failure or miss
