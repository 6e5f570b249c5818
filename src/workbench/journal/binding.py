"""Functions that keep the span, run and cell of the code that hands them on."""

import functools
import logging
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from operator import attrgetter, itemgetter
from types import FunctionType
from typing import Any, ParamSpec, TypeVar
from weakref import WeakKeyDictionary

from workbench.journal.context import Position

P = ParamSpec("P")
T = TypeVar("T")

logger = logging.getLogger(__name__)

decorations: WeakKeyDictionary[Any, tuple[Callable[[Any], Any], Any]] = WeakKeyDictionary()
"""For a decorated function: a decorator that can be pickled, and the function that it was given."""

_holders: set[object] = set()
_install_lock = threading.Lock()


class Bound:
    """Runs at one position, on any thread. Pickled, it does so in any process of this machine."""

    def __init__(self, function: Callable[..., Any], position: Position) -> None:
        # A proxy, such as a method of `xmlrpc.client`, answers `__name__` with something else.
        with suppress(TypeError, ValueError):
            functools.update_wrapper(self, function)
        self._function = function
        self._position = position

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self._position.run(self._function, *args, **kwargs)

    def __reduce__(self) -> tuple[Any, ...]:
        from workbench.journal.handoff import Handoff, Job

        function = _picklable(self._function)
        try:
            return Job, (function, self._position.run(Handoff.here))
        except (OSError, RuntimeError):
            if any(scope.log and scope.log.session for scope in self._position.scopes):
                raise  # It may be a replay, or under a budget.
            logger.warning("A job's spans can't be sent back", exc_info=True)
            return itemgetter(0), ([function],)


def bind(function: Callable[P, T]) -> Callable[P, T]:
    return Bound(function, Position.here())


class _Decorated:
    """Is decorated again as it is unpickled."""

    def __init__(self, decorator: Callable[[Any], Any], function: Any) -> None:
        self._reduced = decorator, (_picklable(function),)

    def __reduce__(self) -> tuple[Any, ...]:
        return self._reduced


def _picklable(function: Any) -> Any:
    """Pickle looks a function up by name, which after `other = wb.trace(f)` leads to `f`."""
    if not isinstance(function, FunctionType) or function not in decorations:
        return function
    with suppress(KeyError, AttributeError):
        if attrgetter(function.__qualname__)(sys.modules[function.__module__]) is function:
            return function
    return _Decorated(*decorations[function])


def carry_into_threads(holder: object = None) -> Callable[[], None]:
    """Apply `bind` to each thread started and each job submitted, until every holder has undone."""
    holder = holder or object()
    with _install_lock:
        _install()
    _holders.add(holder)
    return functools.partial(stop_carrying, holder)


def stop_carrying(holder: object) -> None:
    _holders.discard(holder)


@functools.cache
def _install() -> None:
    # The wrappers stay, idle, after the last undo: another library may have wrapped them since.
    start = threading.Thread.start
    submit: Callable[..., Future[Any]] = ThreadPoolExecutor.submit

    @functools.wraps(start)
    def start_bound(thread: threading.Thread) -> None:
        if _holders and thread.ident is None:
            _bind_run(thread)
        start(thread)

    @functools.wraps(submit)
    def submit_bound(
        pool: ThreadPoolExecutor, job: Callable[..., Any], /, *args: Any, **kwargs: Any
    ) -> Future[Any]:
        # Subclasses may send the job to another interpreter, where a closure can't follow.
        carried = _holders and type(pool).__name__ != "InterpreterPoolExecutor"
        return submit(pool, bind(job) if carried else job, *args, **kwargs)

    threading.Thread.start = start_bound  # type: ignore[method-assign,assignment]
    ThreadPoolExecutor.submit = submit_bound  # type: ignore[method-assign,assignment]


def _bind_run(thread: threading.Thread) -> None:
    run = bind(thread.run)

    def run_once() -> None:
        try:
            run()
        finally:
            # Ends the reference cycle between the thread and this function.
            with suppress(AttributeError):
                del thread.run

    thread.run = run_once  # type: ignore[method-assign]
