"""What a convention tells about a span, and the interface that each implements."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from msgspec import Struct

from workbench.calls.messages import Message
from workbench.calls.usage import Usage
from workbench.journal.records import SpanEvent, SpanKind


class Facts(Struct, frozen=True, gc=False):
    """What is cheap to tell, and needed for every row of a view."""

    kind: SpanKind = "step"
    model: str | None = None
    provider: str | None = None
    agent: str | None = None
    usage: Usage | None = None
    """None if the span reports no tokens."""
    reported_cost_usd: float | None = None
    host: str | None = None
    is_unmetered: bool = False
    """Its model is known to have answered without saying how many tokens it took."""
    is_one_request: bool = False
    """Its usage was read off the wire, and so is no sum of that of the spans below it."""
    is_untimed: bool = False
    """Its duration is unknown."""
    is_undated: bool = False
    """Its start is unknown."""


class Exchange(Struct, frozen=True):
    """What went into a span and what came out: as plain values, as messages, or both."""

    input: Any = None
    output: Any = None
    input_messages: list[Message] = []
    output_messages: list[Message] = []


class Recorded(NamedTuple):
    """A span as a convention sees it, with its large values in place."""

    kind: SpanKind
    attributes: Mapping[str, Any]
    events: Sequence[SpanEvent]


class ExchangeReader(Protocol):
    def __call__(self, span: Recorded) -> Exchange: ...


Keys = tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Convention:
    """The attributes that hold each fact, best first, and a reader for the costly rest."""

    exchange: ExchangeReader
    content: Keys
    """How the attributes begin that `exchange` reads. It is skipped for a span with none."""
    reads_events: bool = False
    kinds: Mapping[str, Mapping[str, SpanKind]] = field(default_factory=dict)
    """By attribute, the kind that each of its values means, in lower case."""
    kind_hints: Mapping[str, SpanKind] = field(default_factory=dict)
    """Attributes whose presence suggests a kind, if no convention names one."""
    model: Keys = ()
    provider: Keys = ()
    agent: Keys = ()
    amounts: Mapping[str, Keys] = field(default_factory=dict)
    """By unit, as genai-prices names it."""
    service_tier: Keys = ()
    cost_usd: Keys = ()
    token_counts: Keys = ()
    """Attributes that hold all the counts in one object."""
    costs: Keys = ()
    """Attributes that hold an object of costs, with their total."""
    outcomes: Keys = ()
    """How the attributes begin that are known only when the span ends."""
