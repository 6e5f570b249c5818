"""What all adapters share: waiting until their framework is in use, and changing it for a while."""

import functools
import inspect
import logging
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import ExitStack
from importlib.metadata import distributions
from typing import Any, ParamSpec, TypeVar

from workbench.imports import when_imported

P = ParamSpec("P")
T = TypeVar("T")

logger = logging.getLogger(__name__)

ON = "on"


class Adapter(ABC):
    """Switches on a framework's tracing: now if it is imported, else when it is."""

    name: str
    module: str
    distribution: str

    def __init__(self) -> None:
        self.failure: str | None = None
        self._wanted = self._on = False
        self._changes = ExitStack()

    @abstractmethod
    def trace(self, changes: ExitStack) -> None:
        """Imports the framework and changes it, putting what undoes that on the stack."""

    def is_framework(self, module: object) -> bool:
        """A module of the user's own may have the same name."""
        return True

    def state(self) -> str:
        if self.failure:
            return f"failed: {self.failure}"
        if self._on:
            return ON
        return "on once imported" if any(distributions(name=self.distribution)) else "not installed"

    def switch_on(self) -> None:
        self._wanted = True
        when_imported(self.module, self._on_import)

    def switch_off(self) -> None:
        self._wanted = self._on = False
        self._changes.close()

    def _on_import(self, module: object) -> None:
        try:
            if self._wanted and self.is_framework(module):
                self._changes.close()
                self.trace(self._changes)
                self._on, self.failure = True, None
        except Exception as error:
            self._changes.close()
            self._on, self.failure = False, f"{type(error).__name__}: {error}"
            logger.warning("Tracing could not be switched on in %s", self.name, exc_info=True)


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


def patch(changes: ExitStack, owner: object, name: str, around: Callable[..., Any]) -> None:
    """`around` is called in place of that function, with it and then its arguments."""
    original, undone = getattr(owner, name), False

    def call(*args: Any, **kwargs: Any) -> Any:
        return original(*args, **kwargs) if undone else around(original, *args, **kwargs)

    async def call_async(*args: Any, **kwargs: Any) -> Any:
        return await call(*args, **kwargs)

    def undo() -> None:
        nonlocal undone
        undone = True
        # If another library has wrapped it since, it stays, idle.
        if vars(owner).get(name) is patched:
            setattr(owner, name, original)

    is_async = inspect.iscoroutinefunction(original)
    patched = functools.wraps(original)(call_async if is_async else call)
    setattr(owner, name, patched)
    changes.callback(undo)
