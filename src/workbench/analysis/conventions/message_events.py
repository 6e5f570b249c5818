"""A history with a span event for each message, as the older GenAI conventions and Strands have it.

As one list, it shares its pieces with the call before. Its events' times, which would never repeat,
are given up. This is a stored format.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile
from typing import Any

from workbench.journal.records import Attributes, SpanEvent
from workbench.values.lenient import as_dict, as_list

ROLES = {f"gen_ai.{role}.message": role for role in ("system", "user", "assistant", "tool")}
CHOICE = "gen_ai.choice"
GATHERED = "workbench.message_events"
MOST_APART = 4
"""So many stay events."""
_NAME = "event.name"


def prompt_in(events: Iterable[SpanEvent]) -> list[SpanEvent]:
    """The messages before the first answer. Later ones have their place among the answers."""
    before = takewhile(lambda event: event.name != CHOICE, events)
    return [event for event in before if event.name in ROLES]


def gathered(events: Iterable[SpanEvent]) -> list[Attributes]:
    return [{**event.attributes, _NAME: event.name} for event in events]


def scattered(items: Any, time: int) -> Iterator[SpanEvent]:
    for item in map(as_dict, as_list(items)):
        if name := item.get(_NAME) or ("role" in item and f"gen_ai.{item['role']}.message"):
            yield SpanEvent(str(name), time, {k: v for k, v in item.items() if k != _NAME})


def with_prompt(events: Sequence[SpanEvent], rest: Iterable[SpanEvent]) -> list[SpanEvent]:
    """What was gathered follows the part of the prompt that was recorded before it."""
    first = prompt_in(events)
    at = max((at for at, event in enumerate(events, 1) if first and event is first[-1]), default=0)
    return [*events[:at], *rest, *events[at:]]
