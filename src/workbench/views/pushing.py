"""Chooses the details that travel with the rows, since a busy kernel cannot answer a click."""

from collections.abc import Iterator
from itertools import chain, islice
from typing import Generic, TypeVar

import msgspec

from workbench.views.details import span_detail
from workbench.views.files import artifact_text
from workbench.views.protocol.frames import SpanDetail, Text
from workbench.views.protocol.rows import SpanRow
from workbench.views.rows import Rows, RunRows

DELTA_BYTES = 200_000
KEYFRAME_BYTES = 1_500_000
_DELTA_ITEMS = 60
_KEYFRAME_ITEMS = 400
_TEXT_BYTES = 64_000

Item = TypeVar("Item", SpanDetail, Text)


class Recent(Generic[Item]):
    """What was pushed last, up to a size, each with the `seq` of the run at that time."""

    def __init__(self) -> None:
        self._items: dict[str, tuple[Item, int, int]] = {}
        self._bytes = 0

    def __contains__(self, key: str) -> bool:
        return key in self._items

    def add(self, key: str, item: Item, seq: int) -> int:
        """Returns its size on the wire."""
        size = len(msgspec.json.encode(item))
        self._drop(key)
        self._items[key] = item, seq, size
        self._bytes += size
        while self._bytes > KEYFRAME_BYTES:
            self._drop(next(iter(self._items)))
        return size

    def since(self, seq: int) -> list[Item]:
        return [item for item, added, _ in self._items.values() if added > seq]

    def _drop(self, key: str) -> None:
        if dropped := self._items.pop(key, None):
            self._bytes -= dropped[2]


class Pusher:
    def __init__(self, run: RunRows) -> None:
        self.details = Recent[SpanDetail]()
        self.texts = Recent[Text]()
        self._run = run

    def push(self, fresh: Rows, *, first: bool) -> None:
        """Adds what these rows most need. A flood of rows gets no more than a trickle does."""
        run = self._run
        budget, count = (KEYFRAME_BYTES, _KEYFRAME_ITEMS) if first else (DELTA_BYTES, _DELTA_ITEMS)
        budget_of_texts = budget
        for span_id in dict.fromkeys(row.id for row in islice(_likely(fresh, count), count)):
            if budget > 0:
                budget -= self.details.add(span_id, span_detail(run, span_id), run.state.seq)
        for row in islice(reversed(fresh.versions), count):
            if budget_of_texts > 0 and row.version and row.hash not in self.texts:
                text = artifact_text(run, row.hash, _TEXT_BYTES)
                budget_of_texts -= self.texts.add(row.hash, text, run.state.seq)


def _likely(fresh: Rows, count: int) -> Iterator[SpanRow]:
    """In the order of their odds of a click: open, failed, at the top, at the bottom."""
    rows = fresh.spans.values()
    if len(rows) <= count // 4:
        return reversed(rows)
    urgent = [row for row in rows if row.end is None or row.failed][-count // 2 :]
    top = sorted(rows, key=lambda row: row.seq)
    chosen = {row.id: row for row in chain(urgent, top[: count // 4], top[: -count - 1 : -1])}
    return iter(chosen.values())
