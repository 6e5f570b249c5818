"""A person goes from a finding to its span, and scores it, in the widget and in the panel."""

from playwright.sync_api import expect

from tests.support.many_runs import export_from
from tests.support.panel import open_panel, span_row
from tests.support.waiting import wait_until

AGENT = """
    %load_ext workbench
    import contextlib
    with wb.span("agent"):
        with contextlib.suppress(OSError), wb.span("step"), wb.span("fetch") as fetch:
            wb.score("confidence", 0.25)
            raise OSError("<b>down</b>")
    cockpit = wb.show()
    cockpit
"""
FAILING = """
    with contextlib.suppress(KeyError), wb.record("later"), wb.span("look up"):
        raise KeyError("city")
"""


def test_findings_lead_to_spans_that_people_score(open_notebook):
    notebook = open_notebook([AGENT, FAILING], size=(1600, 1100))
    notebook.run_cell(0)
    view = notebook.output(0).locator(".wb-cockpit")
    view.get_by_role("button", name="Findings").click()
    view.get_by_role("button", name="“fetch” failed: OSError: <b>down</b>").click()
    details = view.get_by_label("Span details")
    expect(details.locator(".wb-annotation")).to_contain_text("confidence 0.25")
    assert notebook.evaluate("cockpit.selection == fetch.span_id")

    details.get_by_role("button", name="Bad").click()
    expect(details.get_by_role("button", name="Bad", pressed=True)).to_be_visible()
    details.get_by_role("button", name="Add a note").click()
    # Keys that are the notebook's shortcuts.
    details.get_by_role("textbox", name="Note").press_sequentially("add a mad <i>dd</i>")
    details.get_by_role("button", name="Save").click()
    expect(details.locator(".wb-annotation").last).to_contain_text("add a mad <i>dd</i>")

    panel = open_panel(notebook)
    span_row(panel, "fetch").click()
    panel.get_by_role("button", name="Remove the score confidence").click()
    expect(panel.locator(".wb-annotation")).to_have_count(2)
    panel.get_by_role("button", name="Add a score").click()
    panel.get_by_role("textbox", name="Name").fill("severity")
    panel.get_by_role("textbox", name="Value").fill("3")
    panel.get_by_role("textbox", name="Value").press("Enter")
    expect(details.locator(".wb-annotation").last).to_contain_text("severity 3")
    assert notebook.evaluate(
        "wb.run.annotations().fillna({'name': 'note', 'value': -1})"
        "[['span_name', 'name', 'value', 'source']].values.tolist()"
    ) == [
        ["fetch", "good", 0, "human"],
        ["fetch", "note", -1, "human"],
        ["fetch", "severity", 3, "human"],
    ]

    # Half a note outlasts another tab, and a new run, which the other view does move to.
    note = details.get_by_role("textbox", name="Note")
    details.get_by_role("button", name="Add a note").click()
    note.fill("half a")
    view.get_by_role("tab", name="Events").click()
    notebook.run_cell(1)
    expect(panel.locator(".wb-header")).to_contain_text("laterfailed")
    expect(view.get_by_label("Run", exact=True)).not_to_have_value("")
    view.get_by_role("tab", name="Spans").click()
    expect(note).to_have_value("half a")

    assert "fetch" in export_from(view, "OTLP").read_text()
    picker = view.get_by_label("Run", exact=True)
    picker.focus()
    picker.select_option(picker.locator("option", has_text="failed: later").get_attribute("value"))
    expect(view.locator(".wb-header")).to_contain_text("KeyError: 'city'")
    wait_until(lambda: notebook.evaluate("cockpit.selection is None"), "no selection")
