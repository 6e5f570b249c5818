"""A history with a span event for each message, as the older GenAI conventions and Strands have it.

As one list, it shares its pieces with the call before. Its events' times, which would never repeat,
are given up. This is a stored format.
"""

from collections.abc import Iterable, Iterator
from typing import Any

from workbench.journal.records import Attributes, SpanEvent
from workbench.values.lenient import as_dict, as_list

ROLES = {f"gen_ai.{role}.message": role for role in ("system", "user", "assistant", "tool")}
GATHERED = "workbench.message_events"
MOST_APART = 4
"""So many stay events."""
_NAME = "event.name"


def gathered(events: Iterable[SpanEvent]) -> list[Attributes]:
    return [{**event.attributes, _NAME: event.name} for event in events]


def scattered(items: Any, time: int) -> Iterator[SpanEvent]:
    for item in map(as_dict, as_list(items)):
        name = item.get(_NAME) or f"gen_ai.{item.get('role')}.message"
        yield SpanEvent(str(name), time, {k: v for k, v in item.items() if k != _NAME})
