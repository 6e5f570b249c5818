"""How two calls' canonical arguments differ, in words."""

import json
import re
from collections.abc import Iterator
from itertools import islice, zip_longest
from typing import Any

from msgspec.json import encode

_ABSENT = object()
_WORD = re.compile(r"\w+")
_SHOWN = 5
_WIDTH = 120
_LEAD = 40
_COUNTED = 200


def _changes(old: Any, new: Any, path: str) -> Iterator[tuple[str, Any, Any]]:
    # As JSON, in which 1 is not True. It also spares a walk through a long, unchanged history.
    if _ABSENT is not old and _ABSENT is not new and encode(old) == encode(new):
        return
    if isinstance(old, dict) and isinstance(new, dict):
        for key in {**old, **new}:
            yield from _changes(old.get(key, _ABSENT), new.get(key, _ABSENT), f"{path}.{key}")
    elif isinstance(old, list) and isinstance(new, list):
        for index, (before, after) in enumerate(zip_longest(old, new, fillvalue=_ABSENT)):
            yield from _changes(before, after, f"{path}[{index}]")
    else:
        yield path.removeprefix(".") or "arguments", old, new


def distance(old: Any, new: Any) -> float:
    """About the number of values that differ. Texts that share words count for less."""
    total = 0.0
    for _, before, after in islice(_changes(old, new, ""), _COUNTED):
        if isinstance(before, str) and isinstance(after, str):
            ours, theirs = (set(_WORD.findall(text)) for text in (before, after))
            total += 1 - len(ours & theirs) / max(len(ours | theirs), 1) / 2
        else:
            total += 1 if type(before) is type(after) else 2
    return total


def describe(old: Any, new: Any) -> str:
    changes = list(islice(_changes(old, new, ""), _SHOWN + 1))
    lines = []
    for path, before, after in changes[:_SHOWN]:
        texts = [
            "(nothing)" if value is _ABSENT else json.dumps(value, ensure_ascii=False)
            for value in (before, after)
        ]
        start = max(_shared_start(*texts) - _LEAD, 0) if max(map(len, texts)) > _WIDTH else 0
        recorded, now = (_excerpt(text, start) for text in texts)
        lines += [f"  {path}", f"    recorded: {recorded}", f"    now:      {now}"]
    if len(changes) > _SHOWN:
        lines.append("  … and more")
    return "\n".join(lines)


def _shared_start(one: str, other: str) -> int:
    pairs = enumerate(zip(one, other, strict=False))
    return next((index for index, (a, b) in pairs if a != b), min(len(one), len(other)))


def _excerpt(text: str, start: int) -> str:
    end = start + _WIDTH
    return f"{'…' if start else ''}{text[start:end]}{'…' if len(text) > end else ''}"
