"""How a feature takes part in a shared mechanism, which need not import it."""

import importlib
from collections.abc import Callable
from pathlib import Path
from typing import Generic, TypeVar

K = TypeVar("K")
V = TypeVar("V")


class Registry(Generic[K, V]):
    """Each package adds its entries in its module of that name, which is imported on first use."""

    def __init__(self, module: str) -> None:
        self._module = module
        self._entries: dict[K, V] = {}
        self._loaded = False

    def register(self, key: K) -> Callable[[V], V]:
        return lambda value: self._entries.setdefault(key, value)

    @property
    def entries(self) -> dict[K, V]:
        if not self._loaded:
            for path in sorted(Path(__file__).parents[1].glob(f"*/{self._module}.py")):
                importlib.import_module(f"workbench.{path.parent.name}.{self._module}")
            self._loaded = True
        return self._entries
