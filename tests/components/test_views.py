"""What a view gets of components."""

import pytest
from pydantic import BaseModel

import workbench as w
from tests.support.gallery import DATA, change, show, show_all
from workbench.components.projections import on_show, renderers_for
from workbench.views import rows
from workbench.views.feed import Feed

KEY = "sk-" + "a1" * 20


class Count(BaseModel):
    n: int


class Share(w.UIComponentSpec[Count]):
    component_type: str = "share"

    def render(self):
        return w.BadgeComponent(label=f"{100 // self.data.n}%")


def rows_of(wb):
    feed = Feed(wb.journal)
    feed.poll()
    return feed.run.all


def test_a_component_arrives_whole_and_redacted_however_many_events_follow(wb, monkeypatch):
    monkeypatch.setattr(rows, "MAX_EVENTS", 5)
    table = [{"text": f"row {n} " * 50} for n in range(5_000)]
    show(wb, "table", {"columns": [], "rows": table})
    change(wb, "table", "append", "rows", {"text": KEY, "id": 2**60, "x": float("nan")})
    change(wb, "table", "remove", "", component_id="unknown")
    for _ in range(10):
        wb.emit("tick")
    sent = rows_of(wb)
    assert {event.event_type for event in sent.events} == {"tick"}
    [shown] = on_show(sent.ui)
    last = {"text": "[REDACTED]", "id": str(2**60), "x": None}
    assert shown.spec["data"]["rows"] == [*table, last]


def test_one_past_the_limits_says_so():
    wb = w.Workbench(limits=w.Limits(value_bytes=1000))
    text = w.TextComponent(content="long " * 1000)
    inline = wb.show(text)
    assert "larger or deeper" in rows_of(wb).ui[0].lost
    assert b"larger or deeper" in inline._component


def test_a_users_component_is_recorded_as_it_is_drawn_also_in_a_layout(wb):
    wb.ui_registry.register(Share)
    wb.show(w.LayoutComponent(children=[Share(n=2)], component_id="layout"))

    def drawn_after(n):
        change(wb, "layout", "replace", "children.0.data.n", n)
        return on_show(rows_of(wb).ui)[0].node["data"]["children"][0]

    assert drawn_after(4)["data"]["label"] == "25%"
    assert "ZeroDivisionError" in drawn_after(0)["problem"]
    assert "data.n: Input should be a valid integer" in drawn_after("x")["problem"]
    assert drawn_after(5)["data"]["label"] == "20%"


def test_a_bundle_and_a_replay_hold_the_components(wb, tmp_path):
    with wb.record("first") as run:
        show_all(wb)
    with wb.replay(run) as again:
        show_all(wb)
    copy = w.Workbench().load(run.export(tmp_path / "run.wbrun"))
    listings = [repr(each.show("ui").freeze()).splitlines()[1:] for each in (run, again, copy)]
    assert listings[0] == listings[1] == listings[2]
    assert [line.split(":")[0].strip() for line in listings[0]] == list(DATA)


def test_static_forms_hold_each_component_as_text(wb):
    assert repr(wb.show("ui").freeze()).endswith("No components yet.")
    show_all(wb)
    for name, field in {"text": "content", "sandboxed_html": "html", "image": "url"}.items():
        change(wb, name, "replace", field, f'"><script>{KEY}</script>')
    show(wb, "plan", {"tasks": 5}, "broken")
    wb.emit("ui.badge.remove", component_id="badge")
    html = wb.show("ui").freeze().html
    assert all(words in html for words in ["✓ Search", "Oslo", "Home --&gt;", "plan is not valid"])
    assert not any(words in html for words in ["<script", KEY, "booked"])
    inline = wb.show(w.TextComponent(content=KEY))
    assert KEY not in f"{inline!r} {inline.get_state()} {inline._html()}"


@pytest.mark.parametrize(("name", "needed"), [("table", []), ("chart", ["vega"])])
def test_only_the_renderers_that_a_run_needs_are_exported(wb, name, needed):
    show(wb, "layout", {"children": []})
    change(wb, "layout", "append", "children", {"component_type": name, "data": DATA[name]})
    assert renderers_for(rows_of(wb).ui) == needed
