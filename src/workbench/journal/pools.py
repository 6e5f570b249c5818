"""Process pools whose jobs keep the span, run and cell of the code that gives them."""

import functools
from collections.abc import Callable, Iterable, Sized
from types import ModuleType
from typing import Any

from workbench.journal.binding import Bound
from workbench.journal.context import Position
from workbench.journal.lifetime import open_journals
from workbench.util.imports import when_imported

_POOL_METHODS = (
    *("apply_async", "imap", "imap_unordered"),
    *("map", "map_async", "starmap", "starmap_async"),
)


@functools.cache
def carry_into_pools() -> None:
    """For good. The wrappers idle while no workbench is open."""
    when_imported("multiprocessing.pool", lambda pool: _bind_jobs(pool.Pool, _POOL_METHODS))
    for name in ("concurrent.futures.process", "joblib.externals.loky.process_executor"):
        when_imported(name, lambda pool: _bind_jobs(pool.ProcessPoolExecutor, ("submit", "map")))
    when_imported("joblib.parallel", _bind_joblib)


def _bind_jobs(kind: type, names: Iterable[str]) -> None:
    def binding(method: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(method)
        def bound(pool: object, /, *args: Any, **kwargs: Any) -> Any:
            if open_journals():
                if args:
                    args = (_bound(args[0], Position.here()), *args[1:])
                elif "func" in kwargs:
                    kwargs["func"] = _bound(kwargs["func"], Position.here())
            return method(pool, *args, **kwargs)

        return bound

    for name in names:
        setattr(kind, name, binding(getattr(kind, name)))


def _bind_joblib(parallel: ModuleType) -> None:
    """It hands most jobs to its pool later, from a thread of its own."""
    call = parallel.Parallel.__call__

    @functools.wraps(call)
    def bound(self: Any, iterable: Iterable[Any]) -> Any:
        # The workers of another backend may be on machines that lack this library.
        is_local = type(getattr(self, "_backend", None)).__module__.startswith("joblib._parallel")
        if is_local and open_journals():
            position = Position.here()
            jobs = ((_bound(job, position), *rest) for job, *rest in iterable)
            iterable = list(jobs) if isinstance(iterable, Sized) else jobs
        return call(self, iterable)

    parallel.Parallel.__call__ = bound


def _bound(job: Any, position: Position) -> Any:
    return job if isinstance(job, Bound) or not callable(job) else Bound(job, position)
