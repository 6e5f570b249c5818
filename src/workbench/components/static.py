"""A component as text, and as HTML with no script, for where there is no kernel."""

import json
import re
from collections.abc import Iterable
from html import escape
from typing import Any

from workbench.components.data import LEAF_DATA
from workbench.components.shown import Node, Shown, children_of

_ROWS = 50
_SOURCE = 4_000
_PICTURE = re.compile(r"data:image/(png|jpeg|gif|webp|svg\+xml)[;,]")
_MARKS = {"pending": "○", "in-progress": "◐", "completed": "✓", "failed": "✕", "skipped": "⊘"}
_BOX = "display:inline-block;margin:2px 6px 2px 0;padding:1px 8px;border:1px solid #8886"
_STATES = {
    "waiting": "Waiting for an answer",
    "timed_out": "Not answered in time",
    "unattended": "Nobody was there to answer",
    "cancelled": "No longer asked",
}

Given = dict[str, Any]
"""What the user gave each control, by its path as text."""


def shown_text(shown: Shown) -> str:
    """The same each time the same code runs: no ids or times."""
    data = shown.spec.get("data")
    fields = data if isinstance(data, dict) else {}
    names = ("title", "label", "name", "alt", "content")
    caption = next((str(fields[name]) for name in names if fields.get(name)), "")
    return ": ".join(filter(None, [str(shown.spec["component_type"]), caption]))


def shown_html(shown: Shown) -> str:
    if shown.removed:
        return _line("Removed", "em")
    html = node_html(shown.node, _given(shown.question or {}))
    if question := shown.question:
        value = question.get("value")
        answer = "Answered" if value is None else f"Answered: {_json(value)}"
        html += _line(_STATES.get(str(question.get("state")), answer), "em")
    return html


def _given(question: dict[str, Any]) -> Given:
    inputs = question.get("inputs")
    return {
        str(each.get("path")): each.get("value")
        for each in [*(inputs if isinstance(inputs, list) else ()), question]
        if isinstance(each, dict)
    }


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)[:_SOURCE]


def node_html(node: Any, given: Given, path: tuple[int, ...] = ()) -> str:
    if not isinstance(node, dict):
        return _line("This is no component.", "em")
    kind = str(node.get("component_type"))
    if "problem" in node:
        return _line(f"This {kind} can't be drawn: {node['problem']}", "em")
    if kind == "layout":
        parts = (node_html(each, given, (*path, at)) for at, each in enumerate(children_of(node)))
        return f"<div>{''.join(parts)}</div>"
    if kind not in LEAF_DATA:
        return _line(kind, "strong") + _source(node.get("data"))
    try:
        data = LEAF_DATA[kind].model_validate(node.get("data", {}), extra="ignore").model_dump()
    except ValueError:
        return _line(f"This {kind} is not valid.", "em")
    title = _line(data.get("title", ""), "strong")
    if str(list(path)) in given:
        return title + _used(kind, data, given[str(list(path))])
    return title + _body(kind, data)


def _used(kind: str, data: Node, value: Any) -> str:
    """A control with what the user gave it, in place of its defaults."""
    if kind == "form" and isinstance(value, dict):
        fields = ([field["label"], value.get(field["key"])] for field in data["fields"])
        return _line(data["description"]) + _table(["Field", "Answer"], fields)
    if kind == "input":
        entered = value.get("name") if isinstance(value, dict) else value
        return _boxes(f"{data['label'] or data['name']}: {_json(entered)}")
    return _boxes(f"✓ {data['label']}") if kind == "button" else _body(kind, data)


def _body(kind: str, data: Node) -> str:
    match kind:
        case "plan":
            return "".join(_line(f"{_MARKS[t['status']]} {t['title']}") for t in data["tasks"])
        case "table":
            columns, rows = data["columns"], data["rows"]
            cells = ([row.get(column["key"]) for column in columns] for row in rows[:_ROWS])
            rest = f"… and {len(rows) - _ROWS:,} more" if len(rows) > _ROWS else ""
            return _table([column["label"] for column in columns], cells) + _line(rest)
        case "chart":
            points = ([each["name"], len(each["points"])] for each in data["series"])
            return _table([f"Series of a {data['chart_kind']} chart", "Points"], points)
        case "form":
            fields = ([field["label"], field["default"]] for field in data["fields"])
            listing = _table(["Field", "Default"], fields)
            return _line(data["description"]) + listing + _boxes(data["submit_label"])
        case "takeover_dialog":
            labels = *data["choices"], data["cancel_label"], data["confirm_label"]
            return _line(data["message"]) + _boxes(*labels)
        case "text":
            return _line(data["content"], "strong" if "heading" in data["variant"] else "span")
        case "image" if _PICTURE.match(data["url"]):
            source, alt = escape(data["url"]), escape(data["alt"])
            return (
                f'<img src="{source}" alt="{alt}" style="max-width:100%">{_line(data["caption"])}'
            )
        case "image":
            return _line(f"Image: {data['alt'] or data['url'][:200]}")
        case "badge" | "button" | "input":
            return _boxes(data["label"] or data.get("name", ""))
    sources = ("content", "diagram", "html", "spec", "data")
    return _source(next(data[name] for name in sources if name in data))


def _line(text: str, tag: str = "span") -> str:
    return f'<p style="margin:4px 0"><{tag}>{escape(text)}</{tag}></p>' if text else ""


def _boxes(*labels: str) -> str:
    return "".join(f'<span style="{_BOX}">{escape(label)}</span>' for label in labels)


def _source(value: Any) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    shown = escape(text[:_SOURCE]) + "…" * (len(text) > _SOURCE)
    return f'<pre style="margin:4px 0;white-space:pre-wrap">{shown}</pre>'


def _table(headings: list[str], rows: Iterable[list[Any]]) -> str:
    def line(tag: str, cells: list[Any]) -> str:
        texts = ("" if cell is None else escape(str(cell)[:200]) for cell in cells)
        return "<tr>" + "".join(f'<{tag} style="text-align:left">{t}</{tag}>' for t in texts)

    body = "".join(f"{line('td', row)}</tr>" for row in rows)
    return f'<table style="margin:4px 0">{line("th", headings)}</tr>{body}</table>'
