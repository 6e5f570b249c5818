"""The one way in which Workbench changes another library."""

import functools
import inspect
import logging
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from typing import Any, ParamSpec, TypeVar
from weakref import WeakSet

P = ParamSpec("P")
T = TypeVar("T")

Around = Callable[..., Any]
"""Is called in place of a function, with that function and then its arguments."""

logger = logging.getLogger(__name__)


def patch(owner: object, name: str, around: Around, until: ExitStack | None = None) -> None:
    """Wrap a function of a class or a module: for good, or until that stack is closed."""
    found, undone = inspect.getattr_static(owner, name), False
    original = found.__func__ if isinstance(found, classmethod) else getattr(owner, name)
    if isinstance(owner, type) and type(found).__name__ == "FunctionWrapper":
        # One of wrapt's, as instrumentations make, works right only when it is bound.
        original = functools.wraps(original)(functools.partial(_call_bound, found))

    def call(*args: Any, **kwargs: Any) -> Any:
        return original(*args, **kwargs) if undone else around(original, *args, **kwargs)

    async def call_async(*args: Any, **kwargs: Any) -> Any:
        return await (original(*args, **kwargs) if undone else around(original, *args, **kwargs))

    def undo() -> None:
        nonlocal undone
        undone = True
        # If another library has wrapped it since, it stays, idle.
        if vars(owner).get(name) is patched:
            setattr(owner, name, found)

    patched: Any = call_async if inspect.iscoroutinefunction(getattr(owner, name)) else call
    patched = functools.wraps(original)(patched)
    if isinstance(found, classmethod | staticmethod):
        patched = type(found)(patched)
    setattr(owner, name, patched)
    if until:
        until.callback(undo)


def _call_bound(method: Any, instance: object, /, *args: Any, **kwargs: Any) -> Any:
    return method.__get__(instance, type(instance))(*args, **kwargs)


def patch_subclasses(
    base: type,
    methods: Mapping[str, Around],
    until: ExitStack | None = None,
    callers: Iterable[str] = (),
) -> None:
    """Wrap those methods in each subclass that implements them, also in those yet to come.

    One that is assigned to a class later is wrapped once any of the base's `callers` is called.
    """
    wrappers: WeakSet[Callable[..., Any]] = WeakSet()

    def needs_wrapping(method: Any) -> bool:
        is_wrapper = wrappers.__contains__
        return inspect.isfunction(method) and not is_wrapper(
            inspect.unwrap(method, stop=is_wrapper)
        )

    def wrap(kind: type) -> None:
        for name, around in methods.items():
            owner = next((each for each in kind.__mro__ if name in vars(each)), base)
            is_own = owner is kind or not issubclass(owner, base)
            if is_own and needs_wrapping(vars(owner)[name]):
                patch(kind, name, around, until)
                wrappers.add(vars(kind)[name])

    def on_call(caller: Callable[..., T], instance: object, /, *args: Any, **kwargs: Any) -> T:
        for kind in type(instance).__mro__:
            if kind is not base and issubclass(kind, base):
                guarded(wrap)(kind)
        return caller(instance, *args, **kwargs)

    def on_subclass(hook: Callable[..., None], kind: type, /, **options: Any) -> None:
        hook(kind, **options)
        guarded(wrap)(kind)

    def inherited(kind: Any, /, **options: Any) -> None:
        super(base, kind).__init_subclass__(**options)  # type: ignore[arg-type]

    if "__init_subclass__" not in vars(base):
        base.__init_subclass__ = classmethod(inherited)  # type: ignore[assignment]
    patch(base, "__init_subclass__", on_subclass, until)
    for name in callers:
        patch(base, name, on_call, until)
    known: list[type] = base.__subclasses__()
    for kind in known:
        below: list[type] = type.__subclasses__(kind)
        known += [each for each in below if each not in known]
        wrap(kind)


def guarded(observe: Callable[P, T]) -> Callable[P, T | None]:
    """For code that only observes: its failure is logged, and does not reach the agent."""

    @functools.wraps(observe)
    def call(*args: P.args, **kwargs: P.kwargs) -> T | None:
        try:
            return observe(*args, **kwargs)
        except Exception:
            logger.warning("A part of a call could not be recorded", exc_info=True)
            return None

    return call
