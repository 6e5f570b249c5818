"""A run as plain text that is the same each time the same code runs: no ids, times or costs."""

from collections.abc import Iterator

from workbench.views.outline import Outline
from workbench.views.protocol.rows import View
from workbench.widgets import wording
from workbench.widgets.wording import counted, one_line

ROWS = 40
_MAX_INDENT = 20


def as_text(outline: Outline, view: View | None) -> str:
    title = f"Run {one_line(outline.name)!r}" if outline.name else "Workbench"
    lines = [": ".join(filter(None, [title, ", ".join(wording.facts(outline))]))]
    if outline.problem:
        lines.append(f"Warning: {outline.problem}")
    if outline.experiments:
        return "\n".join(one_line(each, 400) for each in outline.experiments)
    if view == "ui":
        from workbench.components.static import shown_text  # Slow to import, and rarely needed.

        shown, note = wording.components(outline, ROWS)
        listed = [f"  {one_line(shown_text(each))}" for each in shown]
        return "\n".join([*lines, *listed, *filter(None, [note])])
    names = wording.lists_of(outline, view)
    for name in names:
        if view is None and name != "spans":
            continue
        if name != "spans":
            lines.append(f"{wording.title_of(name)}:")
        lines += _lines(outline, name)
        lines += filter(None, [wording.left_out(outline, name)])
    if view is None and (others := [name for name in names if name != "spans"]):
        nouns = {"entries": "memories"}
        lines.append(", ".join(counted(outline.counts[n], nouns.get(n, n)) for n in others))
    return "\n".join(lines if names else [*lines, wording.nothing_yet(view)])


def _lines(outline: Outline, name: str) -> Iterator[str]:
    match name:
        case "spans":
            for line in outline.spans:
                notes = [line.row.kind, line.status, *["parent missing"] * line.lacks_parent]
                indent = "  " * min(line.depth, _MAX_INDENT)
                yield f"{indent}{one_line(line.row.name)} ({', '.join(notes)})"
        case "messages":
            for said in outline.messages:
                yield f"  {one_line(said.speaker)}: {one_line(said.summary)}"
        case "events":
            for event in outline.events:
                yield f"  {one_line(event.event_type)}"
        case "entries":
            for entry in outline.entries:
                yield f"  {one_line(entry.content)} ({one_line(entry.memory_type)})"
        case "recalls":
            for recall in outline.recalls:
                yield f"  {one_line(recall.query)!r}: {counted(len(recall.hits), 'hits')}"
        case "artifacts":
            for row in outline.artifacts:
                yield f"  {one_line(row.name)} (v{row.version}, {one_line(row.artifact_type)})"
