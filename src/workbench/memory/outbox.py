"""Carries activity from the database's loop, which must never wait for a journal, to callers."""

import threading
from collections import deque
from collections.abc import Callable, Iterable
from contextvars import Context
from functools import partial

from workbench.journal.journal import Journal
from workbench.journal.subscribers import Subscribers
from workbench.memory.activity import Activity
from workbench.util.forking import freed_in_child


class Outbox:
    """Records activity in the order it was put, each in the context of the call that caused it."""

    def __init__(self, subscribers: Subscribers) -> None:
        self.subscribers = subscribers
        self._by_scope: dict[str, Subscribers] = {}
        self._waiting: deque[tuple[Context, Activity]] = deque()
        self._delivering = freed_in_child(threading.Lock())

    def listen(self, scope: str, journal: Journal) -> Callable[[], None]:
        """Tell a journal what happens in one scope. Returns what undoes this."""
        with self._delivering:
            # Replaced, never changed, so that readers need no lock.
            heard = {
                name: subscribers for name, subscribers in self._by_scope.items() if subscribers
            }
            subscribers = heard.setdefault(scope, Subscribers())
            subscribers.attach(journal)
            self._by_scope = heard
        return partial(subscribers.detach, journal)

    @property
    def all_subscribers(self) -> list[Subscribers]:
        return [self.subscribers, *self._by_scope.values()]

    def put(self, context: Context, activities: Iterable[Activity]) -> None:
        if any(self.all_subscribers):
            self._waiting.extend([(context, activity) for activity in activities])

    def deliver(self) -> None:
        """Return once all that was put before is recorded, by this thread or another."""
        with self._delivering:
            while self._waiting:
                context, activity = self._waiting.popleft()
                context.run(activity.record, self.subscribers)
                if activity.scope is not None and (scoped := self._by_scope.get(activity.scope)):
                    context.run(activity.record, scoped)
