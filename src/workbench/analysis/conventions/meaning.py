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
from workbench.analysis.conventions.message_events import GATHERED
from workbench.analysis.conventions.mlflow import MLFLOW
from workbench.analysis.conventions.native import NATIVE, UNDATED, UNTIMED
from workbench.analysis.conventions.openinference import OPENINFERENCE
from workbench.analysis.conventions.openllmetry import OPENLLMETRY
from workbench.analysis.conventions.token_counts import read_token_counts, usage_of
from workbench.analysis.conventions.vercel import OPERATION as VERCEL_OPERATION
from workbench.analysis.conventions.vercel import VERCEL
from workbench.calls.messages import Message
from workbench.calls.usage import REPEATED, UNKNOWN, USAGE_ATTRIBUTE, Usage, read_usage
from workbench.journal.numbered import spread
from workbench.journal.records import Attributes, SpanEvent, SpanKind
from workbench.values.lenient import (
    as_dict,
    decoded,
    first,
    first_amount,
    first_text,
    unquoted,
)

CONVENTIONS = (NATIVE, OPENINFERENCE, GENAI, OPENLLMETRY, GOOGLE_ADK, LANGFUSE, MLFLOW, VERCEL)

Resolve = Callable[[Any], Any]
"""Gives the value that a blob marker stands for, as `Reader.resolve` does."""


def _joined(keys: Iterable[Keys]) -> Keys:
    return tuple(chain.from_iterable(keys))


_KINDS = {key: kinds for each in CONVENTIONS for key, kinds in each.kinds.items()}
_KIND_HINTS = {key: kind for each in CONVENTIONS for key, kind in each.kind_hints.items()}
_MODEL = _joined(each.model for each in CONVENTIONS)
_PROVIDER = _joined(each.provider for each in CONVENTIONS)
_AGENT = _joined(each.agent for each in CONVENTIONS)
_AMOUNTS = {
    unit: _joined(each.amounts.get(unit, ()) for each in CONVENTIONS)
    for convention in CONVENTIONS
    for unit in convention.amounts
}
_TIER = _joined(each.service_tier for each in CONVENTIONS)
_COST = _joined(each.cost_usd for each in CONVENTIONS)
_TOKEN_COUNTS = _joined(each.token_counts for each in CONVENTIONS)
_COSTS = _joined(each.costs for each in CONVENTIONS)

HOST = "server.address"
_STATUS = "http.response.status_code"
FACT_KEYS = frozenset[str]().union(
    _KINDS,
    _KIND_HINTS,
    _MODEL,
    _PROVIDER,
    _AGENT,
    *_AMOUNTS.values(),
    _TIER,
    (HOST, _STATUS, USAGE_ATTRIBUTE, UNTIMED, UNDATED),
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
    amounts: dict[str, Keys]
    tier: Keys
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
        {unit: found for unit, keys in _AMOUNTS.items() if (found := among(keys))},
        among(_TIER),
        among(_COST),
        among(_COSTS),
    )


def read_facts(attributes: Attributes) -> Facts:
    if not (present := FACT_KEYS.intersection(attributes)):
        return NO_FACTS
    plan = _plan(present)
    kind = (_kind(attributes, plan.kinds) if plan.kinds else None) or plan.hinted_kind
    cost = first_amount(attributes, plan.cost) if plan.cost else 0
    own = attributes.get(USAGE_ATTRIBUTE)
    repeats = own == REPEATED or (kind != "llm" and VERCEL_OPERATION in present)
    usage = None if repeats else _usage(attributes, plan)
    cost = 0 if usage and usage.parts else cost
    return Facts(
        kind,
        unquoted(first_text(attributes, *plan.model)) if plan.model else None,
        unquoted(first_text(attributes, *plan.provider)) if plan.provider else None,
        first_text(attributes, *plan.agent) if plan.agent else None,
        usage,
        None if repeats else cost or (_total_cost(attributes) if plan.costs else 0) or None,
        first_text(attributes, HOST) if usage else None,
        usage is None and own == UNKNOWN,
        bool(usage and own and attributes.get(_STATUS) == 200),
        attributes.get(UNTIMED) is True,
        attributes.get(UNDATED) is True,
    )


def _kind(attributes: Attributes, keys: Keys) -> SpanKind | None:
    for key in keys:
        value = attributes[key]
        if isinstance(value, str) and (kind := _KINDS[key].get(value.strip('" ').lower())):
            return kind
    return None


def _usage(attributes: Attributes, plan: _Plan) -> Usage | None:
    if (own := attributes.get(USAGE_ATTRIBUTE)) and (usage := read_usage(own)):
        return usage
    if plan.token_counts and (usage := read_token_counts(first(attributes, *plan.token_counts))):
        return usage
    if not plan.amounts:
        return None
    tier = first_text(attributes, *plan.tier) if plan.tier else None
    amounts = {unit: first_amount(attributes, keys) for unit, keys in plan.amounts.items()}
    return usage_of(amounts, {"service_tier": tier} if tier else {})


def _total_cost(attributes: Attributes) -> float:
    costs = as_dict(decoded(first(attributes, *_COSTS)))
    total = first_amount(costs, ("total", "total_cost"))
    return total or sum(first_amount(costs, (part,)) for part in costs)


def resolved(attributes: Mapping[str, Any], resolve: Resolve) -> Attributes:
    """A copy with the large values in place of their markers."""
    return {
        key: resolve(value) if isinstance(value, dict) else value
        for key, value in spread(attributes, resolve).items()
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
    if kind == "llm" and GATHERED in attributes:
        whole = resolved({k: v for k, v in attributes.items() if k != GATHERED}, resolve)
        if not _sent_messages(whole):  # Reading a history twice is slow.
            whole[GATHERED] = resolve(attributes[GATHERED])
    else:
        whole = resolved(attributes, resolve)
    return Exchange(*exchange_parts(kind, whole, events, resolve))


def has_request(attributes: Attributes) -> bool:
    """Whether its `input` is what went to the model's server."""
    return HOST in attributes and "input" in attributes


def _sent_messages(attributes: Attributes) -> list[Message]:
    request = as_dict(attributes["input"]) if has_request(attributes) else {}
    return request_messages(request) if "messages" in request else []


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
        # What was sent comes before a framework's account of it, which may leave pictures out.
        asked = _sent_messages(attributes) or asked or request_messages(given)
        answered = answered or reply_messages(returned)
    return given, returned, asked, answered
