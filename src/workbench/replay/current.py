"""Which workbench records a feature that was given none."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from weakref import WeakValueDictionary, ref

from opentelemetry.context import get_value

from workbench.events.bus import EventBus
from workbench.events.recording import EventRecorder
from workbench.journal.context import JOURNAL_KEY, current_scopes
from workbench.journal.journal import Journal
from workbench.tracing.block import SpanOpener
from workbench.tracing.span import Tracer


@dataclass(eq=False)
class Outlet:
    """What features need of a workbench. It is known for as long as the workbench holds it."""

    journal: Journal
    opener: SpanOpener
    tracer: Tracer
    bus: EventBus
    events: EventRecorder

    def __post_init__(self) -> None:
        _outlets[id(self.journal)] = self
        _made_here.set(ref(self))


_outlets = WeakValueDictionary[int, Outlet]()
# So that requests which each make a workbench don't record into each other's.
_made_here: ContextVar[ref[Outlet] | None] = ContextVar("workbench_made_here", default=None)
_defaults: list[Callable[[], Journal]] = []


@contextmanager
def as_default(journal: Callable[[], Journal]) -> Iterator[None]:
    """For a notebook, whose `wb` stays the current one when a cell makes another."""
    _defaults.append(journal)
    try:
        yield
    finally:
        _defaults.remove(journal)


def outlet_of(journal: Journal) -> Outlet:
    return _outlets[id(journal)]


def current_outlet() -> Outlet | None:
    for outlet in _candidates():
        if outlet and not outlet.journal.closed:
            return outlet
    return None


def _candidates() -> Iterator[Outlet | None]:
    if nearest := get_value(JOURNAL_KEY):
        yield _outlets.get(id(nearest))
    for scope in current_scopes.get():
        yield _outlets.get(id(scope.journal))
    for default in reversed(_defaults):
        yield _outlets.get(id(default()))
    if made := _made_here.get():
        yield made()
    for known in reversed(_outlets.valuerefs()):
        yield known()
