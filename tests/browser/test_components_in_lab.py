"""Components in JupyterLab: inline, in the widget and in the panel, while their cell runs."""

import re

from playwright.sync_api import expect

from tests.support.gallery import DATA
from tests.support.panel import open_panel

SETUP = """
    %load_ext workbench
    import workbench as w
    ui = w.UIEmitter(wb.event_bus)
    wb.show("ui")
"""
# What happens when the page is busy for the two seconds that anywidget gives a model to start.
TOO_LATE = """() => {
    AbortSignal.timeout = () => {
        const timer = new AbortController();
        queueMicrotask(() => timer.abort());
        return timer.signal;
    };
}"""
ASKING = f"""
    chart = w.ChartComponent(data={DATA["chart"]})
    display(chart)
    trip = await wb.ask(w.FormComponent(data={DATA["form"]}), timeout=300)
    await ui.delta(
        component_id=chart.component_id, component_type="chart",
        op="replace", path="series.0.name", value=trip["name"],
    )
    seat = await wb.ask(w.TakeoverDialogComponent(data={DATA["takeover_dialog"]}))
    sure = await wb.ask("Book it?")
"""
FILLER = ["print(*range(100), sep=chr(10))"] * 3


def test_questions_are_answered_in_mid_cell_inline_in_the_panel_and_in_the_widget(open_notebook):
    notebook = open_notebook([SETUP, ASKING, "done = True", *FILLER], size=(1100, 1500))
    notebook.page.emulate_media(reduced_motion="reduce")
    notebook.hide_sidebar()
    panel = open_panel(notebook)
    notebook.run_all(wait=False)
    inline = notebook.output(1)
    chart = inline.frame_locator("iframe").locator("svg")
    expect(chart).to_contain_text("train")

    form = inline.get_by_role("form", name="Your trip")
    # Keys that would otherwise delete the cell.
    form.get_by_label("Name").press_sequentially("Edda")
    # And keys that JupyterLab cancels inside a cell.
    form.get_by_label("Note").press("x")  # One, since a busy browser undoes a word in parts.
    form.get_by_label("Note").press("ControlOrMeta+z")
    form.get_by_label("Note").press_sequentially("two\nlines")
    form.get_by_label("Seats").fill("2.5")
    form.get_by_label("With pets").check()
    form.get_by_label("Class").select_option("first")
    form.get_by_label("dinner").check()
    form.get_by_label("Day").fill("2030-01-31")
    notebook.page.evaluate(TOO_LATE)
    form.get_by_role("button", name="Submit").click()
    expect(chart).to_contain_text("Edda")
    expect(form.get_by_label("Name")).to_be_disabled()

    panel.get_by_role("button", name="Answer").click()
    panel.get_by_label("window").check()
    expect(panel.get_by_label("Name")).to_have_value("Edda")
    assert notebook.is_running(1)
    panel.get_by_role("button", name="Continue").first.click()
    expect(inline.get_by_label("window")).to_be_checked()

    last = notebook.output(0).get_by_role("form").filter(has_text="Book it?")
    last.get_by_role("button", name="Cancel").click()
    notebook.wait_until_done()
    assert notebook.evaluate("[trip, seat, sure, done]") == [
        {"name": "Edda", "note": "two\nlines", "seats": 2.5, "pets": True, "class": "first"}
        | {"meals": ["dinner"], "day": "2030-01-31"},
        "window",
        False,
        True,
    ]
    # The theme changes while the chart is far out of sight.
    notebook.scroll_to(5)
    expect(inline).not_to_be_in_viewport()
    notebook.set_theme("dark")
    notebook.scroll_to(1)
    expect(chart.locator(".role-axis-label text").first).to_have_attribute(
        "fill", re.compile("^#[9a-f]")
    )
    assert inline.locator("iframe").bounding_box()["height"] > 200
    expect(inline.locator(".wb-saved:visible")).to_have_count(0)
    assert "Answered: &quot;window&quot;" in str(notebook.outputs(1).items)

    assert any("Failed to initialize model" in error for error in notebook.errors)
