"""The journals that listen to an object which several workbenches may share."""

import logging
import threading
import weakref
from collections.abc import Callable, Mapping
from typing import Any

from msgspec.structs import replace
from opentelemetry import context as otel_context

from workbench.journal.context import JOURNAL_KEY, current_scopes
from workbench.journal.journal import Journal
from workbench.journal.records import Record
from workbench.journal.runlog import RunLog
from workbench.util.forking import freed_in_child

logger = logging.getLogger(__name__)

MakeRecord = Callable[[RunLog], Record]


class Subscribers:
    """Journals are held weakly, and no method raises into the code that is being observed."""

    def __init__(self) -> None:
        self._journals: tuple[weakref.ref[Journal], ...] = ()
        self._lock = freed_in_child(threading.Lock())

    def attach(self, journal: Journal) -> None:
        with self._lock:
            others = [other for other in self.journals() if other is not journal]
            self._journals = tuple(map(weakref.ref, [*others, journal]))

    def detach(self, journal: Journal) -> None:
        with self._lock:
            others = [other for other in self.journals() if other is not journal]
            self._journals = tuple(map(weakref.ref, others))

    def journals(self) -> list[Journal]:
        """The open ones, oldest first."""
        return [journal for ref in self._journals if (journal := ref()) and not journal.closed]

    def __bool__(self) -> bool:
        return bool(self.journals())

    def addressed(self, context: otel_context.Context | None = None) -> list[Journal]:
        """The one whose span, `record` block or `with` block the caller is in. Else all."""
        journals = self.journals()
        if len(journals) > 1:
            nearest = otel_context.get_value(JOURNAL_KEY, context)
            for candidate in (nearest, *(scope.journal for scope in current_scopes.get())):
                if isinstance(candidate, Journal) and candidate in journals:
                    return [candidate]
        return journals

    def logs_here(self) -> list[RunLog]:
        """The caller's runs, for a caller that does not mean to begin them."""
        return [journal.log_here() for journal in self.addressed()]

    def before_change(self) -> None:
        """Let runs capture their starting state. Call it before taking the object's own lock."""
        for journal in self.addressed():
            journal.log().capture_start()
        for journal in self.journals():
            for log in journal.open_logs():
                log.capture_start()

    def record(self, make: MakeRecord) -> list[RunLog]:
        """Add a record to the caller's run. Returns the runs that got it."""
        logs = [journal.log() for journal in self.addressed()]
        for log in logs:
            _guarded(log.append, make, log)
        return logs

    def record_change(self, make: MakeRecord) -> None:
        """Also tell the other open runs, whose memory or artifacts have changed under them."""
        own = self.record(make)
        for journal in self.journals():
            for log in journal.open_logs():
                if log not in own and not log.isolated:
                    _guarded(log.enqueue, lambda log: _external(make(log)), log)


def _external(record: Record) -> Record:
    return replace(record, span=None, external=True)


def _guarded(add: Callable[[Record], None], make: MakeRecord, log: RunLog) -> None:
    try:
        add(make(log))
    except Exception:
        logger.warning("A change could not be recorded", exc_info=True)


Wrapper = Callable[[Any, Subscribers], Any]

_TAP = "_workbench_tap"
_tap_lock = freed_in_child(threading.Lock())


class _Tap:
    def __init__(self, target: object, wrappers: Mapping[str, Wrapper]) -> None:
        self.subscribers = Subscribers()
        self.originals = {name: getattr(target, name) for name in wrappers}
        self.own = {name: vars(target)[name] for name in wrappers if name in vars(target)}


def tap(
    target: object, journal: Journal, wrappers: Mapping[str, Wrapper], layer: str = _TAP
) -> Callable[[], None]:
    """Record an object of the user's own class, by wrapping methods on that one instance.

    It stays the same object, so calls that don't go through the workbench are recorded too.
    Each `layer` is put on once, whatever the number of journals. Returns what undoes this.
    """
    if not isinstance(getattr(target, "__dict__", None), dict):
        logger.warning("%s has __slots__, so its calls are not recorded", type(target).__name__)
        return lambda: None
    attributes = vars(target)
    with _tap_lock:
        if layer not in attributes:
            new = attributes[layer] = _Tap(target, wrappers)
            for name, wrap in wrappers.items():
                attributes[name] = wrap(new.originals[name], new.subscribers)
        installed: _Tap = attributes[layer]
        installed.subscribers.attach(journal)

    def undo() -> None:
        with _tap_lock:
            installed.subscribers.detach(journal)
            if not installed.subscribers and attributes.get(layer) is installed:
                for name in (layer, *installed.originals):
                    attributes.pop(name, None)
                attributes.update(installed.own)

    return undo


def untapped(target: object, name: str) -> Any:
    """A method as it was before `tap`."""
    installed = getattr(target, "__dict__", {}).get(_TAP)
    return installed.originals[name] if installed else getattr(target, name)
