"""`with wb.span(…)`: a span that is the current one for the length of a block."""

from collections.abc import Mapping
from types import TracebackType
from typing import Any, Protocol, get_args

from opentelemetry.context import Context, attach, get_current

from workbench.journal.context import (
    JOURNAL_KEY,
    SHARED_ATTRIBUTES,
    SPAN_KEY,
    RecordedSpan,
    SpanRef,
    shared_attributes,
    span_in,
)
from workbench.journal.failures import is_control_flow
from workbench.journal.journal import Journal
from workbench.journal.places import calling_place
from workbench.journal.records import Failure, Place, SpanKind
from workbench.tracing.open_span import OpenSpan
from workbench.tracing.span import Span

KINDS: tuple[SpanKind, ...] = get_args(SpanKind)


class SpanOpener(Protocol):
    def open(
        self,
        name: str,
        kind: SpanKind | None,
        attributes: Mapping[str, Any] | None,
        parent: SpanRef | RecordedSpan | None,
        place: Place | None,
    ) -> OpenSpan: ...

    def close(self, recording: OpenSpan, failure: Failure | None) -> None: ...


def unknown_kind(kind: object) -> ValueError:
    return ValueError(f"A span's kind is one of {', '.join(KINDS)}; not {kind!r}")


class SpanBlock:
    """A context manager, sync and async, for one use at a time."""

    __slots__ = (
        "_attributes",
        "_is_kept",
        "_journal",
        "_kind",
        "_name",
        "_open",
        "_opener",
        "_outer",
        "place",
    )

    def __init__(
        self,
        opener: SpanOpener,
        journal: Journal,
        name: str,
        kind: SpanKind,
        attributes: Mapping[str, Any] | None,
    ) -> None:
        if kind not in KINDS:
            raise unknown_kind(kind)
        self._opener = opener
        self._journal = journal
        self._name = name
        self._kind = kind
        self._attributes = attributes
        self._is_kept = False
        self.place: Place | None = None
        """If not that of the `with`."""

    def __enter__(self) -> Span:
        self._outer = outer = get_current()
        around = outer.get(SPAN_KEY)
        # The usual cases first: `isinstance` is slow on an abstract class.
        parent = around if around is None or type(around) is OpenSpan else span_in(outer)
        attributes = self._attributes
        if not SHARED_ATTRIBUTES.isdisjoint(outer):
            attributes = {**shared_attributes(outer), **(attributes or {})}
        place = self.place or calling_place()
        self._open = opened = self._opener.open(self._name, self._kind, attributes, parent, place)
        attach(Context({**outer, SPAN_KEY: opened, JOURNAL_KEY: self._journal}))
        return opened.span

    def __exit__(
        self,
        error_type: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        # An abandoned generator is closed from some other place, whose context must stay.
        if error_type is not GeneratorExit or get_current().get(SPAN_KEY) is self._open:
            attach(self._outer)
        if not self._is_kept:
            self.end(error)

    def outlast(self) -> Context:
        """Keep the span open when the block is left, until `end`. Gives the context within it."""
        self._is_kept = True
        return get_current()

    def end(self, error: BaseException | None = None) -> None:
        opened, failure = self._open, None
        if error is not None and not is_control_flow(error):
            failure = opened.fail(error)
        self._opener.close(opened, failure)

    def end_after_interrupt(self, error: BaseException) -> None:
        """For one that hit `__enter__` or `__exit__`. Later spans would be this one's children."""
        if hasattr(self, "_open"):
            is_current = get_current().get(SPAN_KEY) is self._open
            attach(self._outer if is_current else get_current())
            self._opener.close(self._open, self._open.fail(error))

    async def __aenter__(self) -> Span:
        return self.__enter__()

    async def __aexit__(
        self,
        error_type: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        self.__exit__(error_type, error, traceback)
