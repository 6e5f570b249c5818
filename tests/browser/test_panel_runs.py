"""The run browser, and the panel at its narrowest, by keyboard, and with hostile text."""

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.support import many_runs
from tests.support.panel import open_panel, resize_panel, span_row
from workbench import Workbench

MARKUP = "<img src=x onerror='window.ran = true'><b>bold</b>"


def record(wb, name, *, tokens=0, fails=False):
    usage = {"gen_ai.request.model": "gpt-4o-mini", "gen_ai.usage.input_tokens": tokens}
    with wb.record(name):
        try:
            with wb.span(f"{name} step", attributes=usage if tokens else {}):
                if fails:
                    raise TimeoutError
        except TimeoutError:
            pass


@pytest.fixture
def notebook(open_notebook):
    notebook = open_notebook(["pass"])
    notebook.hide_sidebar()
    return notebook


@pytest.fixture
def script(notebook):
    """A process other than the kernel, which writes to the store beside the notebook."""
    with Workbench(store=notebook.folder / ".workbench") as wb:
        yield wb


def test_runs_appear_live_and_are_searched_sorted_renamed_and_deleted(notebook, script):
    panel = open_panel(notebook)
    notebook.command("workbench:browse-runs")
    names = panel.locator(".wb-run strong")
    record(script, "cheap", tokens=1_000)
    expect(names).to_have_text(["cheap"])
    record(script, "dear", tokens=1_000_000, fails=True)
    with script.record("busy"):
        expect(names).to_have_text(["busy", "dear", "cheap"])
        busy = panel.get_by_role("group", name="busy")
        expect(busy).to_contain_text("running")
        expect(busy.get_by_role("button", name="Delete")).to_be_disabled()
    expect(busy.get_by_role("img", name="finished")).to_be_visible()
    dear = panel.get_by_role("group", name="dear")
    for fact in (" ms", "1 span", "1 error", "1,000,000 → 0 tok", "$0.150"):
        expect(dear).to_contain_text(fact)

    panel.get_by_label("Sort by").select_option("Cost")
    expect(names).to_have_text(["dear", "cheap", "busy"])
    panel.get_by_role("button", name="Reverse the order").click()
    expect(names).to_have_text(["cheap", "dear", "busy"])
    panel.get_by_label("Search runs").fill("DEAR")
    expect(names).to_have_text(["dear"])
    panel.get_by_label("Search runs").clear()

    dear.get_by_role("button", name="Rename").click()
    panel.get_by_label("New name").fill(" ")
    panel.get_by_label("New name").press("Enter")
    expect(panel.get_by_role("alert")).to_contain_text("name")
    panel.get_by_label("New name").fill("best")
    panel.get_by_label("New name").press("Enter")
    expect(names).to_have_text(["cheap", "best", "busy"])
    busy.get_by_role("button", name="Delete").click()
    panel.get_by_role("alertdialog").get_by_role("button", name="Delete").click()
    # The question already hides its name, so only the row's going shows that it is deleted.
    expect(busy).to_have_count(0)
    expect(names).to_have_text(["cheap", "best"])
    assert [run.name for run in script.runs()] == ["best", "cheap"]

    names.first.click()
    expect(span_row(panel, "cheap step")).to_be_visible()
    notebook.command("workbench:open-store", path=f"{notebook.folder.name}/.workbench")
    notebook.page.wait_for_selector(".wb-place:text('.workbench')")
    notebook.command("workbench:follow-latest")
    record(script, "newest")
    expect(span_row(panel, "newest step")).to_be_visible()


