"""A tool under `@wb.trace`. It is no effect, but it passes the chain when a feature asks for it."""

from collections.abc import Callable
from typing import Any

from opentelemetry.context import get_value

from workbench.calls.call import Attributes
from workbench.calls.chain import interceptors_of
from workbench.calls.functions import FunctionCall, FunctionOptions, KnownFunction, intercepted
from workbench.journal.context import SPAN_KEY
from workbench.tracing.open_span import OpenSpan

traced_tools: set[str] = set()
"""The names of their spans."""


class TracedCall(FunctionCall):
    """It is made inside its span, which the decorator opens and ends."""

    is_frameworks_step = False

    def __init__(
        self, known: KnownFunction, args: Any, kwargs: Any, is_stream: bool = False
    ) -> None:
        super().__init__(known, args, kwargs, is_stream)
        self.is_watched = False  # Healing watches its span.
        span = get_value(SPAN_KEY)
        self.span = span if isinstance(span, OpenSpan) else None
        self._captured = self.span.span.attributes.get("input") if self.span else None

    @property
    def is_intercepted(self) -> bool:
        """By more than the first stage, which only tells the others of its span."""
        return len([*interceptors_of(self)]) > 1

    def key(self) -> Any:
        """As its span has them, which is all that a run keeps."""
        return super().key() if self.is_changed or self._captured is None else self._captured

    def describe(self) -> Attributes:
        return {} if self._captured is None else super().describe()


def traced_tool(function: Callable[..., Any], name: str | None) -> Callable[..., Any]:
    options = FunctionOptions(name=name)
    known, passing = KnownFunction(function, options), intercepted(function, options, TracedCall)
    traced_tools.add(known.name)
    known.signature = None  # No stage needs the arguments by name to say whether it applies.

    def call(*args: Any, **kwargs: Any) -> Any:
        is_wanted = TracedCall(known, (), {}).is_intercepted
        return (passing if is_wanted else function)(*args, **kwargs)

    return call
