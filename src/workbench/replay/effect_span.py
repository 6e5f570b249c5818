"""The span of an effect: the one that a framework has just opened for the call, or a new one."""

import logging
from collections.abc import Callable, Mapping
from typing import Any

from opentelemetry.context import Context, get_current

from workbench.interop.bridge import BRIDGE, WITHOUT_CONTENT_KEY
from workbench.interop.open_span import CONTENT
from workbench.journal.context import JOURNAL_KEY, SPAN_KEY, SpanRef, describe_failure, span_in
from workbench.replay.call import Call
from workbench.replay.recorder import Recorder
from workbench.tracing.open_span import OpenSpan

logger = logging.getLogger(__name__)

_TAKEN = "_workbench_effect"


class EffectSpan:
    def __init__(self, recorder: Recorder, call: Call, marks: Mapping[str, Any]) -> None:
        self._opener = recorder.opener
        self._limits = recorder.journal.limits
        self._call = call
        self._own: OpenSpan | None = None
        self.context = outer = get_current()
        span = span_in(outer)
        if not (span and _take_over(outer.get(SPAN_KEY), call.operation, marks)):
            attributes = {**self._described(call.before), **marks}
            span = self._own = self._opener.open(
                call.title or call.name, call.span_kind, attributes, span
            )
            self.context = Context({**outer, SPAN_KEY: span, JOURNAL_KEY: recorder.journal})
        self.ids = SpanRef(span.trace_id, span.span_id)

    def close(self, result: Any, error: BaseException | None) -> None:
        if self._own is None:
            return
        if error is None:
            self._own.span.attributes.update(self._described(self._call.after, result))
        else:
            self._own.span.status = "error"
        self._opener.close(self._own, describe_failure(error, self._limits) if error else None)

    def _described(
        self, describe: Callable[..., Mapping[str, Any]], *result: Any
    ) -> Mapping[str, Any]:
        try:
            described = describe(*result)
        except Exception:
            logger.warning("A call could not be described on its span", exc_info=True)
            return {}
        if self._call.kind != "function" and self.context.get(WITHOUT_CONTENT_KEY):
            return {key: value for key, value in described.items() if key not in CONTENT}
        return described


def _take_over(span: Any, operation: str | None, marks: Mapping[str, Any]) -> bool:
    """A span holds one effect. A retry within it gets a span of its own."""
    attributes = getattr(span, "attributes", None) or {}
    if not (operation and attributes.get("gen_ai.operation.name") == operation):
        return False
    opened = BRIDGE.find(span.get_span_context())
    if opened is None or getattr(opened, _TAKEN, False):
        return False
    setattr(opened, _TAKEN, True)
    opened.note(marks.items())
    return True