def test_yesterdays_failures_among_300_runs_are_listed_again_after_one_is_opened(notebook):
    many_runs.add_tickets(notebook.folder / ".workbench")
    panel = open_panel(notebook)
    assert panel.bounding_box()["width"] > 400
    resize_panel(notebook, 250)
    panel.get_by_role("button", name="300 runs").click()
    names = many_runs.list_yesterdays_failures(panel)
    panel.get_by_label("Search runs").fill("failed")
    expect(panel.locator(".wb-run-progress")).to_have_count(0)
    check_page(panel)

    names.last.click()
    expect(panel.locator(".wb-header [role=status]")).to_have_text("failed")
    assert panel.locator(".wb-title").evaluate("name => name.scrollWidth === name.clientWidth")
    assert many_runs.export_from(panel, "Bundle").name == "ticket-70.wbrun"
    check_page(panel)
    panel.get_by_role("button", name="Runs").click()
    expect(names).to_have_text(many_runs.yesterdays_failures_by_cost())
    expect(names.last).to_be_in_viewport()
    expect(panel.get_by_label("Search runs")).to_have_value("failed")


def check_page(panel):
    """Nothing serious for a screen reader, nothing cut off, and no markup come to life."""
    report = Axe().run(panel.page, context="#workbench-panel").response
    serious = [v for v in report["violations"] if v["impact"] in ("serious", "critical")]
    assert [(v["id"], [node["html"] for node in v["nodes"]]) for v in serious] == []
    outside = """panel => [...panel.querySelectorAll("button, input, select")]
        .filter(e => e.getBoundingClientRect().right > panel.getBoundingClientRect().right + 1)
        .map(e => e.outerHTML)"""
    assert panel.evaluate(outside) == []
    expect(panel.locator("img, b:text-is('bold')")).to_have_count(0)
    assert not panel.page.evaluate("window.ran")


def tab_to(panel, target, key="Tab"):
    expect(target).to_be_visible()
    for _ in range(60):
        if target.evaluate("element => element === document.activeElement"):
            return
        panel.page.keyboard.press(key)
    pytest.fail(f"The keyboard never reaches {target}")


def test_it_is_accessible_by_keyboard_at_280_px_and_text_stays_text(notebook, script):
    panel, keyboard = open_panel(notebook, width=280), notebook.page.keyboard
    expect(panel).to_contain_text("No run yet")
    check_page(panel)
    record(script, "doomed", tokens=5, fails=True)
    message = [{"role": "user", "parts": [{"type": "text", "content": MARKUP}]}]
    with (
        script.record(MARKUP),
        script.span(MARKUP, kind="llm", attributes={"gen_ai.input.messages": message}),
    ):
        script.workspace.write("page.html", MARKUP)

    keyboard.press("ControlOrMeta+Shift+c")
    keyboard.type("Browse Workbench Runs")
    expect(notebook.page.locator(".lm-CommandPalette-item.lm-mod-active")).to_contain_text("Browse")
    keyboard.press("Enter")
    expect(panel.locator(".wb-run strong")).to_have_text([MARKUP, "doomed"])
    check_page(panel)
    tab_to(panel, panel.get_by_label("Search runs"))
    for key in ("ArrowDown", "ArrowDown", "F2"):
        keyboard.press(key)
    expect(panel.get_by_label("New name")).to_be_focused()
    check_page(panel)
    keyboard.type("gone\n")
    expect(panel.get_by_role("group", name="gone").locator(".wb-run-open")).to_be_focused()
    keyboard.press("Delete")
    expect(panel.get_by_role("button", name="Cancel")).to_be_focused()
    check_page(panel)
    keyboard.press("Shift+Tab")
    keyboard.press("Enter")
    expect(panel.locator(".wb-run")).to_have_count(1)
    expect(panel.get_by_label("Search runs")).to_be_focused()
    keyboard.press("ArrowDown")
    keyboard.press("Enter")

    tab_to(panel, panel.get_by_role("tree"))
    keyboard.press("ArrowDown")
    details = panel.get_by_role("region", name="Span details")
    expect(details.locator("header").first).to_contain_text(MARKUP)
    expect(details.locator(".wb-section").first).to_contain_text(MARKUP)
    check_page(panel)
    notebook.set_theme("dark")
    check_page(panel)

    tab_to(panel, panel.get_by_role("tab", name="Spans"), "Shift+Tab")
    for _ in range(4):
        keyboard.press("ArrowRight")
    tab_to(panel, panel.get_by_role("listbox"))
    keyboard.press("ArrowDown")
    expect(panel.locator(".wb-pane")).to_contain_text(MARKUP)
    check_page(panel)
