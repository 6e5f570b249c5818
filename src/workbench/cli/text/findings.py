"""How a run ended and why, and what else deserves a look."""

from collections import deque
from collections.abc import Iterator

from msgspec.structs import replace

from workbench.analysis.findings.finding import findings_of
from workbench.analysis.findings.model import Finding
from workbench.analysis.transcript.lines import lines_of
from workbench.cli.text.open_run import OpenRun
from workbench.cli.text.plain import INDENT, Cuts, label
from workbench.cli.text.span import annotation_text, error_lines, input_lines, span_list
from workbench.journal.records import Failure
from workbench.views.failure_cause import origin_of

_ENDINGS = {
    "finished": "It ended without an error. If its answer is wrong, read its transcript.",
    "running": "It is still running.",
    "interrupted": "Its process ended before it finished: it was killed, or it crashed.",
}


def run_findings(run: OpenRun) -> list[Finding]:
    return findings_of(run.state, run.transcript, run.reader.resolve)


def findings_lines(run: OpenRun, cuts: Cuts) -> Iterator[str]:
    yield run.title()
    findings, spans = run_findings(run), run.state.spans
    if run.outcome == "failed" and (failure := run.state.failure):
        yield from _failure(run, failure, cuts)
    else:
        yield _ENDINGS[run.info.status]
    unended = [span for span in spans if span.end_status is None]
    innermost = [span for span in unended if all(child.end_status for child in span.children)]
    yield from span_list("Innermost spans that have not ended", run, innermost)
    yield f"Findings ({len(findings):,}):" if findings else "No findings."
    for each in findings:
        where = run.place(spans.by_id[each.span_id])
        yield f"{INDENT}{each.kind}: {label(each.title, 300)} ({where})"
        yield from cuts.block(each.detail, 2)
    for last in deque((line for line in lines_of(run.transcript) if line.parts), maxlen=1):
        yield f"Last message ({label(last.speaker)}, turn {last.turn.number}):"
        yield from cuts.message(last.parts)
    if annotations := run.annotations():
        yield "Scores and notes:"
    for note in annotations:
        yield from cuts.block(f"span {note.span}: " * bool(note.span) + annotation_text(note))


def _failure(run: OpenRun, failure: Failure, cuts: Cuts) -> Iterator[str]:
    origin = origin_of(run.state, failure)
    if origin is None:
        yield "It failed outside any span."
        yield from error_lines(failure, cuts)
        return
    if origin.error is None or origin.error.text != failure.text:
        yield from cuts.section("It failed with", failure.text)
    yield f"The failure began in {label(origin.name)} ({origin.kind}, {run.place(origin)})."
    error = origin.error or failure
    if not error.traceback:  # A refused request raises only once its span has ended.
        error = replace(error, traceback=failure.traceback, place=failure.place)
    yield from error_lines(error, cuts)
    yield from input_lines(run, origin, cuts)
