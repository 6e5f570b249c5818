"""One of each component, and a way to show them from synchronous code."""

from base64 import b64encode

import workbench as w

DOT = b'<svg xmlns="http://www.w3.org/2000/svg" width="90" height="60"><circle cx="45" cy="30" r="25" fill="teal"/></svg>'  # noqa: E501
FIELDS = [
    {"key": "name", "label": "Name", "required": True, "placeholder": "As on the card"},
    {"key": "note", "label": "Note", "kind": "textarea"},
    {"key": "seats", "label": "Seats", "kind": "number", "default": 2},
    {"key": "pets", "label": "With pets", "kind": "checkbox"},
    {"key": "class", "label": "Class", "kind": "select", "options": ["first", "second"]},
    {"key": "meals", "label": "Meals", "kind": "multiselect", "options": ["lunch", "dinner"]},
    {"key": "day", "label": "Day", "kind": "date"},
]
DATA = {
    "plan": {
        "tasks": [
            {"id": "a", "title": "Search", "status": "completed", "description": "Three sites"},
            {
                "id": "b",
                "title": "Compare",
                "status": "in-progress",
                "dependencies": ["a"],
                "subtasks": [{"id": "c", "title": "Fares", "status": "failed", "tools": ["query"]}],
            },
            {"id": "d", "title": "Book"},
            {"id": "e", "title": "Insure", "status": "skipped", "priority": "optional", "level": 1},
        ]
    },
    "chart": {
        "title": "Fares",
        "y_axis": "euros",
        "series": [
            {"name": "train", "points": [{"x": 2020, "y": 40}, {"x": 2021, "y": 46}, [2022, 44]]},
            {"name": "plane", "points": [[2020, 90], [2021, 70], [2022, 85]]},
        ],
    },
    "table": {
        "columns": [
            {"key": "city", "label": "City"},
            {"key": "km", "label": "Distance", "kind": "number"},
            {"key": "day", "label": "Day", "kind": "date"},
            {"key": "direct", "label": "Direct", "kind": "boolean", "sortable": False},
            {"key": "site", "label": "Site", "kind": "link"},
        ],
        "rows": [
            {"city": "Oslo", "km": 1200, "day": "2030-01-02", "site": "https://example.org"},
            {"city": "Bern", "km": 90, "day": "2030-03-04", "direct": True},
            {"city": "Lima", "km": 10500, "direct": False},
        ],
        "page_size": 2,
    },
    "form": {"title": "Your trip", "description": "To book it.", "fields": FIELDS},
    "takeover_dialog": {"kind": "choice", "message": "Which seat?", "choices": ["aisle", "window"]},
    "layout": {
        "direction": "horizontal",
        "children": [
            {"component_type": "badge", "data": {"label": tone, "tone": tone}}
            for tone in ("default", "accent", "info", "warning", "destructive")
        ],
    },
    "text": {"content": "A weekend away", "variant": "heading"},
    "markdown": {"content": "Take the **train**:\n\n- it is `cheap`\n- it is quiet"},
    "image": {"url": f"data:image/svg+xml;base64,{b64encode(DOT).decode()}", "alt": "A dot"},
    "badge": {"label": "booked", "tone": "success", "icon": "check"},
    "button": {"label": "Book it", "event_payload": {"trip": 7}, "icon": "send"},
    "input": {"name": "budget", "label": "Budget", "kind": "slider", "max": 500, "default": 120},
    "vega_chart": {
        "spec": {
            "data": {"values": [{"city": "Oslo", "n": 3}, {"city": "Bern", "n": 5}]},
            "mark": "bar",
            "encoding": {"y": {"field": "city"}, "x": {"field": "n", "type": "quantitative"}},
        }
    },
    "mermaid": {"title": "Route", "diagram": "flowchart LR\n Home --> Train{On time?} --> Hotel"},
    "latex": {"content": r"c = \sum_{i=1}^{n} \frac{f_i}{\sqrt{2}}"},
    "json_viewer": {
        "title": "Booking",
        "data": {"id": 7, "who": {"name": "Ada"}, "legs": [{"to": "Bern"}]},
        "expanded_paths": ["who"],
    },
    "sandboxed_html": {"html": "<h2 style='color: teal'>Ticket</h2>", "height_px": 80},
}


def show(wb, component_type, data, component_id=None):
    """Unchecked, as any agent can."""
    name = component_id or component_type
    wb.emit(f"ui.{component_type}.init", component_id=name, data=data)


def change(wb, component_type, op, path, value=None, component_id=None):
    name = component_id or component_type
    wb.emit(f"ui.{component_type}.delta", component_id=name, op=op, path=path, value=value)


def show_all(wb):
    registry = w.default_registry()
    for name, data in DATA.items():
        wb.emit(
            f"ui.{name}.init", **registry.get(name)(data=data, component_id=name).to_event_data()
        )
