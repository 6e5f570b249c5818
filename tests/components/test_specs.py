"""The components' models, the registry, the emitter and deltas."""

import json
from datetime import datetime
from typing import get_args
from uuid import UUID

import numpy as np
import pandas as pd
import pytest
from pydantic import BaseModel, ValidationError

import workbench as w
from tests.support.gallery import DATA
from tests.support.needs import ROOT

TASK = {"id": "a", "title": "A"}
TASK_DEFAULTS = {"description": "", "status": "pending", "priority": "required"}
# For each type: the least that it needs, and the defaults that this gets.
LEAST = {
    "plan": ({}, {"tasks": []}),
    "chart": (
        {},
        {"chart_kind": "line", "title": "", "x_axis": None, "y_axis": None}
        | {"series": [], "config": {}},
    ),
    "table": ({"columns": []}, {"rows": [], "page_size": 50}),
    "form": (
        {},
        {"title": "", "description": "", "fields": []}
        | {"submit_label": "Submit", "submit_event": "form.submitted"},
    ),
    "takeover_dialog": (
        {},
        {"kind": "confirm", "title": "Action needed", "message": "", "choices": []}
        | {"confirm_label": "Continue", "cancel_label": "Cancel"}
        | {"response_event": "takeover.responded"},
    ),
    "layout": (
        {},
        {"direction": "vertical", "gap": 8, "align": "stretch", "grid_columns": None}
        | {"children": []},
    ),
    "text": ({"content": "a"}, {"variant": "body", "tone": "default"}),
    "markdown": ({"content": "a"}, {}),
    "image": (
        {"url": "a"},
        {"alt": "", "caption": "", "max_height_px": None, "max_width_px": None},
    ),
    "badge": ({"label": "a"}, {"tone": "default", "icon": None}),
    "button": (
        {"label": "a"},
        {"event_name": "ui.button.clicked", "event_payload": {}, "variant": "primary"}
        | {"icon": None, "disabled": False},
    ),
    "input": (
        {"name": "a"},
        {"kind": "text", "label": "", "placeholder": "", "event_name": "ui.input.changed"}
        | {"event_payload": {}}
        | dict.fromkeys(["default", "min", "max", "step", "rows", "accept"]),
    ),
    "vega_chart": ({}, {"spec": {}}),
    "mermaid": ({"diagram": "a"}, {"title": ""}),
    "latex": ({"content": "a"}, {"display": True}),
    "json_viewer": ({}, {"data": None, "expanded_paths": [], "title": ""}),
    "sandboxed_html": ({"html": "a"}, {"height_px": 400, "csp_extra": ""}),
}
CHOICES = {
    "chart.chart_kind": "line bar scatter pie heatmap",
    "takeover_dialog.kind": "confirm input choice",
    "layout.direction": "vertical horizontal grid",
    "layout.align": "stretch start center end",
    "text.variant": "body heading subheading caption code-inline",
    "text.tone": "default muted accent destructive",
    "badge.tone": "default accent success warning destructive info",
    "button.variant": "primary secondary ghost destructive",
    "input.kind": "text textarea number file slider date checkbox",
}


class Level(BaseModel):
    value: int


class Gauge(w.UIComponentSpec[Level]):
    component_type: str = "gauge"


@pytest.mark.parametrize("name", LEAST)
def test_each_type_has_its_required_fields_and_defaults(name):
    registry, (needed, defaults) = w.default_registry(), LEAST[name]
    spec = registry.validate_payload(name, {"data": needed}).to_event_data()
    assert UUID(spec.pop("component_id")).version == 4
    assert datetime.fromisoformat(spec.pop("created_at")).tzinfo
    assert spec == {"component_type": name, "data": needed | defaults, "metadata": {}}
    assert (registry.validate_payload(name, {"data": {}}) is None) == bool(needed)
    assert registry.validate_payload(name, {"data": needed, "component_type": "other"}) is None
    full = registry.get(name)(data=DATA[name])
    assert registry.validate_payload(name, json.loads(json.dumps(full.to_event_data()))) == full
    assert getattr(w, type(full).__name__) is type(full)


@pytest.mark.parametrize(("field", "choices"), CHOICES.items())
def test_a_field_has_its_choices(field, choices):
    name, field = field.split(".")
    data = w.default_registry().get(name).model_fields["data"].annotation
    assert get_args(data.model_fields[field].annotation) == tuple(choices.split())


def test_nested_parts_have_their_defaults():
    [task] = w.PlanComponent(tasks=[TASK | {"subtasks": [TASK]}]).to_event_data()["data"]["tasks"]
    subtasks = [TASK | TASK_DEFAULTS | {"tools": []}]
    assert task == TASK | TASK_DEFAULTS | {"level": 0, "dependencies": [], "subtasks": subtasks}
    named = {"key": "a", "label": "A"}
    [column] = w.TableComponent(columns=[named]).data.columns
    assert (column.kind, column.sortable) == ("text", True)
    [field] = w.FormComponent(fields=[named]).data.fields
    assert (field.kind, field.required, field.options, field.default) == ("text", False, [], None)
    with pytest.raises(ValidationError, match="same key"):
        w.FormComponent(fields=[named, named])
    with pytest.raises(ValidationError, match="colour"):
        w.TextComponent(content="a", colour="red")


