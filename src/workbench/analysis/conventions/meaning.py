"""Asks all conventions about a span. For each answer, the first that has one wins."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import chain
from typing import Any, NamedTuple

from msgspec.structs import replace

from workbench.analysis.conventions.base import Convention, Exchange, Facts, Keys, Recorded
from workbench.analysis.conventions.calls import reply_messages, request_messages
from workbench.analysis.conventions.genai import GENAI
from workbench.analysis.conventions.google_adk import GOOGLE_ADK
from workbench.analysis.conventions.langfuse import LANGFUSE
from workbench.analysis.conventions.mlflow import MLFLOW
from workbench.analysis.conventions.native import NATIVE
from workbench.analysis.conventions.openinference import OPENINFERENCE
from workbench.analysis.conventions.openllmetry import OPENLLMETRY
from workbench.analysis.conventions.token_counts import read_token_counts
from workbench.calls.messages import Message
from workbench.calls.usage import Usage
from workbench.journal.records import Attributes, SpanEvent, SpanKind
from workbench.values.lenient import (
    as_dict,
    decoded,
    first,
    first_amount,
    first_text,
    unquoted,
)

CONVENTIONS = (NATIVE, OPENINFERENCE, GENAI, OPENLLMETRY, GOOGLE_ADK, LANGFUSE, MLFLOW)

Resolve = Callable[[Any], Any]
"""Gives the value that a blob marker stands for, as `Reader.resolve` does."""


def _joined(keys: Iterable[Keys]) -> Keys:
    return tuple(chain.from_iterable(keys))


_KINDS = {key: kinds for each in CONVENTIONS for key, kinds in each.kinds.items()}
_KIND_HINTS = {key: kind for each in CONVENTIONS for key, kind in each.kind_hints.items()}
_MODEL = _joined(each.model for each in CONVENTIONS)
_PROVIDER = _joined(each.provider for each in CONVENTIONS)
_AGENT = _joined(each.agent for each in CONVENTIONS)
_INPUT = _joined(each.input_tokens for each in CONVENTIONS)
_OUTPUT = _joined(each.output_tokens for each in CONVENTIONS)
_CACHE_READ = _joined(each.cache_read_tokens for each in CONVENTIONS)
_CACHE_WRITE = _joined(each.cache_write_tokens for each in CONVENTIONS)
_COST = _joined(each.cost_usd for each in CONVENTIONS)
_TOKEN_COUNTS = _joined(each.token_counts for each in CONVENTIONS)
_COSTS = _joined(each.costs for each in CONVENTIONS)

FACT_KEYS = frozenset[str]().union(
    _KINDS,
    _KIND_HINTS,
    _MODEL,
    _PROVIDER,
    _AGENT,
    _INPUT,
    _OUTPUT,
    _CACHE_READ,
    _CACHE_WRITE,
    _COST,
    _TOKEN_COUNTS,
    _COSTS,
)
"""No other attribute changes a span's facts."""

OUTCOME_PREFIXES = _joined(each.outcomes for each in CONVENTIONS)

NO_FACTS = Facts()
_PLANS = 512


class _Plan(NamedTuple):
    """Of all the keys that may hold each fact, those that a span has. Most spans share a plan."""

    kinds: Keys
    hinted_kind: SpanKind
    model: Keys
    provider: Keys
    agent: Keys
    token_counts: Keys
    tokens: tuple[Keys, ...]
    cost: Keys
    costs: Keys


@lru_cache(maxsize=_PLANS)
def _plan(present: frozenset[str]) -> _Plan:
    def among(keys: Iterable[str]) -> Keys:
        return tuple(key for key in keys if key in present)

    return _Plan(
        among(_KINDS),
        next((kind for key, kind in _KIND_HINTS.items() if key in present), "step"),
        among(_MODEL),
        among(_PROVIDER),
        among(_AGENT),
        among(_TOKEN_COUNTS),
        tuple(map(among, (_INPUT, _OUTPUT, _CACHE_READ, _CACHE_WRITE))),
        among(_COST),
        among(_COSTS),
    )


def read_facts(attributes: Attributes) -> Facts:
    if not (present := FACT_KEYS.intersection(attributes)):
        return NO_FACTS
    plan = _plan(present)
    counts = first(attributes, *plan.token_counts) if plan.token_counts else None
    cost = first_amount(attributes, plan.cost) if plan.cost else 0
    return Facts(
        (_kind(attributes, plan.kinds) if plan.kinds else None) or plan.hinted_kind,
        unquoted(first_text(attributes, *plan.model)) if plan.model else None,
        unquoted(first_text(attributes, *plan.provider)) if plan.provider else None,
        first_text(attributes, *plan.agent) if plan.agent else None,
        (read_token_counts(counts) if counts else None) or _usage(attributes, *plan.tokens),
        cost or (_total_cost(attributes) if plan.costs else 0) or None,
    )


def _kind(attributes: Attributes, keys: Keys) -> SpanKind | None:
    for key in keys:
        value = attributes[key]
        if isinstance(value, str) and (kind := _KINDS[key].get(value.strip('" ').lower())):
            return kind
    return None


def _usage(
    attributes: Attributes, inputs: Keys, outputs: Keys, reads: Keys, writes: Keys
) -> Usage | None:
    sent, received = int(first_amount(attributes, inputs)), int(first_amount(attributes, outputs))
    if not sent and not received:
        return None
    read = int(first_amount(attributes, reads)) if reads else 0
    return Usage(sent, received, read, int(first_amount(attributes, writes)) if writes else 0)


def _total_cost(attributes: Attributes) -> float:
    costs = as_dict(decoded(first(attributes, *_COSTS)))
    total = first_amount(costs, ("total", "total_cost"))
    return total or sum(first_amount(costs, (part,)) for part in costs)


def resolved(attributes: Mapping[str, Any], resolve: Resolve) -> Attributes:
    """A copy with the large values in place of their markers."""
    return {
        key: resolve(value) if isinstance(value, dict) else value
        for key, value in attributes.items()
    }


@lru_cache(maxsize=_PLANS)
def _readers(keys: Keys, has_events: bool) -> tuple[Convention, ...]:
    return tuple(
        each
        for each in CONVENTIONS
        if (has_events and each.reads_events) or any(key.startswith(each.content) for key in keys)
    )


def read_exchange(
    kind: SpanKind, attributes: Attributes, events: Sequence[SpanEvent], resolve: Resolve
) -> Exchange:
    return Exchange(*exchange_parts(kind, resolved(attributes, resolve), events, resolve))


def exchange_parts(
    kind: SpanKind,
    attributes: Attributes,
    events: Sequence[SpanEvent],
    resolve: Resolve,
    *,
    derive_messages: bool = True,
) -> tuple[Any, Any, list[Message], list[Message]]:
    """`attributes` have their large values in place. Messages may be derived from the values."""
    if events:
        events = [replace(each, attributes=resolved(each.attributes, resolve)) for each in events]
    span = Recorded(kind, attributes, events)
    given = returned = None
    asked: list[Message] = []
    answered: list[Message] = []
    for convention in _readers(tuple(attributes), bool(events)):
        answer = convention.exchange(span)
        given = answer.input if given is None else given
        returned = answer.output if returned is None else returned
        asked, answered = asked or answer.input_messages, answered or answer.output_messages
    if kind == "llm" and derive_messages:
        asked, answered = asked or request_messages(given), answered or reply_messages(returned)
    return given, returned, asked, answered
