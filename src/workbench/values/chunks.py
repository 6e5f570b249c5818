"""Hiding a part of a text that was streamed, and so is stored in pieces."""

import json
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

_TEXT_FIELDS = frozenset(
    {"args", "arguments", "chunk", "content", "delta", "partial_json", "text", "thinking"}
    | {"reasoning", "reasoning_content", "refusal", "response", "token"}
)
_POSITIONS = ("index", "output_index", "content_index", "summary_index", "contentBlockIndex")

Slot = tuple[Any, Any]
"""A list or dict, and the index or key of a piece in it."""


@dataclass(frozen=True)
class Hider:
    find: Callable[[str], Iterable[tuple[int, int]]]
    stand_in: str

    def in_pieces(self, pieces: list[str]) -> list[str]:
        """What goes is replaced in the piece where it starts, and left out of the others."""
        whole = "".join(pieces)
        spans = [(start, end) for start, end in sorted(self.find(whole)) if start < end]
        if not spans:
            return pieces
        characters = list(whole)
        hidden_until = -1
        for start, end in spans:
            first = max(start, hidden_until)
            characters[first:end] = [""] * max(end - first, 0)
            if start > hidden_until:
                characters[start] = self.stand_in
            hidden_until = max(hidden_until, end)
        left, at = [], 0
        for piece in pieces:
            left.append("".join(characters[at : at + len(piece)]))
            at += len(piece)
        return left

    def in_slots(self, slots: Iterable[tuple[Hashable, Slot]]) -> list[Slot]:
        """Slots with the same label hold one text. Returns those that it changed."""
        texts: dict[Hashable, list[Slot]] = defaultdict(list)
        for label, slot in slots:
            texts[label].append(slot)
        changed = []
        for own in texts.values():
            pieces = [holder[key] for holder, key in own]
            left = self.in_pieces(pieces) if len(pieces) > 1 else pieces
            for (holder, key), before, after in zip(own, pieces, left, strict=True):
                if after != before:
                    holder[key] = after
                    changed.append((holder, key))
        return changed

    def in_items(self, items: list[Any]) -> bool:
        """Changes a stream's items in place: texts, deltas, server-sent events or JSON lines."""
        texts = [index for index, item in enumerate(items) if isinstance(item, str)]
        lines = {index: items[index].split("\n") for index in texts}
        events = {}
        for index, own in lines.items():
            for number, line in enumerate(own):
                if line.startswith(("data:", "{")):
                    with suppress(ValueError, RecursionError):
                        events[index, number] = json.loads(line.removeprefix("data:"))
        if not self.in_slots(text_slots(list(events.values()))):
            if any(lines[index][number].startswith("data:") for index, number in events):
                return False
            return bool(self.in_slots([*((None, (items, i)) for i in texts), *text_slots(items)]))
        for (index, number), event in events.items():
            field = "data: " if lines[index][number].startswith("data:") else ""
            lines[index][number] = field + json.dumps(event, ensure_ascii=False)
        for index, own in lines.items():
            items[index] = "\n".join(own)
        return True


def text_slots(value: Any, label: tuple[Any, ...] = ()) -> Iterator[tuple[Hashable, Slot]]:
    """Pieces of one text have the same label: their field's name, and the indexes around it."""
    if isinstance(value, list):
        for item in value:
            yield from text_slots(item, label)
    elif isinstance(value, dict) and not _repeats_text(value):
        label += tuple(str(value[name]) for name in _POSITIONS if name in value)
        for key, item in value.items():
            if not isinstance(item, str):
                yield from text_slots(item, label)
            elif item and (field := key.removesuffix("_delta")) in _TEXT_FIELDS:
                yield (*label, field), (value, key)


def _repeats_text(event: dict[str, Any]) -> bool:
    kind = str(event.get("event_kind") or event.get("type"))
    return kind == "part_end" or kind.endswith((".done", ".completed"))
