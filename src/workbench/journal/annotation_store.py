"""Keeps scores and notes in the store that has their run."""

from collections.abc import Callable, Mapping

import msgspec

from workbench.db.errors import StoreError
from workbench.journal.annotations import Annotation, redacted, redactor_of
from workbench.journal.reader import Reader
from workbench.journal.stores.annotation_table import StoredAnnotation

_decode = msgspec.json.Decoder(Annotation).decode
_encode = msgspec.json.encode


class AnnotationStore:
    """Safe from any thread or process. A write is durable when it returns."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._rows = reader.store.annotations

    def add(self, run_id: str, *annotations: Annotation) -> None:
        """Redacts them. A score replaces one of the same name, span and source."""
        if annotations:
            # Or a kill could leave them without the run or span that they are found by.
            self._reader.secure(run_id)
            redactor = redactor_of(self._reader)
            self._rows.insert([_row(run_id, redacted(each, redactor)) for each in annotations])

    def add_to_each(self, by_run: Mapping[str, list[Annotation]]) -> None:
        """`add`, for many finished runs in one write."""
        redactor = redactor_of(self._reader)
        rows = [_row(run, redacted(each, redactor)) for run, own in by_run.items() for each in own]
        if rows:
            for run in by_run:
                self._reader.secure(run)
            self._rows.insert(rows)

    def merge(self, run_id: str, annotations: list[Annotation]) -> int:
        """Add, exactly as they are, those that are new here or newer. Returns how many."""
        known = {_slot(each): each.time for each in self.of(run_id)}
        rows = [_row(run_id, a) for a in annotations if a.time > known.get(_slot(a), -1)]
        if rows:
            self._rows.insert(rows)
        return len(rows)

    def of(self, run_id: str) -> list[Annotation]:
        """Oldest first."""
        try:
            return list(map(_decode, self._rows.data(run_id)))
        except msgspec.DecodeError as error:
            raise StoreError(f"The store holds a damaged score or note: {error}") from error

    def revision(self, run_id: str) -> str:
        """Changes whenever the run's annotations do. Empty if it has none."""
        return self._rows.revision(run_id)

    def remove(self, run_id: str, annotation_id: str) -> bool:
        return self._rows.remove(run_id, annotation_id)

    def forget(self, run_id: str) -> None:
        """For a run that has been deleted."""
        if self.revision(run_id):
            self._rows.remove(run_id, None)

    def rewrite(self, text: Callable[[str], str]) -> None:
        """Passes each label, comment and note through `text`, and keeps no copy of the old."""

        def change(run_id: str, data: bytes) -> StoredAnnotation | None:
            old = _decode(data)
            value = text(old.value) if isinstance(old.value, str) else old.value
            new = msgspec.structs.replace(old, value=value, text=text(old.text))
            return None if new == old else _row(run_id, new)

        self._rows.rewrite(change)


def _slot(annotation: Annotation) -> bytes:
    score = annotation.span, annotation.name, annotation.source
    return _encode(score if annotation.name else annotation.id)


def _row(run_id: str, annotation: Annotation) -> StoredAnnotation:
    return StoredAnnotation(run_id, annotation.id, _slot(annotation), _encode(annotation))
