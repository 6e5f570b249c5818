"""A very large run, a page of records at a time. It needs no index, so it opens at once."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator

from msgspec.json import encode

from workbench.analysis.bulk import collector_paused
from workbench.journal import records
from workbench.journal.reader import Reader
from workbench.journal.records import Record, SpanEnded, SpanStarted, SpanUpdated
from workbench.journal.scanning import records_holding
from workbench.journal.stores.base import RunInfo
from workbench.values.secrets.hints import searcher
from workbench.views.loading import known_whole, whole_of
from workbench.views.protocol.frames import Page, Whole
from workbench.views.run_totals import RunTally, cache_key, keep_totals, totals_of

MOST_RECORDS = 250_000
"""A run with no more is held whole."""
PAGE_RECORDS = 10_000
_IDS_PER_PATTERN = 1_000

_LASTING = (
    *(records.MemoryStored, records.MemoryForgotten, records.ArtifactWritten),
    *(records.ArtifactDeleted, records.CellStarted, records.CellEnded, records.RunDerived),
)
"""What they did still holds on later pages."""
_HINTS = [re.escape(f'{kind.__struct_config__.tag}"') for kind in _LASTING] + [r'"ui\.']

_Own = dict[int, Record]
"""A span's records, by their numbers."""


class Pages:
    def __init__(self, reader: Reader, run_id: str) -> None:
        self.wanted: int | None = None
        """A record of the page to turn to."""
        self.first = 0
        self.last: int | None = None
        self._reader, self._run_id = reader, run_id
        self._lasting: list[Record] = []
        self._lasting_until = 0
        self._crossing: dict[str, _Own] = {}
        """The spans that have been looked for beyond a page."""
        self._cache_key = cache_key()
        self._counting = RunTally()
        self._whole: Whole | None = None
        self._counted = -1

    @collector_paused()
    def turn(self, info: RunInfo) -> list[Record] | None:
        """The records to show in place of those shown, if the page is to be another."""
        total, wanted = info.last_seq, self.wanted
        if wanted is None and not self.first:
            wanted = total if info.status == "running" else 1
        elif wanted is None and self.last is None and total - self.first > MOST_RECORDS:
            wanted = total
        if wanted is None:
            return None
        first = (min(max(wanted, 1), total) - 1) // PAGE_RECORDS * PAGE_RECORDS + 1
        last = min(first + PAGE_RECORDS - 1, total)
        own = list(self._reader.read(self._run_id, first - 1, last))
        around = [*self._before(first), *self._beyond(own, first, last, info)]
        self.wanted, self.first, self.last = None, first, last if last < total else None
        by_seq = {record.seq: record for record in (*around, *own)}
        return [by_seq[seq] for seq in sorted(by_seq)]

    def describe(self, info: RunInfo, *, counts: bool) -> Page:
        """With `counts`, it reads on toward the totals of the whole run."""
        if self._counted < 0:
            self._whole = known_whole(self._reader.store, info, self._cache_key)
            self._counted = info.last_seq if self._whole else 0
        if counts and self._counted < info.last_seq:
            reader, tally, state = self._reader, self._counting, self._counting.state
            tally.catch_up(reader, info.id, min(state.seq + 2 * PAGE_RECORDS, info.last_seq))
            self._counted = state.seq
            if state.seq == info.last_seq:
                live = info.status == "running"
                self._whole = whole_of(totals_of(reader, state, tally.labels, live=live))
                keep_totals(reader, info, state, self._cache_key, tally.labels)
        return Page(self.first, self.last, PAGE_RECORDS, info.last_seq, self._counted, self._whole)

    def _before(self, first: int) -> list[Record]:
        if self._lasting_until < first - 1:
            found = self._holding(searcher(*_HINTS), self._lasting_until, first - 1)
            self._lasting += list(filter(_is_lasting, found))
            self._lasting_until = first - 1
        start = self._reader.read(self._run_id, until=0)
        return [*start, *(record for record in self._lasting if record.seq < first)]

    def _beyond(self, page: list[Record], first: int, last: int, info: RunInfo) -> list[Record]:
        """The other records of its spans, and those of their ancestors."""
        spans: defaultdict[str, _Own] = defaultdict(dict)
        for record in page:
            if record.span:
                spans[record.span] |= {record.seq: record} if _is_own(record) else {}
        done: set[str] = set()
        pending = spans.keys() | _parents(spans.values())
        while ids := {each for each in pending - done if not _is_whole(spans[each])}:
            done |= ids
            for each in ids & self._crossing.keys():
                spans[each] = self._crossing[each]
            unknown = ids - self._crossing.keys()
            self._look(unknown, spans, _has_start, _steps(first - 1, 0))
            self._look(unknown, spans, _is_whole, _steps(last, info.last_seq))
            is_final = info.status != "running"
            self._crossing |= {e: spans[e] for e in unknown if is_final or _is_whole(spans[e])}
            pending = _parents(spans[each] for each in ids)
        return [record for each in done for record in spans[each].values()]

    def _look(
        self,
        ids: set[str],
        spans: dict[str, _Own],
        is_enough: Callable[[_Own], bool],
        steps: Iterable[tuple[int, int]],
    ) -> None:
        for after, until in steps:
            if not (ids := {each for each in ids if not is_enough(spans[each])}):
                return
            names = (re.sub(r"\W", ".", encode(each).decode()[1:-1]) for each in ids)
            pattern = f'"span":"({"|".join(names)})"' if len(ids) <= _IDS_PER_PATTERN else ""
            for record in self._holding(searcher.__wrapped__(pattern), after, until):
                if record.span in ids and _is_own(record):
                    spans[record.span][record.seq] = record

    def _holding(self, test: Callable[[bytes], bool], after: int, until: int) -> Iterator[Record]:
        return records_holding(self._reader, self._run_id, test, after, until)


def _steps(start: int, end: int) -> Iterator[tuple[int, int]]:
    """Ever longer ranges, since most spans end near the page."""
    size = PAGE_RECORDS // 10
    while start != end:
        reached = max(start - size, end) if end < start else min(start + size, end)
        yield min(start, reached), max(start, reached)
        start, size = reached, size * 2


def _is_lasting(record: Record) -> bool:
    is_component = isinstance(record, records.EventEmitted) and record.event_type.startswith("ui.")
    return is_component or isinstance(record, _LASTING)


def _is_own(record: Record) -> bool:
    return type(record) in (SpanStarted, SpanUpdated, SpanEnded)


def _has_start(own: _Own) -> bool:
    return SpanStarted in map(type, own.values())


def _is_whole(own: _Own) -> bool:
    return _has_start(own) and SpanEnded in map(type, own.values())


def _parents(spans: Iterable[_Own]) -> set[str]:
    starts = (each for own in spans for each in own.values() if isinstance(each, SpanStarted))
    return {start.parent for start in starts if start.parent}
