"""Runs a script in this process, as Python itself would."""

import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType

from opentelemetry import trace

from workbench.interop.bridge import BRIDGE, SpanSource
from workbench.util.patching import patch


def become(script: Path, arguments: list[str]) -> None:
    sys.argv, sys.path[0] = [str(script), *arguments], str(script.resolve().parent)


def execute(script: Path) -> Exception | None:
    """Returns the error that ended it, which has been printed."""
    _let_it_set_a_provider()
    # Not with runpy, which would take the module away from the threads and handlers that remain.
    main = sys.modules["__main__"] = ModuleType("__main__")
    main.__file__ = path = str(script.absolute())
    try:
        exec(compile(script.read_bytes(), path, "exec"), vars(main))
    except Exception as error:
        frames = error.__traceback__ and error.__traceback__.tb_next
        sys.excepthook(type(error), error.with_traceback(frames), frames)
        return error
    return None


def _let_it_set_a_provider() -> None:
    """OpenTelemetry takes one global provider, and `instrument` has had to set it already."""
    own: list[trace.TracerProvider] = []

    def adopt(usual: Callable[..., None], tracer_provider: trace.TracerProvider) -> None:
        if own or not isinstance(tracer_provider, SpanSource):
            usual(tracer_provider)
        else:
            own.append(tracer_provider)
            BRIDGE.join(tracer_provider)

    patch(trace, "set_tracer_provider", adopt)
    patch(trace, "get_tracer_provider", lambda usual: own[0] if own else usual())
