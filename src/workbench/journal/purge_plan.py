"""Works out from the runs what a purge takes, and what belongs to others and has to stay."""

import json
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import msgspec

from workbench.journal.batch import decode_records
from workbench.journal.escaped_forms import EscapedForms, escaped_forms_of
from workbench.journal.reader import Reader
from workbench.journal.records import (
    MemoryItem,
    MemoryRecalled,
    MemoryStored,
    Record,
    SpanStarted,
    StartingState,
)
from workbench.journal.stores.base import Store
from workbench.values.markers import marker_kind

_PAGE = msgspec.json.Decoder(list[MemoryItem])
_SHORTEST_VALUE = 3
_FEWEST_DIGITS = 6
# Conversations are made of these, so they tell nothing about an entry.
_COMMONPLACE = frozenset(
    {"user", "assistant", "system", "tool", "function", "text", "true", "false", "null"}
)


class Occurrence(NamedTuple):
    """An entry, as the memory or a record has it."""

    id: str
    scope: str | None
    """None for a hit of a recall over all scopes."""
    content: str
    fields: tuple[dict[str, Any] | None, ...] = ()
    """Its metadata and structured content."""
    time: float = float("inf")
    run: str | None = None
    """The run that stored or recalled it."""
    span: str | None = None


@dataclass
class PurgePlan:
    entries: dict[str, str | None] = field(default_factory=dict)
    """The scope of each purged id."""
    versions: set[tuple[str, str]] = field(default_factory=set)
    """Each id and content that they had."""
    texts: set[str] = field(default_factory=set)
    values: set[str] = field(default_factory=set)
    """Of their metadata and structured content, unless another entry has the same."""
    mappings: dict[str, dict[str, Any]] = field(default_factory=dict)
    """Those two fields as wholes, likewise."""
    foreign: set[tuple[str, str]] = field(default_factory=set)
    """Id and content of other scopes' entries that have a purged id or hold a purged text."""
    quoting: set[str] = field(default_factory=set)
    """The ids of those that hold a text."""
    near: set[int | str] = field(default_factory=set)
    """The hashes of the batches and blobs of the runs that stored or recalled a purged entry."""
    spared: set[str] = field(default_factory=set)
    """The spans of traces in which a purged text can only be the equal one of another scope."""

    def takes(self, entry_id: str, scope: str | None, content: str) -> bool:
        if entry_id not in self.entries:
            return False
        if scope is not None and self.entries[entry_id] is not None:
            return scope == self.entries[entry_id]
        return (entry_id, content) in self.versions or (entry_id, content) not in self.foreign

    def is_foreign(self, entry_id: str, scope: str | None, content: str) -> bool:
        if scope is None:
            return (entry_id, content) in self.foreign
        return scope not in self.entries.values()

    def take(self, wanted: list[Occurrence]) -> None:
        """An id that several scopes have used stands for the entry that had it last."""
        for each in sorted(wanted, key=lambda each: (each.scope is not None, each.time)):
            self.entries[each.id] = each.scope
        others = {(s.id, s.content) for s in wanted if s.scope not in (None, self.entries[s.id])}
        self.foreign |= others
        for each in wanted:
            if self.takes(each.id, each.scope, each.content):
                self.versions.add((each.id, each.content))
                self.texts.add(each.content)
                for mapping in filter(None, each.fields):
                    self.values.update(_values(mapping))
                    self.mappings[_key(mapping)] = mapping

    def survey(self, store: Store) -> None:
        """Call it for each store, after `take`."""
        texts, scopes = escaped_forms_of(self.texts), set(self.entries.values())
        stripped = {text.strip() for text in self.texts}
        runs: set[str | None] = set()
        own: set[str | None] = set()
        twins: dict[str, set[str | None]] = {}
        for each in occurrences(store):
            if self.takes(each.id, each.scope, each.content):
                runs.add(each.run)
                own.add(each.span)
                continue
            for mapping in filter(None, each.fields) if self.mappings or self.values else ():
                self.values.difference_update(_values(mapping))
                self.mappings.pop(_key(mapping), None)
            if each.scope is None or each.scope in scopes:
                continue
            if quotes := _holds(each.content, texts):
                self.quoting.add(each.id)
            if quotes or each.id in self.entries:
                self.foreign.add((each.id, each.content))
            if each.run and each.content.strip() in stripped:
                twins.setdefault(each.run, set()).add(each.span)
        if self.values or self.mappings:
            footprint = store.footprint()
            for run in filter(None, runs):
                self.near.update(footprint.needed_by(run), map(hash, store.segments(run, -1, None)))
        for run, spans in twins.items():
            for trace in _traces(store, run):
                if trace & spans and not trace & own:
                    self.spared |= trace


def occurrences(store: Store) -> Iterator[Occurrence]:
    """Of every entry in every run, also as it was before an edit, and after redaction."""
    pages: dict[str, int] = {}
    reader = Reader(store)
    for run in store.runs():
        for start in reader.read(run.id, until=0):
            for page in start.memory if isinstance(start, StartingState) else ():
                for digest in (page.hash, page.shown):
                    pages[digest] = max(start.time, pages.get(digest, 0))
        for record in _records(store, run.id, b'"memory'):
            where = record.time, run.id, record.span
            match record:
                case MemoryStored():
                    for item in filter(None, (record.entry, record.redacted)):
                        yield Occurrence(item.id, item.scope, item.content, _fields(item), *where)
                case MemoryRecalled():
                    for hit in record.hits:
                        yield Occurrence(hit.id, scope_of(record), hit.content, (), *where)
                    for hit in record.near_misses:
                        yield Occurrence(hit.id, scope_of(record), hit.content, (), record.time)
    for digest, time in pages.items():
        for item in _PAGE.decode(store.blob(digest) or b"[]"):
            yield Occurrence(item.id, item.scope, item.content, _fields(item), time)


def scope_of(recall: MemoryRecalled) -> str | None:
    scope = recall.filters.get("scope")
    return scope if isinstance(scope, str) else None


def _records(store: Store, run_id: str, probe: bytes) -> Iterator[Record]:
    for data in store.segments(run_id, -1, None):
        if probe in data:
            yield from decode_records(data)


def _traces(store: Store, run_id: str) -> Collection[set[str]]:
    spans: dict[str, set[str]] = {}
    for record in _records(store, run_id, b'"span.start"'):
        if isinstance(record, SpanStarted) and record.span:
            spans.setdefault(record.trace, set()).add(record.span)
    return spans.values()


def _fields(item: MemoryItem) -> tuple[dict[str, Any] | None, ...]:
    return item.metadata, item.structured_content


def _holds(content: str, texts: list[EscapedForms]) -> bool:
    data = content.encode()
    return any(text.may_be_in(data) and text.erase(content) != content for text in texts)


def _key(mapping: dict[str, Any]) -> str:
    return json.dumps(mapping, sort_keys=True)


def _values(value: object) -> Iterator[str]:
    """Those that are telling enough to be looked for, as text."""
    match value:
        case str() if len(text := value.strip()) >= _SHORTEST_VALUE:
            if text.lower() not in _COMMONPLACE:
                yield text
        case int() | float() if sum(map(str.isdigit, repr(value))) >= _FEWEST_DIGITS:
            yield repr(value)
        case list() | dict() if not marker_kind(value):
            for item in value.values() if isinstance(value, dict) else value:
                yield from _values(item)
