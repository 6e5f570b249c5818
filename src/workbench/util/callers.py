"""On whose behalf the calling code runs."""

import functools
import sys
from collections.abc import Collection
from types import FrameType
from typing import NamedTuple

# These start programs to learn about the machine.
_PROBES = ("platform", "ctypes.util", "uuid")


class Callers(NamedTuple):
    modules: list[str]
    """Of the frames between the user's own code and here, innermost first."""
    functions: set[str]
    """The names of all functions on the stack."""

    @property
    def is_importing(self) -> bool:
        """Whether a library does this as it is imported, or to probe the machine."""
        return any(name in _PROBES or name == "importlib._bootstrap" for name in self.modules)

    def among(self, packages: Collection[str]) -> str | None:
        inside = (p for name in self.modules for p in packages if f"{name}.".startswith(f"{p}."))
        return next(inside, None)


def callers() -> Callers:
    found, is_library_so_far = Callers([], set()), True
    frame: FrameType | None = sys._getframe(1)  # noqa: SLF001
    while frame:
        module = str(frame.f_globals.get("__name__"))
        found.functions.add(frame.f_code.co_name)
        if is_library_so_far := is_library_so_far and is_library(module):
            found.modules.append(module)
        frame = frame.f_back
    return found


@functools.lru_cache(4096)
def is_library(module: str) -> bool:
    package, file = module.partition(".")[0], getattr(sys.modules.get(module), "__file__", None)
    if package == "workbench" or package in sys.stdlib_module_names:
        return True
    return module != "__main__" and any(
        f"{each}-packages" in str(file) for each in ("site", "dist")
    )
