"""Acting on a library once the program imports it, without importing it first."""

import logging
import sys
import threading
from collections.abc import Callable, Sequence
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from types import ModuleType
from typing import Any

logger = logging.getLogger(__name__)

Hook = Callable[[ModuleType], object]

_waiting: dict[str, list[Hook]] = {}


def when_imported(name: str, hook: Hook) -> None:
    """Call `hook` now if the module is loaded, else when it is. An error of its own is logged.

    wrapt has the same, but takes longer to import than a workbench takes to open.
    """
    if module := sys.modules.get(name):
        _call(hook, module)
        return
    if hook not in (waiting := _waiting.setdefault(name, [])):
        waiting.append(hook)
    if _finder not in sys.meta_path:
        sys.meta_path.insert(0, _finder)


def _call(hook: Hook, module: ModuleType) -> None:
    try:
        hook(module)
    except Exception:
        logger.warning("Workbench can't follow the calls of %s", module.__name__, exc_info=True)


class _Finder(threading.local):
    searching: str | None = None

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in _waiting or name == self.searching:
            return None
        outer, self.searching = self.searching, name
        try:
            spec = find_spec(name)
        finally:
            self.searching = outer
        if spec and spec.loader:
            spec.loader = _Loader(spec.loader)
        return spec


class _Loader(Loader):
    def __init__(self, loader: Loader) -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def create_module(self, spec: ModuleSpec) -> ModuleType | None:
        return self._loader.create_module(spec)

    def exec_module(self, module: ModuleType) -> None:
        if module.__spec__ and module.__spec__.loader is self:
            module.__spec__.loader = module.__loader__ = self._loader
        self._loader.exec_module(module)
        for hook in _waiting.pop(module.__name__, ()):
            _call(hook, module)


_finder = _Finder()
