"""Pydantic AI writes OpenTelemetry spans itself, once it is told to."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import Any

from opentelemetry.context import attach, create_key, set_value
from pydantic_ai import Agent, Embedder
from pydantic_ai.capabilities import Instrumentation
from pydantic_ai.models.instrumented import InstrumentationSettings, InstrumentedModel

from workbench.interop.bridge import BRIDGE, SpanSource
from workbench.interop.without_content import without_content
from workbench.util.patching import patch

SETTINGS_KEY = create_key("workbench-pydantic-ai-settings")
"""Those of the model request that is being given a span. They say what it must leave out."""


def trace(until: ExitStack) -> None:
    for traced in (Agent, Embedder):
        if (settings := _default_of(traced)) is False:
            ours = InstrumentationSettings()
            ours.tracer = without_content(ours.tracer)
            traced.instrument_all(ours)
            until.callback(_stop_tracing, traced, ours)
        elif settings is not True:
            # The user's settings stand. They may name a provider other than the global one.
            source = getattr(settings.tracer, "span_processor", None)
            if isinstance(source, SpanSource):
                BRIDGE.join(source)
    patch(Instrumentation, "wrap_model_request", partial(_noting, "settings"), until)
    for name in ("request", "request_stream"):
        patch(InstrumentedModel, name, partial(_noting, "instrumentation_settings"), until)


def _default_of(traced: Any) -> Any:
    return traced._instrument_default  # There is a public way to set it, but none to read it.  # noqa: SLF001


def _stop_tracing(traced: Any, ours: InstrumentationSettings) -> None:
    if _default_of(traced) is ours:
        traced.instrument_all(False)


def _noting(
    field: str, method: Callable[..., Any], owner: Any, /, *args: Any, **kwargs: Any
) -> Any:
    # It goes where the span goes, also to the task that reads a stream.
    attach(set_value(SETTINGS_KEY, getattr(owner, field)))
    return method(owner, *args, **kwargs)
