"""Looks for a text in many runs, a little at a time."""

import time
from collections import deque
from collections.abc import Generator, Iterable

import msgspec
from msgspec import Struct

from workbench.analysis.search import TextSearch, find_in_run
from workbench.db.errors import StoreError
from workbench.journal.annotation_store import AnnotationStore
from workbench.journal.reader import Reader
from workbench.journal.records import SpanStarted
from workbench.journal.scanning import records_holding
from workbench.views.clipping import shorten

MOST_MATCHES = 200
MOST_SECONDS = 30.0
_RECORDS_PER_STEP = 2_000


class RunMatch(Struct):
    """Where a run first has the text."""

    span: str
    span_name: str
    seq: int
    """A record of that span, by which its page is found in a very large run."""
    excerpt: str


class RunSearch:
    """It pauses after `MOST_MATCHES` or, between two runs, after `MOST_SECONDS`."""

    def __init__(self, reader: Reader, text: str, run_ids: Iterable[str]) -> None:
        self.paused = False
        self.problem: str | None = None
        """Why some run could not be searched."""
        self._reader, self._text = reader, text
        self._waiting = deque(run_ids)
        self._steps: Generator[None, None, RunMatch | None] | None = None
        self._matches = 0
        self._pause_at = time.monotonic() + MOST_SECONDS

    @property
    def ended(self) -> bool:
        return self.paused or not self._waiting

    def advance(self, seconds: float) -> dict[str, RunMatch | None]:
        """Works for about that long. Gives the runs that it has finished."""
        results: dict[str, RunMatch | None] = {}
        until = time.monotonic() + seconds
        while not self.ended:
            self._steps = self._steps or self._search(self._waiting[0])
            try:
                next(self._steps)
            except StopIteration as end:
                results[self._finish(end.value)] = end.value
            except StoreError as error:
                self.problem = f"Not every run could be searched. {error}"
                results[self._finish(None)] = None
            if time.monotonic() >= until:
                break
        return results

    def _finish(self, match: RunMatch | None) -> str:
        run_id, self._steps = self._waiting.popleft(), None
        self._matches += match is not None
        is_enough = self._matches >= MOST_MATCHES or time.monotonic() >= self._pause_at
        self.paused = is_enough and bool(self._waiting)
        return run_id

    def _search(self, run_id: str) -> Generator[None, None, RunMatch | None]:
        """Yields between the parts of a long run, where it can be put off or dropped."""
        reader = self._reader
        if (info := reader.info(run_id)) is None:
            return None
        for after in range(0, info.last_seq, _RECORDS_PER_STEP):
            if after:
                yield
            until = min(after + _RECORDS_PER_STEP, info.last_seq)
            for record, excerpt in find_in_run(reader, run_id, self._text, after, until):
                return self._match(run_id, record.span or "", excerpt, record.seq)
        search = TextSearch(reader, self._text).search
        for note in AnnotationStore(reader).of(run_id):
            if note.span and (found := search(note.text)):
                return self._match(run_id, note.span, found)
        return None

    def _match(self, run_id: str, span: str, excerpt: str, seq: int | None = None) -> RunMatch:
        word = msgspec.json.encode(span)
        for record in records_holding(self._reader, run_id, lambda data: word in data, 0, seq):
            if record.span == span and isinstance(record, SpanStarted):
                return RunMatch(span, shorten(record.name, 200), seq or record.seq, excerpt)
        return RunMatch(span, "", seq or 0, excerpt)
