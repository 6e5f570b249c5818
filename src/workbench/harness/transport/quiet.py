"""Keeps the spans that a2a-sdk makes of its own workings out of the user's traces."""

from contextlib import AbstractContextManager

from opentelemetry import trace


def unsampled() -> AbstractContextManager[object]:
    return trace.use_span(trace.NonRecordingSpan(trace.SpanContext(1, 1, is_remote=False)))


def sampled_again() -> AbstractContextManager[object]:
    return trace.use_span(trace.INVALID_SPAN)