def test_rows_of_a_data_frame_become_strict_json():
    row = {"n": np.int64(3), "x": np.nan, "day": pd.Timestamp("2030-01-02"), "v": np.arange(2)}
    row |= {"never": pd.NaT, "missing": pd.NA}
    [sent] = w.TableComponent(columns=[], rows=[row]).to_event_data()["data"]["rows"]
    assert json.loads(json.dumps(sent, allow_nan=False)) == {
        "n": 3,
        "day": "2030-01-02T00:00:00",
        "v": [0, 1],
    } | dict.fromkeys(["x", "never", "missing"])
    chart = w.ChartComponent(series=[{"name": "zipped", "points": [(pd.NaT, pd.NA)]}])
    assert chart.to_event_data()["data"]["series"][0]["points"] == [[None, None]]


def test_a_registry_keeps_the_first_of_a_type_unless_told(caplog):
    class Dial(Gauge):
        pass

    registry = w.ComponentRegistry()
    registry.register(Gauge)
    registry.register(Dial)
    assert "'gauge' is already registered" in caplog.text
    assert (registry.get("gauge"), registry.get("text"), len(registry)) == (Gauge, None, 1)
    registry.register(Dial, overwrite=True)
    assert registry.validate_payload("gauge", {"data": {"value": 1}}).__class__ is Dial
    assert "gauge" in registry
    for name, payload in [("gauge", {"data": {"value": "x"}}), ("gauge", 5), ("text", {})]:
        assert registry.validate_payload(name, payload) is None
    with pytest.raises(ValueError, match="default for component_type"):
        registry.register(w.UIComponentSpec)


def test_a_workbench_has_a_registry_of_its_own_or_the_given_one():
    first, empty = w.Workbench().ui_registry, w.ComponentRegistry()
    assert first.list_types() == sorted(LEAST)
    first.register(Gauge)
    assert len(w.Workbench().ui_registry) == 17
    assert len(w.Workbench(auto_register_first_party_ui=False).ui_registry) == 0
    assert w.Workbench(ui_registry=empty).ui_registry is empty
    assert len(empty) == 0


@pytest.mark.parametrize(
    ("child", "why"),
    [
        ({"component_type": "text", "data": {}}, "child 0 is no valid text: data.content"),
        ({"component_type": "nothing", "data": {}}, "unknown type 'nothing'"),
        ({"data": {}}, "no component_type"),
        ({"component_type": "layout", "data": {"children": [5]}}, "no valid layout"),
    ],
)
def test_a_layouts_children_are_validated(child, why):
    with pytest.raises(ValidationError, match=why):
        w.LayoutComponent(children=[child])


def test_a_layouts_children_become_specs_and_a_registry_takes_only_its_own_types():
    layout = w.LayoutComponent(children=[Gauge(value=1), {"component_type": "gauge", "value": 2}])
    assert [child["data"] for child in layout.data.children] == [{"value": 1}, {"value": 2}]
    registry = w.default_registry()
    assert registry.validate_payload("layout", layout.to_event_data()) is None
    registry.register(Gauge)
    assert registry.validate_payload("layout", layout.to_event_data()) == layout


async def test_an_emitter_emits_and_returns_each_event():
    bus, heard, text = w.EventBus(), [], w.TextComponent(content="a")
    bus.subscribe_all(heard.append)
    ui, target = w.UIEmitter(bus), {"component_id": text.component_id, "component_type": "text"}
    events = [await ui.init(text), await ui.delta(**target, op="remove"), await ui.remove(**target)]
    assert heard == events
    assert [(event.event_type, event.agent_name, event.data) for event in events] == [
        ("ui.text.init", "ui", text.to_event_data()),
        ("ui.text.delta", "ui", target | {"op": "remove", "path": "", "value": None}),
        ("ui.text.remove", "ui", {"component_id": text.component_id}),
    ]
    assert (await w.UIEmitter(agent_name="scout").init(text)).agent_name == "scout"
    with pytest.raises(ValueError, match="no op 'insert'"):
        await ui.delta(**target, op="insert")


@pytest.mark.parametrize(
    ("data", "op", "path", "value", "expected"),
    json.loads((ROOT / "js/test/deltas.json").read_text()),
)
def test_deltas_do_in_python_what_they_do_in_the_browser(data, op, path, value, expected):
    before = json.dumps(data)
    if isinstance(expected, str):
        with pytest.raises(ValueError, match=expected):
            w.apply_delta(data, op=op, path=path, value=value)
    else:
        assert w.apply_delta(data, op=op, path=path, value=value) == expected
    assert json.dumps(data) == before


def test_a_delta_gives_a_validated_copy_of_a_component():
    plan = w.PlanComponent(tasks=[TASK])
    done = plan.apply_delta(op="replace", path="tasks.0.status", value="completed")
    assert [each.data.tasks[0].status for each in (plan, done)] == ["pending", "completed"]
    assert done.component_id == plan.component_id
    with pytest.raises(ValidationError, match="status"):
        plan.apply_delta(op="replace", path="tasks.0.status", value="done")
