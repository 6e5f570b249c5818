"""A span that we make for a framework which makes none for OpenTelemetry itself."""

import functools
import sys
from collections.abc import Mapping
from typing import Any

from opentelemetry import trace
from opentelemetry.context import Context, get_current, get_value, set_value
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.sampling import ALWAYS_ON

from workbench.interop.bridge import (
    BRIDGE,
    CONTENT_KEY,
    OWN_SCOPE,
    WITHOUT_CONTENT_KEY,
    instruments,
)


class LiveSpan:
    """The user's exporters get it too, so that their trees stay whole, but not its content."""

    def __init__(
        self,
        name: str,
        attributes: Mapping[str, Any],
        content: Mapping[str, Any] | None = None,
        *,
        within: Context | None = None,
        framework: str | None = None,
    ) -> None:
        self.outer = get_current() if within is None else within
        parent = trace.set_span_in_context(
            BRIDGE.shown(trace.get_current_span(self.outer)), self.outer
        )
        has_own = framework and is_instrumented_by_user(framework)
        tracer = trace.get_tracer(OWN_SCOPE, tracer_provider=_unexported() if has_own else None)
        self.span = tracer.start_span(
            name, set_value(CONTENT_KEY, content, parent), attributes=_present(attributes)
        )
        self.context = trace.set_span_in_context(self.span, self.outer)
        self.recorded = BRIDGE.find(self.span.get_span_context())
        self._failed = False

    def set(self, attributes: Mapping[str, Any]) -> None:
        self.span.set_attributes(_present(attributes))

    def note(self, content: Mapping[str, Any]) -> None:
        if self.recorded:
            self.recorded.note(_present(content).items())

    def fail(self, error: BaseException | str) -> None:
        """The first reason stands: a framework's later ones say less."""
        if not self._failed:
            self._failed = True
            if get_value(WITHOUT_CONTENT_KEY, self.outer):
                error = type(error).__name__ if isinstance(error, BaseException) else "It failed"
            if isinstance(error, BaseException):
                self.span.record_exception(error)
            self.span.set_status(trace.StatusCode.ERROR, str(error))

    def end(self) -> None:
        self.span.end()


def _present(attributes: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in attributes.items() if value is not None}


def is_instrumented_by_user(framework: str) -> bool:
    """If so, their exporters then have the framework's spans already."""
    module = sys.modules.get("opentelemetry.instrumentation.instrumentor")
    return any(
        instruments(each.__module__, framework)
        and each.__new__(each).is_instrumented_by_opentelemetry  # Each is a singleton.
        for each in (module.BaseInstrumentor.__subclasses__() if module else ())
    )


@functools.cache
def _unexported() -> TracerProvider:
    provider = TracerProvider(sampler=ALWAYS_ON)
    BRIDGE.join(provider)
    return provider
