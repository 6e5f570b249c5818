"""A comparison as HTML with no script: tables and inline styles, on a light or a dark page."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from workbench.analysis.diff.model import (
    AlignedRuns,
    AlignedStep,
    ArtifactChange,
    ArtifactOutcome,
    Delta,
    MemoryChange,
    StepPair,
)
from workbench.widgets import wording
from workbench.widgets.diff_text import (
    MAX_INDENT,
    SIGNS,
    deed,
    headline,
    rows_to_show,
    title_of,
    what_differs,
)
from workbench.widgets.html_form import status, text
from workbench.widgets.marked_text import marked, readable

_ROWS = 200
_DETAILS = 20
_ANSWER_ROOM = 3000
_VALUE_ROOM = 1200

_MUTED = "color:var(--jp-ui-font-color2,#808080)"
_RULE = "border-bottom:1px solid var(--jp-border-color2,#8884)"
_CELL = f"text-align:left;vertical-align:top;padding:4px 8px;{_RULE}"
_TEXT = "white-space:pre-wrap;overflow-wrap:anywhere"
# Translucent, so that they suit either theme, and an untrusted notebook, which drops variables.
_TINTS = {"added": "46,160,67", "removed": "248,81,73", "changed": "210,153,34"}
_MARKS = (
    f"background-color:rgba({_TINTS['removed']},0.25)",
    f"background-color:rgba({_TINTS['added']},0.25)",
)


def diff_html(diff: AlignedRuns) -> str:
    names = (f"A · {text(diff.a.name, 60)}", f"B · {text(diff.b.name, 60)}")
    parts = [
        f'<p style="margin:4px 0"><strong>{text(diff.a.name)} → {text(diff.b.name)}</strong>'
        f" · {headline(diff)}</p>"
    ]
    if first := diff.first_divergence:
        where = f"<strong>{text(title_of(first))}</strong> ({what_differs(first)})"
        parts.append(f'<p style="margin:4px 0">First divergence: {where}</p>')
    parts.append(_sides(names, [*_answers(diff), *_totals(diff)]))
    if diff.steps:
        parts.append(_section("Steps", _steps(diff), opened=not diff.same))
    sections: list[tuple[str, Sequence[Any], Callable[[Any], Iterable[str]]]] = [
        ("Steps with other values", list(_detailed(diff)), _step_details),
        ("Memory", diff.memory, _memory_rows),
        ("Artifacts", diff.artifacts, _artifact_rows),
    ]
    for title, changes, rows in sections:
        if changes:
            parts.append(_changes(title, names, changes, rows))
    # The classes keep MathJax from reading dollar signs as formulas.
    return (
        '<div class="wb-diff tex2jax_ignore mathjax_ignore" style="font-size:13px;width:100%;'
        f'max-width:1100px;color:var(--jp-ui-font-color1,inherit)">{"".join(parts)}</div>'
    )


def _section(title: str, content: str, *, opened: bool = True) -> str:
    summary = f'<summary style="cursor:pointer"><strong>{title}</strong></summary>'
    return f'<details{" open" * opened} style="margin-top:10px">{summary}{content}</details>'


def _changes(
    title: str, names: Sequence[str], changes: Sequence[Any], rows: Callable[[Any], Iterable[str]]
) -> str:
    lines = [row for change in changes[:_DETAILS] for row in rows(change)]
    if more := len(changes[_DETAILS:]):
        lines.append(_note(f"… and {more:,} more, not shown", 3))
    return _section(f"{title} ({len(changes):,})", _sides(names, lines))


def _table(columns: Sequence[tuple[str, int]], rows: Iterable[str]) -> str:
    """Each column has its heading and its width in percent."""
    head = "".join(f'<th style="{_CELL};width:{width}%">{name}</th>' for name, width in columns)
    return (
        '<table style="width:100%;margin:4px 0;border-collapse:collapse;table-layout:fixed;'
        f'font-size:inherit"><thead><tr>{head}</tr></thead><tbody>{"".join(rows)}</tbody></table>'
    )


def _sides(names: Sequence[str], rows: Iterable[str]) -> str:
    return _table([("", 18), (names[0], 41), (names[1], 41)], rows)


def _row(*cells: str, tint: str = "") -> str:
    colour = f"rgba({_TINTS[tint]},0.12)" if tint in _TINTS else "transparent"
    content = "".join(f'<td style="{_CELL};{_TEXT}">{cell}</td>' for cell in cells)
    return f'<tr style="background-color:{colour}">{content}</tr>'


def _note(note: str, columns: int) -> str:
    cell = f'<td colspan="{columns}" style="{_CELL};{_MUTED}">{note}</td>'
    return f'<tr style="background-color:transparent">{cell}</tr>'


def _muted(content: str) -> str:
    return f'<span style="{_MUTED}">{content}</span>'


def _values(label: str, a: Any, b: Any, room: int = _VALUE_ROOM) -> str:
    texts = ["" if value is None else readable(value) for value in (a, b)]
    left, right = marked(texts[0], texts[1], room, _MARKS)
    return _row(
        label, _muted("none") if a is None else left, _muted("none") if b is None else right
    )


def _answers(diff: AlignedRuns) -> Iterator[str]:
    if diff.a.answer is not None or diff.b.answer is not None:
        label = "Answer" if diff.answer_changed else f"Answer {_muted('(same)')}"
        yield _values(label, diff.a.answer, diff.b.answer, _ANSWER_ROOM)


def _totals(diff: AlignedRuns) -> Iterator[str]:
    a, b = diff.a.summary, diff.b.summary
    partial = " (priced calls)" if a.unpriced_calls or b.unpriced_calls else ""
    figures: list[tuple[str, Delta[Any], Callable[[Any], str]]] = [
        ("Input tokens", diff.input_tokens, "{:,}".format),
        ("Output tokens", diff.output_tokens, "{:,}".format),
        (f"Cost{partial}", diff.cost_usd, _money),
        ("Time", diff.duration_ms, wording.duration),
        ("Errors", Delta(a.errors, b.errors), "{:,}".format),
    ]
    for label, delta, written in figures:
        if delta.a or delta.b:
            left, right = (
                _muted("unknown") if n is None else written(n) for n in (delta.a, delta.b)
            )
            yield _row(label, left, right + _change(delta, written))


def _money(usd: float) -> str:
    return f"${usd:,.4f}" if usd >= 0.001 or not usd else f"${usd:.6f}"


def _change(delta: Delta[Any], written: Callable[[Any], str]) -> str:
    if not delta.change:
        return ""
    share = f", {delta.change / delta.a:+,.0%}" if delta.a else ""
    return _muted(f"  {'+' if delta.change > 0 else '-'}{written(abs(delta.change))}{share}")


def _steps(diff: AlignedRuns) -> str:
    rows = [
        _note(row, 4) if isinstance(row, str) else _step_row(row, row is diff.first_divergence)
        for row in rows_to_show(diff, _ROWS)
    ]
    return _table([("Step", 37), ("Difference", 21), ("A", 21), ("B", 21)], rows)


def _step_row(pair: StepPair, first: bool) -> str:
    indent = min(pair.depth, MAX_INDENT) * 14
    name = f'<div style="margin-left:{indent}px">{text(title_of(pair))}</div>'
    difference = f"{SIGNS[pair.status]} {what_differs(pair)}"
    if first:
        difference = f"<strong>{difference} (first)</strong>"
    elif pair.status == "same":
        difference = _muted("same")
    return _row(name, difference, _figures(pair.a), _figures(pair.b), tint=pair.status)


def _figures(step: AlignedStep | None) -> str:
    if step is None:
        return ""
    facts = [status(step.status)] if step.status != "ok" else []
    facts.append(wording.duration(step.duration_ms, at_least=step.status == "interrupted"))
    if step.input_tokens or step.output_tokens:
        facts.append(wording.tokens(step.input_tokens, step.output_tokens))
    return " · ".join(facts)


def _detailed(diff: AlignedRuns) -> Iterator[StepPair]:
    """The steps with values to show, the first divergence ahead of the rest."""
    first = diff.first_divergence
    for pair in filter(None, [first, *(pair for pair in diff.steps if pair is not first)]):
        if {"input", "output", "status", "attributes"} & set(pair.changes):
            yield pair


def _step_details(pair: StepPair) -> Iterator[str]:
    if pair.a is None or pair.b is None:
        return
    a, b = pair.a.contents(), pair.b.contents()
    values = {
        "input": (a.input, b.input),
        "output": (a.output, b.output),
        "status": (pair.a.error or pair.a.status, pair.b.error or pair.b.status),
        "attributes": (a.attributes or None, b.attributes or None),
    }
    for aspect in pair.changes:
        if aspect in values:
            yield _values(f"{text(title_of(pair), 80)}\n{_muted(aspect)}", *values[aspect])


def _memory_rows(change: MemoryChange) -> Iterator[str]:
    yield _values(f"{SIGNS[change.status]} {change.action}", change.a, change.b)


def _artifact_rows(change: ArtifactChange) -> Iterator[str]:
    label = f"{SIGNS[change.status]} {text(change.name)}"
    contents = (side.content if side else None for side in (change.a, change.b))
    a, b = (
        f"binary, {len(each):,} bytes" if isinstance(each, bytes) else each for each in contents
    )
    left, right = marked(a or "", b or "", _VALUE_ROOM, _MARKS)
    yield _row(
        label, _without(change.a) if a is None else left, _without(change.b) if b is None else right
    )


def _without(outcome: ArtifactOutcome | None) -> str:
    return _muted("purged" if outcome and not outcome.deleted else deed(outcome))
