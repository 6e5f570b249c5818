"""Makes frameworks' calls effects. The hooks stay for good, and idle where nobody records."""

import functools
import importlib
import logging
import sys
from typing import Any
from weakref import WeakValueDictionary

from workbench.imports import when_imported
from workbench.replay.recorder import Recorder, session_here

logger = logging.getLogger(__name__)

_HOOKS = {
    "pydantic_ai": "pydantic_ai",
    "openai": "sdks",
    "anthropic": "sdks",
    "agents": "openai_agents",
    "langchain_core": "langchain",
}

_in_notebooks = WeakValueDictionary[int, Recorder]()


@functools.cache
def install_hooks() -> None:
    """Each library gets its hooks now if it is imported, else when it is."""
    for library in _HOOKS:
        when_imported(library, _hook)


def _hook(library: Any) -> None:
    name = library.__name__
    try:
        importlib.import_module(f"workbench.replay.frameworks.{_HOOKS[name]}").hook(library)
    except Exception:
        logger.warning("The calls of %s can't be recorded or replayed", name, exc_info=True)


def record_in_notebook(recorder: Recorder) -> None:
    """Under IPython, record effects outside sessions too, while the journal is instrumented."""
    ipython = sys.modules.get("IPython")
    if ipython and ipython.get_ipython() is not None:
        _in_notebooks[id(recorder.journal)] = recorder


def recorder_here() -> Recorder | None:
    """Who records the calls that the user has not marked, if anyone."""
    if session := session_here():
        return session.recorder
    if _in_notebooks:
        from workbench.interop.instrument import BRIDGE

        for journal in reversed(BRIDGE.audience.addressed()):
            if recorder := _in_notebooks.get(id(journal)):
                return recorder
    return None
