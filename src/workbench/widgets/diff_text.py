"""A comparison as plain text that is the same each time the same code runs: no times or costs."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from workbench.analysis.diff.model import AlignedRuns, ArtifactOutcome, Delta, StepPair
from workbench.widgets.wording import counted, one_line, value_line

SIGNS = {"same": " ", "changed": "~", "added": "+", "removed": "-"}
MAX_INDENT = 20

_ROWS = 40
_CHANGES = 10


def diff_text(diff: AlignedRuns) -> str:
    title = f"Diff {one_line(diff.a.name)!r} → {one_line(diff.b.name)!r}: {headline(diff)}"
    return "\n".join([title, *_lines(diff)])


def headline(diff: AlignedRuns) -> str:
    counts = Counter(pair.status for pair in diff.steps)
    found = [f"{counts[s]:,} {s}" for s in ("added", "removed", "changed", "same") if counts[s]]
    if diff.same:
        return f"no differences in {counted(len(diff.steps), 'steps')}"
    return ", ".join(found) or "no steps"


def title_of(pair: StepPair) -> str:
    if pair.a and pair.b and pair.a.name != pair.b.name and {"model", "name"} & set(pair.changes):
        return f"{one_line(pair.a.name, 60)} → {one_line(pair.b.name, 60)}"
    return one_line(pair.name)


def what_differs(pair: StepPair) -> str:
    return ", ".join(pair.changes) or pair.status


def rows_to_show(diff: AlignedRuns, room: int) -> Iterator[StepPair | str]:
    """All steps if they fit. Else the differences, their ancestors, and notes on what is left."""
    steps = diff.steps
    if len(steps) <= room:
        yield from steps
        return
    wanted: set[int] = set()
    differing = [pair for pair in steps if pair.status != "same"]
    for pair in filter(None, [diff.first_divergence, *differing]):
        index: int | None = pair.index
        while index is not None and index not in wanted and len(wanted) < room:
            wanted.add(index)
            index = steps[index].parent
    position = 0
    for index in [*sorted(wanted), len(steps)]:
        if index > position:
            yield _left_out(steps[position:index])
        yield from steps[index : index + 1]
        position = index + 1


def _left_out(steps: Sequence[StepPair]) -> str:
    differing = sum(pair.status != "same" for pair in steps)
    note = f"{differing:,} with differences" if differing else "the same"
    return f"… {counted(len(steps), 'steps')}, {note}"


def deed(outcome: ArtifactOutcome | None) -> str:
    return "untouched" if outcome is None else "deleted" if outcome.deleted else "written"


def _lines(diff: AlignedRuns) -> Iterator[str]:
    if diff.same:
        yield from _tokens(diff)
        return
    for row in rows_to_show(diff, _ROWS):
        if isinstance(row, str):
            yield f"  {row}"
        else:
            changes = f" ({what_differs(row)})" if row.changes else ""
            yield f"{SIGNS[row.status]} {'  ' * min(row.depth, MAX_INDENT)}{title_of(row)}{changes}"
    if first := diff.first_divergence:
        yield f"First divergence: {title_of(first)} ({what_differs(first)})"
    if diff.answer_changed:
        yield f"Answer: {_brief(diff.a.answer)} → {_brief(diff.b.answer)}"
    yield from _tokens(diff)
    for memory in diff.memory[:_CHANGES]:
        contents = " → ".join(_brief(text) for text in (memory.a, memory.b) if text is not None)
        yield f"{SIGNS[memory.status]} memory {memory.action}: {contents}"
    for artifact in diff.artifacts[:_CHANGES]:
        deeds = dict.fromkeys(deed(side) for side in (artifact.a, artifact.b) if side)
        yield f"{SIGNS[artifact.status]} artifact {' → '.join(deeds)}: {one_line(artifact.name)}"
    if more := len(diff.memory[_CHANGES:]) + len(diff.artifacts[_CHANGES:]):
        yield f"… and {more:,} more in memory and artifacts"


def _tokens(diff: AlignedRuns) -> Iterator[str]:
    if any(delta.a or delta.b for delta in (diff.input_tokens, diff.output_tokens)):
        yield f"Tokens: in {_counts(diff.input_tokens)}, out {_counts(diff.output_tokens)}"


def _counts(delta: Delta[int]) -> str:
    return f"{delta.a:,} → {delta.b:,} ({delta.change:+,})" if delta.change else f"{delta.a:,}"


def _brief(value: Any) -> str:
    return one_line(value_line(value), 80)
