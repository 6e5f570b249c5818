"""A run as HTML with no script.

It uses only tables and simple inline styles, which is what survives in an untrusted notebook, and
only colours that work on a light and on a dark page.
"""

from collections.abc import Iterable, Iterator, Sequence
from html import escape

from workbench.views.outline import Outline, SpanLine
from workbench.views.protocol.rows import View
from workbench.widgets import wording
from workbench.widgets.wording import one_line

ROWS = 300
_COMPONENTS = 50
_MAX_INDENT = 20
_KINDS = {"agent": "#8b6cf0", "llm": "#3b8fed", "tool": "#14a89a", "retriever": "#dd8a1a"}
_STATUSES = {"error": "#e5484d", "interrupted": "#c77700", "running": "#3b8fed"}
_STATUSES["failed"] = _STATUSES["error"]
_CELL = "text-align:left;padding:3px 8px;vertical-align:middle"
_HEADINGS = {
    "spans": ["Span", "Kind", "Status", "Tokens", "Timeline", "Duration"],
    "messages": ["Turn", "Role", "Message"],
    "events": ["Event", "Agent", "Data"],
    "entries": ["Memory", "Type", "Source"],
    "recalls": ["Recall", "Hits"],
    "artifacts": ["Artifact", "Version", "Type", "Size"],
}


def as_html(outline: Outline, view: View | None) -> str:
    facts = wording.facts(outline)
    if outline.totals.cost_usd is not None:
        facts.append(cost(outline.totals.cost_usd, outline.totals.unpriced))
    title = f"<strong>{text(outline.name or 'Workbench')}</strong>"
    parts = [paragraph(" · ".join([title, *map(text, facts)]))]
    if outline.problem:
        parts.append(paragraph(f"<strong>Warning:</strong> {escape(outline.problem)}"))
    if outline.experiments:
        return box("".join(paragraph(escape(each)) for each in outline.experiments))
    if view == "ui":
        return box("".join([*parts, _components(outline)]))
    for heading, said in outline.last_answer.items() if view in (None, "spans") else ():
        lines = escape(said).replace("\n", "<br>")
        parts.append(paragraph(f"<strong>{heading}:</strong> {lines}"))
    names = wording.lists_of(outline, view)
    for name in names:
        listing = table(_HEADINGS[name], _rows(outline, name))
        if note := wording.left_out(outline, name):
            listing += paragraph(note)
        if view is None and name != names[0]:
            summary = f"{wording.title_of(name)} ({outline.counts[name]:,})"
            listing = f"<details><summary>{summary}</summary>{listing}</details>"
        parts.append(listing)
    if not names:
        parts.append(paragraph(wording.nothing_yet(view)))
    return box("".join(parts))


def _components(outline: Outline) -> str:
    from workbench.components.static import shown_html  # Slow to import, and rarely needed.

    shown, note = wording.components(outline, _COMPONENTS)
    rule = '<hr style="margin:8px 0;border:0;border-top:1px solid #8884">'
    return rule.join(map(shown_html, shown)) + (paragraph(note) if note else "")


def cost(usd: float | None, unpriced: int) -> str:
    return "" if usd is None else f"{'≥ ' if unpriced else ''}${usd:.4f}"


def box(content: str) -> str:
    # The classes keep MathJax from reading dollar signs as formulas.
    return (
        '<div class="wb-frozen tex2jax_ignore mathjax_ignore" '
        f'style="max-height:520px;overflow:auto;font-size:13px">{content}</div>'
    )


def paragraph(content: str) -> str:
    return f'<p style="margin:4px 0">{content}</p>'


def text(value: object, room: int = 200) -> str:
    return escape(one_line(str(value), room))


def status(word: str) -> str:
    colour = _STATUSES.get(word)
    return f'<strong style="color:{colour}">{word}</strong>' if colour else text(word)


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """The cells are HTML."""

    def line(tag: str, cells: Sequence[str]) -> str:
        return "<tr>" + "".join(f'<{tag} style="{_CELL}">{c}</{tag}>' for c in cells) + "</tr>"

    return (
        '<table style="margin:4px 0;border-collapse:collapse;table-layout:auto">'
        f"<thead>{line('th', headings)}</thead>"
        f"<tbody>{''.join(line('td', row) for row in rows)}</tbody></table>"
    )


def _rows(outline: Outline, name: str) -> Iterator[Sequence[str]]:
    match name:
        case "spans":
            yield from map(_span_cells, outline.spans)
        case "messages":
            for said in outline.messages:
                yield str(said.turn.number), text(said.speaker), text(said.summary, 1_000)
        case "events":
            for event in outline.events:
                data = f"<code>{text(wording.value_line(event.data))}</code>"
                yield text(event.event_type), text(event.agent), data
        case "entries":
            for entry in outline.entries:
                yield text(entry.content, 400), text(entry.memory_type), text(entry.source_agent)
        case "recalls":
            for recall in outline.recalls:
                hits = [
                    text(hit.content) + ("" if hit.score is None else f" ({hit.score:.3g})")
                    for hit in recall.hits
                ]
                yield text(recall.query), "<br>".join(hits) or "none"
        case "artifacts":
            for row in outline.artifacts:
                kind = text(row.artifact_type)
                yield text(row.name), f"v{row.version}", kind, wording.size(row.size)


def _span_cells(line: SpanLine) -> Sequence[str]:
    row = line.row
    name = text(row.name, 60) + " <em>(parent missing)</em>" * line.lacks_parent
    indent = min(line.depth, _MAX_INDENT) * 16
    colour = _STATUSES["error"] if row.failed else _KINDS.get(row.kind, "#8492a6")
    bar = (
        f"margin-left:{line.offset * 158:.0f}px;width:{max(2, line.share * 160):.0f}px;"
        f"height:9px;background-color:{colour}"
    )
    return (
        f'<div style="margin-left:{indent}px;white-space:nowrap">{name}</div>',
        row.kind,
        status(line.status) + (f" {text(row.error, 80)}" if row.error else ""),
        _unbroken(wording.tokens(*line.tokens)),
        f'<div style="width:160px"><div style="{bar}"></div></div>',
        _unbroken(wording.duration(line.duration_ms, at_least=line.status == "interrupted")),
    )


def _unbroken(content: str) -> str:
    return f'<span style="white-space:nowrap">{content}</span>'
