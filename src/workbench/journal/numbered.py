"""Attributes such as `llm.input_messages.7.message.content`, kept together as one large value.

OpenInference and OpenLLMetry give each field of each message an attribute. As one list, under
`llm.input_messages[0:8]`, a history shares its pieces with the call before. This is a stored
format.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import Any

from workbench.journal.records import Attributes

PREFIXES = ("llm.input_messages.", "llm.tools.", "gen_ai.prompt.", "llm.request.functions.")

_FAMILY = "|".join(re.escape(prefix[:-1]) for prefix in PREFIXES)
_NUMBERED = re.compile(rf"({_FAMILY})\.(0|[1-9][0-9]{{0,8}})\.(.+)", re.DOTALL)
_GATHERED = re.compile(rf"({_FAMILY})(?:#\w+)?\[([0-9]{{1,9}}):([0-9]{{1,10}})\]")


def gathered(attributes: Attributes, larger_than: int, part: str = "") -> Attributes:
    """`part` keeps the lists of a span's records apart, since none is to replace another."""
    families: dict[str, list[tuple[str, int, str]]] = defaultdict(list)
    for key, value in attributes.items():
        # A marker has to stay where those who follow it look.
        is_wanted = key.startswith(PREFIXES) and not isinstance(value, dict)
        if is_wanted and (found := _NUMBERED.fullmatch(key)):
            families[found[1]].append((key, int(found[2]), found[3]))
    lists: dict[str, tuple[str, list[Attributes]]] = {}
    for family, fields in families.items():
        numbers = [number for _, number, _ in fields]
        first, stop = min(numbers), max(numbers) + 1
        size = sum(len(field) + len(str(attributes[key])) for key, _, field in fields)
        if size > larger_than and stop - first <= 2 * len(fields):
            items: list[Attributes] = [{} for _ in range(first, stop)]
            entry = f"{family}{part and '#'}{part}[{first}:{stop}]", items
            for key, number, field in fields:
                items[number - first][field] = attributes[key]
                lists[key] = entry
    return dict(lists.get(pair[0], pair) for pair in attributes.items()) if lists else attributes


def is_gathered(key: str) -> bool:
    return _GATHERED.fullmatch(key) is not None


def spread(attributes: Mapping[str, Any], resolve: Callable[[Any], Any]) -> Mapping[str, Any]:
    """As they were given. A list stays if `resolve` doesn't give it."""
    if not any(map(_GATHERED.fullmatch, attributes)):
        return attributes
    given: Attributes = {}
    for key, value in attributes.items():
        if (found := _GATHERED.fullmatch(key)) and _fits(
            items := resolve(value), found, attributes
        ):
            for number, item in enumerate(items, int(found[2])):
                given |= {f"{found[1]}.{number}.{field}": each for field, each in item.items()}
        else:
            given[key] = value
    return given


def _fits(items: Any, key: re.Match[str], attributes: Mapping[str, Any]) -> bool:
    if not (isinstance(items, list) and all(isinstance(item, dict) for item in items)):
        return False
    # One that was read abridged has other numbers, which must not mix with the true ones.
    is_whole = len(items) == int(key[3]) - int(key[2])
    return is_whole or sum(other.startswith(key[1]) for other in attributes) == 1
