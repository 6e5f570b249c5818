"""Two runs compared: their aligned steps, and the lines in which those differ."""

from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import Any

from workbench.analysis.diff.model import AlignedRuns, AlignedStep, Aspect, StepPair
from workbench.cli.output import money
from workbench.cli.text.plain import INDENT, Cuts, joined, label, printable, value_text
from workbench.errors import WorkbenchError
from workbench.journal.reader import Reader
from workbench.journal.stores.base import RunInfo
from workbench.views.readable import readable, shared_start
from workbench.widgets.diff_text import diff_text, title_of, what_differs
from workbench.widgets.wording import counted, duration

_STEPS, _LINES, _CONTEXT_CHARACTERS = 3, 12, 60
_OF_A_LONE_STEP: tuple[Aspect, ...] = ("status", "input", "output")


def baseline_of(reader: Reader, run: RunInfo) -> RunInfo:
    """The run that it replays, else the one of its name before it."""
    if (origin := reader.origin_of(run.id)) and (source := reader.info(origin.source)):
        return source
    for other in reader.runs():
        if other.name == run.name and other.started_at < run.started_at:
            return other
    raise WorkbenchError(
        f"The run {run.id} is no replay, and the first of its name. Name two runs."
    )


def diff_lines(diff: AlignedRuns, cuts: Cuts) -> Iterator[str]:
    title, *summary = printable(diff_text(diff)).split("\n")
    yield title
    for sign, side in (("-", diff.a), ("+", diff.b)):
        totals = side.summary
        cost = money(totals.cost_usd, totals.unpriced_calls)
        yield joined(f"{sign} is run {side.run_id}", duration(totals.duration_ms), cost)
    yield from (INDENT + line for line in summary)
    first = diff.first_divergence
    differing = [pair for pair in diff.steps if pair.status != "same"]
    differing.sort(key=lambda pair: pair is not first)
    shown = cuts.items(_STEPS, len(differing))
    for pair in differing[:shown]:
        yield ""
        yield from _pair_lines(pair, cuts)
    if shown < len(differing):
        yield cuts.note(f"the details of {counted(len(differing) - shown, 'steps')}")


def _pair_lines(pair: StepPair, cuts: Cuts) -> Iterator[str]:
    spans = (f"{sign} span {s.span_id}" for sign, s in (("-", pair.a), ("+", pair.b)) if s)
    yield joined(f"{label(title_of(pair))} ({what_differs(pair)})", *spans)
    for aspect in pair.changes or _OF_A_LONE_STEP[pair.step.status == "ok" :]:
        lines = list(_changed(_aspect(pair.a, aspect), _aspect(pair.b, aspect), cuts))
        if lines:
            yield f"{INDENT}{aspect}:"
        if (more := len(lines) - cuts.items(_LINES, len(lines))) > 1:
            lines[_LINES // 2 : -_LINES // 2] = [cuts.note(counted(more, "lines"))]
        yield from (INDENT * 2 + line for line in lines)


def _aspect(step: AlignedStep | None, aspect: Aspect) -> list[str]:
    if step is None or aspect == "order":
        return []
    value: Any = joined(step.status, step.error) if aspect == "status" else getattr(step, aspect)
    if value is None:
        return []
    # `readable` gives a conversation a message a line.
    text = readable(value) if isinstance(value, list) else value_text(value)
    return printable(text).split("\n")


def _changed(a: list[str], b: list[str], cuts: Cuts) -> Iterator[str]:
    for kind, *ends in SequenceMatcher(None, a, b).get_opcodes():
        if kind == "equal":
            continue
        old, new = a[ends[0] : ends[1]], b[ends[2] : ends[3]]
        # A long line is shown from shortly before its first difference.
        starts = [
            max(shared_start(*pair) - _CONTEXT_CHARACTERS, 0) if cuts.characters else 0
            for pair in zip_longest(old, new, fillvalue="")
        ]
        for sign, lines in (("-", old), ("+", new)):
            for line, start in zip(lines, starts, strict=False):
                yield f"{sign} {'…' * bool(start)}{cuts.text(line[start:])}"


def diff_json(diff: AlignedRuns) -> dict[str, Any]:
    def side(name: str) -> dict[str, Any]:
        run = getattr(diff, name)
        figures = ("input_tokens", "output_tokens", "cost_usd", "duration_ms")
        return {"id": run.run_id, "name": run.name, "answer": run.answer} | {
            each: getattr(run.summary, each) for each in figures
        }

    return {
        "a": side("a"),
        "b": side("b"),
        "same": diff.same,
        "answer_changed": diff.answer_changed,
        "first_divergence": diff.first_divergence and diff.first_divergence.index,
        "steps": [
            {
                "name": pair.name,
                "depth": pair.depth,
                "status": pair.status,
                "changes": pair.changes,
                "a": pair.a and pair.a.span_id,
                "b": pair.b and pair.b.span_id,
            }
            for pair in diff.steps
        ],
        "memory": [vars(each) | {"status": each.status} for each in diff.memory],
        "artifacts": [{"name": each.name, "status": each.status} for each in diff.artifacts],
    }
