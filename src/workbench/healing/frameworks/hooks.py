"""Hooks the frameworks. The hooks stay for good, and idle where no runner is started."""

import functools
import importlib
import logging
from types import ModuleType

from workbench.healing.frameworks import opentelemetry
from workbench.imports import when_imported
from workbench.replay.hooks import install_hooks

logger = logging.getLogger(__name__)

_HOOKS = {"pydantic_ai": "pydantic_ai", "agents": "openai_agents", "langchain_core": "langchain"}


@functools.cache
def install_gates() -> None:
    # Those first, so that the gate is outside a tool's effect, and heals a replay the same way.
    install_hooks()
    opentelemetry.hook()
    for library in _HOOKS:
        when_imported(library, _hook)


def _hook(library: ModuleType) -> None:
    name = library.__name__
    try:
        importlib.import_module(f"workbench.healing.frameworks.{_HOOKS[name]}").hook(library)
    except Exception:
        logger.warning("Healing can't protect the tool calls of %s", name, exc_info=True)
