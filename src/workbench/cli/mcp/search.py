"""The places in a run that hold a text."""

from collections import defaultdict
from collections.abc import Iterator

from workbench.analysis.search import TextSearch, find_in_run
from workbench.analysis.transcript.lines import lines_of
from workbench.cli.text.open_run import OpenRun
from workbench.cli.text.plain import label, parts_text
from workbench.journal.annotation_store import AnnotationStore
from workbench.journal.reader import Reader
from workbench.journal.records import RunFailed
from workbench.journal.scanning import records_holding

_EXCERPT = 360


def may_hold(reader: Reader, run_id: str, text: str) -> bool:
    """A quick look at the run as it is stored."""
    notes = [each.text for each in AnnotationStore(reader).of(run_id)]
    if TextSearch(reader, text).search(notes) or any(find_in_run(reader, run_id, text)):
        return True
    # What a run's block raised is in no span.
    failures = records_holding(reader, run_id, lambda data: b'"failed"' in data)
    said = [[r.error.text, r.error.traceback] for r in failures if isinstance(r, RunFailed)]
    return bool(TextSearch(reader, text).search(said))


def matches_in(run: OpenRun, text: str) -> Iterator[str]:
    """A message counts once, and not again for each prompt that repeats it."""
    search, told, excerpts = TextSearch(run.reader, text), set(), set()
    for line in lines_of(run.transcript):
        if excerpt := search.search(parts_text(line.parts)):
            told.add(line.span)
            where = f"turn {line.turn.number}, {label(line.speaker)}, span {line.span.id}"
            yield f"{where}: {label(excerpt, _EXCERPT)}"
    is_in_messages, notes = bool(told), defaultdict(list)
    for each in run.annotations():
        notes[each.span].append(each.text)
    for span in run.state.spans:
        is_turn = span in run.transcript.turns
        if is_turn and is_in_messages:
            found = search.search([span.error and span.error.text, notes[span.id]])
        else:
            found = search.match(span, notes[span.id])
        # Each call has the same tools and settings.
        if found and span not in told and not (is_turn and found in excerpts):
            excerpts.add(found)
            yield f"{label(span.name)}, {run.place(span)}: {label(found, _EXCERPT)}"
    failure = run.state.failure
    for what, said in (
        ("note", notes[None]),
        ("error", failure and [failure.text, failure.traceback]),
    ):
        if excerpt := search.search(said):
            yield f"the run's {what}: {label(excerpt, _EXCERPT)}"
