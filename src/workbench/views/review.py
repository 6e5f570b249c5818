"""What helps a person to judge a run: its findings, and its scores and notes."""

import math
import time
from contextlib import suppress

from workbench.analysis.findings.finding import findings_of
from workbench.db.errors import StoreError
from workbench.journal.annotation_store import AnnotationStore
from workbench.journal.annotations import (
    Annotation,
    AnnotationError,
    ScoreValue,
    new_note,
    new_score,
)
from workbench.journal.reader import Reader
from workbench.views.protocol.replies import (
    AnnotationRow,
    Annotations,
    Answer,
    Done,
    FindingList,
    FindingRow,
    Refusal,
)
from workbench.views.protocol.requests import (
    AnnotateRequest,
    AnnotationsRequest,
    FindingsRequest,
    RemoveAnnotationRequest,
    ReviewRequest,
)
from workbench.views.rows import RunRows

_SECONDS_BETWEEN_LOOKS = 0.5
_MOST_FINDINGS = 200
_MOST_SPANS = 200
_MOST_ANNOTATIONS = 200


class Review:
    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._store = AnnotationStore(reader)
        self._seen = "", "", -math.inf
        """A run, the revision of its annotations, and when that was read."""

    def revision(self, run_id: str) -> str:
        seen_run, revision, seen_at = self._seen
        if seen_run != run_id or time.monotonic() - seen_at >= _SECONDS_BETWEEN_LOOKS:
            try:
                revision = self._store.revision(run_id)
            except StoreError:
                # The run is still shown. The front end then asks for them, and is told why not.
                revision = "unreadable"
            self._seen = run_id, revision, time.monotonic()
        return revision

    def answer(self, run: RunRows, ask: ReviewRequest) -> Answer:
        if ask.run != run.run_id:
            return Refusal("Another run is shown by now.")
        match ask:
            case FindingsRequest():
                return self._findings(run)
            case AnnotationsRequest(span=span):
                own = [each for each in self._store.of(run.run_id) if each.span == span]
                return Annotations(list(map(_row, own[-_MOST_ANNOTATIONS:])), len(own))
            case AnnotateRequest():
                self._store.add(run.run_id, _annotation(run, ask))
            case RemoveAnnotationRequest(id=annotation_id):
                self._store.remove(run.run_id, annotation_id)
        self._seen = "", "", -math.inf
        return Done()

    def _findings(self, run: RunRows) -> FindingList:
        found = findings_of(run.state, run.conversation.transcript, self._reader.resolve)
        rows = [
            FindingRow(
                each.kind,
                each.title,
                each.detail,
                each.span_id,
                list(each.span_ids[:_MOST_SPANS]),
                each.recovered,
                each.duration_ms,
            )
            for each in found[:_MOST_FINDINGS]
        ]
        return FindingList(rows, len(found))


def _annotation(run: RunRows, ask: AnnotateRequest) -> Annotation:
    if ask.span is not None and ask.span not in run.state.spans.by_id:
        raise AnnotationError("That span is not part of the run shown.")
    if ask.name is None:
        return new_note(ask.text, ask.span, "human")
    return new_score(ask.name, _typed(ask.value), ask.span, ask.text.strip(), "human")


def _typed(text: str) -> ScoreValue:
    """What a person types is a number, or true or false, if it reads as one."""
    if (word := text.strip().lower()) in ("true", "false"):
        return word == "true"
    with suppress(ValueError):
        if math.isfinite(number := float(word)):
            return int(number) if number.is_integer() else number
    return text


def _row(each: Annotation) -> AnnotationRow:
    return AnnotationRow(each.id, each.time / 1e6, each.source, each.name, each.value, each.text)
