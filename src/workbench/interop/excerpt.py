"""The part of a run that may leave its store. Every export is written from one."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property

from msgspec.structs import replace

from workbench.db.errors import RunNotFoundError, StoreError
from workbench.interop.screening import Screen
from workbench.journal.annotation_store import AnnotationStore
from workbench.journal.annotations import Annotation, redacted, redactor_of
from workbench.journal.reader import Reader
from workbench.journal.records import (
    ArtifactDeleted,
    ArtifactRead,
    ArtifactWritten,
    MemoryForgotten,
    MemoryRecalled,
    MemoryStored,
    Record,
    Revision,
    SpanUpdated,
    StartingState,
    StateChange,
)
from workbench.values.redaction import REDACTED, Redactor

Progress = Callable[[int, int], None]
"""Told how many records are done, and of how many."""

_Subject = tuple[str, str]
_PROGRESS_RECORDS = 1000


class Excerpt:
    """A run up to its newest record, redacted by `redactor` or else by its reader's rules.

    It holds only the memories and the artifact versions that the run saw or made, unless
    `everything`.
    """

    def __init__(
        self,
        reader: Reader,
        run_id: str,
        *,
        everything: bool = False,
        redactor: Redactor | None = None,
        progress: Progress | None = None,
    ) -> None:
        info = reader.info(run_id)
        if info is None:
            raise RunNotFoundError(f"The run {run_id} is not in the store.")
        self.reader = reader
        self.redactor = redactor = redactor or redactor_of(reader)
        self.info = replace(info, name=redactor.text(info.name), origin=redactor.text(info.origin))
        self.everything = everything
        self._progress = progress
        self._secret_names: dict[str, list[str]] = defaultdict(list)

    @cached_property
    def content(self) -> Screen:
        """Has what the records given out so far name, unless it was purged from the store."""
        return Screen(self.reader, self.redactor, self._stored())

    def records(self) -> Iterator[Record]:
        """Each under its own number. One that is left out is an update of no span."""
        last_seq = self.info.last_seq
        for record in self._stored():
            shared = self._renamed(self._shared(record))
            yield self.content.record(shared, lambda item: self._holds(("memory", item.id)))
            if self._progress and (record.seq % _PROGRESS_RECORDS == 0 or record.seq == last_seq):
                self._progress(record.seq, last_seq)

    def annotations(self) -> list[Annotation]:
        stored = AnnotationStore(self.reader).of(self.info.id)
        return [redacted(each, self.redactor) for each in stored]

    def _stored(self) -> Iterator[Record]:
        info = self.info
        # A process may have died, or still be busy, before its starting state was stored.
        yield next(self.reader.read(info.id, until=0), StartingState(time=info.started_at))
        count = 0
        for record in self.reader.read(info.id, after=0, until=info.last_seq):
            if record.seq != count + 1:
                break
            count += 1
            yield record
        if count < info.last_seq:
            raise StoreError(f"The store lacks record {count + 1:,} of the run {info.name!r}.")

    @cached_property
    def _touched(self) -> set[_Subject]:
        return {
            subject
            for record in self._stored()
            if not (isinstance(record, StateChange) and record.external)
            for subject in _subjects(record)
        }

    @cached_property
    def _seen(self) -> set[Revision]:
        histories: dict[str, dict[int, Revision]] = defaultdict(dict)
        seen: set[Revision] = set()
        for record in self._stored():
            match record:
                case StartingState():
                    for each in record.artifacts:
                        histories[each.name][each.version] = each
                case ArtifactWritten(revision=new):
                    history = histories[new.name]
                    history[new.version] = new
                    if not record.external:
                        seen |= {new, history.get(record.reverted_to or 0, new)}
                case ArtifactDeleted():
                    histories.pop(record.name, None)
                case ArtifactRead():
                    # A read is recorded under the redacted name.
                    names = [record.name] if record.name in histories else histories
                    for name in (n for n in names if record.name in (n, self.redactor.text(n))):
                        last = record.version or max(histories[name])
                        numbers = range(1 if record.history else last, last + 1)
                        seen.update(filter(None, map(histories[name].get, numbers)))
        return seen

    def _holds(self, subject: _Subject) -> bool:
        if self.everything or subject in self._touched:
            return True
        kind, name = subject
        return kind == "artifact" and (kind, self.redactor.text(name)) in self._touched

    def _shows(self, revision: Revision) -> bool:
        return self.everything or revision in self._seen

    def _shared(self, record: Record) -> Record:
        if isinstance(record, StartingState):
            held = [each for each in record.artifacts if self._holds(("artifact", each.name))]
            withheld = {n: v for n, v in record.withheld.items() if self._holds(("artifact", n))}
            withheld |= {each.name: each.version for each in held if not self._shows(each)}
            return replace(record, artifacts=list(filter(self._shows, held)), withheld=withheld)
        if isinstance(record, StateChange) and record.external:
            unseen = isinstance(record, ArtifactWritten) and not self._shows(record.revision)
            if unseen or not all(map(self._holds, _subjects(record))):
                return SpanUpdated(seq=record.seq, time=record.time)
        if isinstance(record, MemoryRecalled) and record.near_misses:
            # They quote entries that the run never got.
            misses = [miss for miss in record.near_misses if self._holds(("memory", miss.id))]
            return replace(record, near_misses=misses)
        return record

    def _renamed(self, record: Record) -> Record:
        match record:
            case StartingState():
                artifacts = [replace(each, name=self._name(each.name)) for each in record.artifacts]
                withheld = {self._name(name): last for name, last in record.withheld.items()}
                return replace(record, artifacts=artifacts, withheld=withheld)
            case ArtifactWritten(revision=revision):
                return replace(record, revision=replace(revision, name=self._name(revision.name)))
            case ArtifactDeleted():
                return replace(record, name=self._name(record.name))
        return record

    def _name(self, name: str) -> str:
        """Two artifacts whose names differ only in a secret stay two."""
        if (shown := self.redactor.text(name)) == name:
            return name
        alike = self._secret_names[shown]
        if name not in alike:
            alike.append(name)
        place = alike.index(name)
        return shown.replace(REDACTED, f"{REDACTED}-{place + 1}", 1) if place else shown


def _subjects(record: Record) -> list[_Subject]:
    match record:
        case MemoryStored():
            return [("memory", record.entry.id)]
        case MemoryForgotten():
            return [("memory", record.entry_id)]
        case MemoryRecalled():
            return [("memory", hit.id) for hit in record.hits]
        case ArtifactWritten():
            return [("artifact", record.revision.name)]
        case ArtifactDeleted() | ArtifactRead():
            return [("artifact", record.name)]
    return []
