"""Where the calling code is: in which span, run and notebook cell."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from hashlib import sha256
from typing import TYPE_CHECKING, NamedTuple, ParamSpec, TypeVar

from opentelemetry import context as otel_context
from opentelemetry import trace as otel_trace

from workbench.journal.cells import Cell, current_cell
from workbench.journal.records import TAGS_ATTRIBUTE
from workbench.journal.tags import merged
from workbench.values.snapshot import snapshot

if TYPE_CHECKING:
    from workbench.journal.journal import Journal
    from workbench.journal.runlog import RunLog

P = ParamSpec("P")
T = TypeVar("T")

# OpenTelemetry makes up the key of its current span when it is imported.
(SPAN_KEY,) = otel_trace.set_span_in_context(otel_trace.INVALID_SPAN, otel_context.Context())
# Beside it: the journal of the nearest `wb.span`, which other tracers' child spans pass on.
JOURNAL_KEY = otel_context.create_key("workbench-journal")
EFFECT_KEY = otel_context.create_key("workbench-effect")
"""The effect that the caller is in. OpenTelemetry's context holds it, so it goes where spans go."""
CALL_KEY = otel_context.create_key("workbench-call")
"""The innermost call that the caller is in, whether or not it is recorded."""
SHARED_ATTRIBUTES = frozenset({"session.id", "user.id", "metadata", "tag.tags", TAGS_ATTRIBUTE})
"""In the context, for all spans inside: by `wb.context`, or OpenInference's `using_attributes`."""


def shared_attributes(context: otel_context.Context) -> dict[str, object]:
    return {key: context[key] for key in SHARED_ATTRIBUTES.intersection(context)}


def context_attributes(
    session: object, user: object, tags: Mapping[str, object] | None
) -> dict[str, object]:
    if not isinstance(tags, Mapping | None):
        raise TypeError(f"tags must be a dict from names to values, not {type(tags).__name__}")
    ids = {"session.id": session, "user.id": user}.items()
    told: dict[str, object] = {key: str(snapshot(id)) for key, id in ids if id is not None}
    return told | ({TAGS_ATTRIBUTE: snapshot(tags)} if tags else {})


def with_shared(attributes: dict[str, object]) -> otel_context.Context:
    """The current context with these too."""
    return otel_context.Context(merged(otel_context.get_current(), attributes))


class SharedAttributes:
    """A `with` block. It is no decorator, as that would end before a coroutine begins."""

    def __init__(self, attributes: dict[str, object]) -> None:
        self._attributes = attributes

    def __enter__(self) -> None:
        self._outer = otel_context.get_current()
        otel_context.attach(with_shared(self._attributes))

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        # An abandoned generator is closed from some other place, whose context must stay.
        if error_type is not GeneratorExit:
            otel_context.attach(self._outer)


class SpanRef(NamedTuple):
    trace_id: str
    span_id: str


class RecordedSpan(otel_trace.NonRecordingSpan):
    """One of our spans, as OpenTelemetry's context holds it."""

    trace_id: str
    span_id: str

    def get_span_context(self) -> otel_trace.SpanContext:
        return otel_trace.SpanContext(
            _as_number(self.trace_id, 16),
            _as_number(self.span_id, 8),
            is_remote=False,
            # Otherwise the SDK's default sampler drops this span's children.
            trace_flags=otel_trace.TraceFlags(otel_trace.TraceFlags.SAMPLED),
        )

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.span_id})"


def _as_number(hex_id: str, size: int) -> int:
    try:
        return int(hex_id, 16)
    except (TypeError, ValueError):
        # A user's own tracer may make ids of any shape.
        return int.from_bytes(sha256(str(hex_id).encode()).digest()[:size])


def span_in(context: otel_context.Context) -> SpanRef | RecordedSpan | None:
    span = context.get(SPAN_KEY)
    if span is None or isinstance(span, RecordedSpan):
        return span
    ids = otel_trace.get_current_span(context).get_span_context()
    return SpanRef(f"{ids.trace_id:032x}", f"{ids.span_id:016x}") if ids.is_valid else None


def current_span() -> SpanRef | None:
    span = span_in(otel_context.get_current())
    return SpanRef(span.trace_id, span.span_id) if span else None


def current_span_id() -> str | None:
    span = span_in(otel_context.get_current())
    return span.span_id if span else None


@contextmanager
def inside(context: otel_context.Context) -> Iterator[None]:
    # Without a token, which a generator could not give back in another task.
    outer = otel_context.get_current()
    otel_context.attach(context)
    try:
        yield
    finally:
        otel_context.attach(outer)


class Scope(NamedTuple):
    """A `with wb:` block, or with a `log`, a `with wb.record(…):` block."""

    journal: Journal
    log: RunLog | None = None


_entered: ContextVar[tuple[Scope, ...]] = ContextVar("workbench_scopes", default=())


class _Scopes:
    """The blocks around the caller, then the scopes that stand without a block."""

    for_process: tuple[Scope, ...] = ()

    def get(self) -> tuple[Scope, ...]:
        """Innermost first."""
        cell = current_cell.get()
        return _entered.get() + (cell.scopes if cell else self.for_process)

    def activate(self, scope: Scope) -> None:
        """From a cell: hold for its rest, and for later cells. Otherwise: for the whole process.

        Tasks and threads of earlier cells go on as they were.
        """
        Cell.standing = (scope, *Cell.standing)
        if cell := current_cell.get():
            cell.scopes = (scope, *cell.scopes)
        else:
            self.for_process = (scope, *self.for_process)

    def withdraw(self, scope: Scope) -> None:
        Cell.standing = _without(scope, Cell.standing)
        self.for_process = _without(scope, self.for_process)
        if cell := current_cell.get():
            cell.scopes = _without(scope, cell.scopes)


current_scopes = _Scopes()


@contextmanager
def in_standing_scopes() -> Iterator[None]:
    """For a widget's callback, which is in no cell, and yet must not get out of a replay."""
    token = _entered.set((*_entered.get(), *Cell.standing))
    try:
        yield
    finally:
        _entered.reset(token)


def _without(scope: Scope, scopes: tuple[Scope, ...]) -> tuple[Scope, ...]:
    return tuple(other for other in scopes if other is not scope)


def enter_scope(scope: Scope) -> None:
    _entered.set((scope, *_entered.get()))


def leave_scope(scope: Scope) -> None:
    # No token: a fixture or a generator may leave in another context than it entered in.
    _entered.set(_without(scope, _entered.get()))


in_job: ContextVar[bool] = ContextVar("workbench_in_job", default=False)
"""Whether the caller does a job for another process."""


class Position(NamedTuple):
    """All of the above, at one moment."""

    context: otel_context.Context
    scopes: tuple[Scope, ...]
    cell: Cell | None

    @classmethod
    def here(cls) -> Position:
        return cls(otel_context.get_current(), _entered.get(), current_cell.get())

    def run(self, function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        previous = otel_context.get_current()
        otel_context.attach(self.context)
        scopes_token, cell_token = _entered.set(self.scopes), current_cell.set(self.cell)
        try:
            return function(*args, **kwargs)
        finally:
            current_cell.reset(cell_token)
            _entered.reset(scopes_token)
            otel_context.attach(previous)
