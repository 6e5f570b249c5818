"""The page of `workbench serve`, and importing by a drop, there and in the side panel."""

import json
import re

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.support import many_runs
from tests.support.panel import open_panel, span_row
from tests.support.standalone import Standalone, request_of, span
from workbench import Workbench
from workbench.views import pages

FILES = """files => {
    const transfer = new DataTransfer();
    for (const [name, text] of Object.entries(files)) transfer.items.add(new File([text], name));
    return transfer;
}"""


@pytest.fixture
def served(tmp_path):
    with Standalone(tmp_path / "store") as served:
        yield served


def test_spans_show_live_and_runs_are_chosen_and_renamed(served, page):
    page.goto(served.page)
    expect(page.locator("main")).to_contain_text(f"Bearer%20{served.token}")
    assert page.locator(".wb-panel").bounding_box()["height"] == page.viewport_size["height"]
    served.send(span(2, 1, name="<b>child</b>"))
    child = span_row(page.locator("main"), "<b>child</b>")
    expect(child).to_have_attribute("aria-level", "1")
    served.send(span(1, name="checkout"))
    expect(child).to_have_attribute("aria-level", "2")
    expect(page.locator(".wb-header")).to_contain_text("checkoutfinished")
    served.send(span(1, trace=2, name="refund"))
    expect(page.locator(".wb-title")).to_have_text("refund")

    page.locator(".wb-run-open", has_text="checkout").click()
    expect(child).to_be_visible()
    page.reload()
    expect(child).to_be_visible()
    page.locator(".wb-run-open", has_text="checkout").press("F2")
    page.get_by_label("New name").fill("mine")
    page.keyboard.press("Enter")
    expect(page.locator(".wb-title")).to_have_text("mine")

    expect(page.locator("body")).to_have_css("background-color", "rgb(255, 255, 255)")
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", "rgb(20, 21, 23)")
    results = Axe().run(page)
    assert results.violations_count == 0, results.generate_report()


def test_failures_among_300_runs_are_listed_grouped_searched_and_exported(served, page, tmp_path):
    many_runs.add_tickets(tmp_path / "store")
    page.goto(served.page)
    runs, main, title = page.get_by_label("Runs", exact=True), page.locator("main"), ".wb-title"
    page.get_by_role("button", name="Show as a table").click()
    names, dearest = (
        many_runs.list_yesterdays_failures(runs),
        many_runs.yesterdays_failures_by_cost(),
    )
    expect(runs.locator(".wb-cause")).to_have_text(
        [
            "15 TimeoutError: The carrier gave no answer for parcel … in … s",
            "5 RateLimitError: Error code: 429 - try again in …",
        ]
    )
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        results = Axe().run(page)
        assert results.violations_count == 0, results.generate_report()
    names.last.click()
    expect(main.locator(".wb-header")).to_contain_text(f"{dearest[-1]}failed")
    expect(main.get_by_role("treeitem", selected=True)).to_contain_text("track")
    page.go_back()
    expect(main).to_have_count(0)
    expect(names.last).to_be_in_viewport()
    page.reload()
    expect(names).to_have_text(dearest)
    runs.get_by_role("button", name="Cost", exact=True).click()
    expect(names).to_have_text(dearest[::-1])

    runs.locator(".wb-cause").last.click()
    runs.get_by_label("User", exact=True).select_option("ada")
    runs.get_by_label("Tag", exact=True).select_option("prompt=v0")
    expect(names).to_have_count(5)
    runs.get_by_role("button", name="Clear filters").click()
    runs.get_by_label("Score", exact=True).select_option("quality")
    runs.get_by_label("Value").fill("> 0.7")
    expect(runs.get_by_role("status")).to_contain_text("15 of 300 runs")
    runs.get_by_role("button", name="Clear filters").click()

    runs.get_by_label("Search runs").fill("the parcel")
    runs.get_by_role("button", name="Go on").click()
    expect(runs.get_by_role("status")).to_contain_text(re.compile("^300 runs"))
    runs.get_by_label("Search runs").fill("ada</b> is HELD")
    expect(runs.locator(".wb-run-match mark")).to_have_text(["Ada</b> is held"])
    names.click()
    expect(main.get_by_label("Span details")).to_contain_text(many_runs.SAID)
    expect(main.get_by_role("treeitem", selected=True)).to_contain_text("track")
    assert "Rotterdam" in many_runs.export_from(main, "OTLP").read_text()
    assert many_runs.export_from(main, "Web page").name == "ticket-42.html"
    assert len(Workbench().load(many_runs.export_from(main, "Bundle")).spans()) == 3

    link = page.url
    runs.locator(".wb-run-open").press("Delete")
    runs.get_by_role("alertdialog").get_by_role("button", name="Delete").click()
    expect(page.locator(title)).to_have_text("ticket 297")
    page.goto(link)
    expect(main.get_by_role("alert")).to_contain_text("It was deleted")
    expect(page.locator(title)).to_have_count(0)
    page.goto(f"{served.page}#{7:032x}")
    expect(page.locator(title)).to_have_text("ticket 7")
    served.http.delete(f"/runs/{7:032x}")
    expect(page.locator(title)).to_have_text("ticket 297")


def test_a_match_in_a_very_large_run_opens_on_its_page(served, page, monkeypatch):
    monkeypatch.setattr(pages, "MOST_RECORDS", 20)
    monkeypatch.setattr(pages, "PAGE_RECORDS", 10)
    served.send(*(span(n, attributes={"output": f"Reply {n}."}) for n in range(1, 30)))
    page.goto(f"{served.page}#?text=reply+23.")
    page.locator(".wb-run-match").click()
    expect(page.get_by_label("Span details")).to_contain_text("Reply 23.")


def import_files(page, view, tmp_path):
    # Larger than one piece of an upload.
    trace = json.dumps(request_of(span(1, name="dropped"))) + " " * 1_500_000
    dragged = {"dataTransfer": page.evaluate_handle(FILES, {"a.txt": "no", "shop.json": trace})}
    view.dispatch_event("dragenter", dragged)
    view.get_by_text("Drop to import").dispatch_event("drop", dragged)
    expect(span_row(view, "dropped")).to_be_visible()
    expect(view.get_by_role("alert")).to_contain_text("Cannot import a.txt: it is not valid JSON")
    expect(view.get_by_text("Drop to import")).to_be_hidden()

    wb = Workbench()
    with wb.record("bundled") as run, wb.span("chosen"):
        pass
    with page.expect_file_chooser() as chooser:
        view.get_by_role("button", name="Import a file").press("Enter")
    chooser.value.set_files(run.export(tmp_path / "run.wbrun"))
    expect(span_row(view, "chosen")).to_be_visible()
    expect(view.get_by_role("alert")).to_be_hidden()


def test_files_are_imported_on_the_page(served, page, tmp_path):
    page.goto(served.page)
    import_files(page, page.locator(".wb-panel"), tmp_path)
    assert [run.name for run in served.runs()] == ["bundled", "shop"]


def test_files_are_imported_in_the_panel_which_also_shows_what_is_received(open_notebook, tmp_path):
    notebook = open_notebook(["pass"])
    panel = open_panel(notebook).locator(".wb-panel")
    import_files(notebook.page, panel, tmp_path)
    notebook.command("workbench:browse-runs")
    with Standalone(notebook.folder / ".workbench") as served:
        served.send(span(1, name="received"))
    expect(panel.locator(".wb-run strong")).to_have_text(["received", "bundled", "shop"])
