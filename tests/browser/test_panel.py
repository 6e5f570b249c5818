"""The side panel follows a notebook, whatever happens to its kernel and its page."""

import os
import signal

import pytest
from playwright.sync_api import expect

from tests.support.notebook_page import PANEL, NotebookPage
from tests.support.panel import open_panel, side_panel, span_row
from tests.support.server import JupyterServer
from tests.support.waiting import wait_until

LOAD = "%load_ext workbench\nimport time"
BLOCKED = """
    with wb.span("stuck", attributes={"question": "why " * 1800 + "THE END"}):
        time.sleep(600)
"""


def step(name):
    return f"{LOAD}\nwith wb.span({name!r}): pass"


def expect_whole_open_span(panel):
    row = span_row(panel, "stuck")
    expect(row).to_have_attribute("data-status", "running")
    row.click()
    details = panel.get_by_role("region", name="Span details")
    details.get_by_role("button", name="Load more of them").click()
    expect(details.get_by_text("Some long values are cut")).to_have_count(0)
    while (more := details.get_by_role("button", name="Show")).count():
        more.first.click()
    expect(details).to_contain_text("THE END")


def test_it_shows_a_blocked_cell_over_a_reload_and_then_its_death(open_notebook):
    notebook = open_notebook([LOAD, BLOCKED])
    panel = open_panel(notebook)
    expect(panel).to_contain_text("%load_ext workbench")
    expect(notebook.page.get_by_role("tab", name="Workbench")).to_be_visible()
    pid = notebook.evaluate("__import__('os').getpid()")
    notebook.run_all(wait=False)
    expect_whole_open_span(panel)

    notebook.save()
    wait_for_workspace(notebook, '"current":"workbench-panel"')
    notebook.reload()
    expect_whole_open_span(panel)
    expect(notebook.cell(1).locator(".wb-badge")).to_have_text("1 span")

    os.kill(pid, signal.SIGKILL)
    expect(panel).to_contain_text("This run was interrupted")
    expect(span_row(panel, "stuck")).to_have_attribute("data-status", "interrupted")


def wait_for_workspace(notebook, *texts):
    """JupyterLab saves its layout a little after each change."""
    name = notebook.page.url.split("/workspaces/")[1].split("/")[0]
    folder = notebook.server.home / "workspaces"
    wait_until(
        lambda: any(all(t in path.read_text() for t in texts) for path in folder.glob(f"{name}*")),
        "the layout to be saved",
    )


def test_it_switches_between_notebooks_unless_pinned(open_notebook, jupyter):
    notebook = open_notebook([step("in the first")])
    second = jupyter.write_notebook([step("in the second")], "second.ipynb")
    panel = open_panel(notebook)

    def switch_to(path):
        notebook.command("docmanager:open", path=path.relative_to(jupyter.root).as_posix())
        notebook.page.wait_for_function(f"{PANEL}.title.label === {path.name!r}")
        notebook.wait_for_kernel()

    notebook.run_all()
    span_row(panel, "in the first").click()
    switch_to(second)
    expect(panel).to_contain_text("No run yet")
    notebook.run_all()
    expect(panel.get_by_role("treeitem")).to_contain_text(["in the second"])
    switch_to(notebook.path)
    expect(span_row(panel, "in the first")).to_have_attribute("aria-selected", "true")

    panel.get_by_role("button", name="Pin").click()
    switch_to(second)
    panel.get_by_role("button", name="Open in the main area").click()
    wide = notebook.page.locator("#workbench-wide")
    expect(span_row(wide, "in the first")).to_be_visible()
    wide.get_by_role("button", name="Pin").click()
    expect(span_row(wide, "in the second")).to_be_visible()

    wait_for_workspace(notebook, '"current":"workbench-wide:wide"', '"pinned":null')
    # Without the notebook's path, which would bring that to the front.
    notebook.page.goto(notebook.page.url.split("/tree/")[0])
    expect(wide.locator(".wb-panel")).to_be_visible()
    expect(span_row(panel, "in the first")).to_be_visible()
    expect(panel.get_by_role("button", name="Pin")).to_have_attribute("aria-pressed", "true")


@pytest.fixture(scope="module")
def hub(tmp_path_factory):
    with JupyterServer(tmp_path_factory.mktemp("hub"), base_url="/user/ada/") as server:
        yield server


@pytest.mark.parametrize("frontend", ["lab", "notebook"])
def test_it_works_under_a_prefix(chromium, tabs, hub, frontend):
    notebook = NotebookPage(chromium, hub, [LOAD, BLOCKED], frontend=frontend)
    tabs.append(notebook)
    panel = open_panel(notebook)
    notebook.run_all(wait=False)
    expect_whole_open_span(panel)
    expect(notebook.cell(1).locator(".wb-badge")).to_have_text("1 span")
    if frontend == "notebook":
        notebook.save()
        notebook.reload()
        expect(span_row(panel, "stuck")).to_be_visible()
    (kernel,) = hub.api("kernels")
    hub.api(f"kernels/{kernel['id']}/interrupt", "POST")
    expect(span_row(panel, "stuck")).to_have_attribute("data-status", "error")
    hub.shut_down_kernels()


def test_cells_and_spans_link_both_ways(open_notebook, jupyter):
    priced = """
        usage = {"gen_ai.request.model": "gpt-4o-mini", "gen_ai.usage.input_tokens": 1_000_000}
        with wb.record("earlier"):
            with wb.span("chat", kind="llm", attributes=usage): pass
            try:
                with wb.span("search"): raise TimeoutError
            except TimeoutError: pass
    """
    ambient = ["with wb.span('one'): pass", *["pass"] * 40, "with wb.span('two'): pass"]
    notebook = open_notebook([LOAD, priced, *ambient])
    page, panel = notebook.page, side_panel(notebook)
    notebook.run_all()
    notebook.scroll_to(0)

    notebook.cell(1).get_by_role("button", name="2 spans, 1 error, $0.150").click()
    expect(panel.get_by_role("treeitem")).to_contain_text(["chat", "search"])
    expect(notebook.cell(0).locator(".wb-badge")).to_have_count(0)
    notebook.cell(2).locator(".wb-badge").press("Enter")
    expect(panel.get_by_role("treeitem")).to_contain_text(["one"])
    expect(panel.get_by_role("treeitem")).to_have_count(1)

    panel.get_by_role("button", name="only cell 3").click()
    span_row(panel, "two").click()
    wait_until(lambda: notebook.evaluate("wb.selection and wb.selection['name']") == "two", "it")
    panel.get_by_role("button", name="Jump to cell").click()
    expect(notebook.cell(43)).to_be_in_viewport()
    assert page.evaluate(f"{PANEL}.content.activeCellIndex") == 43

    notebook.command("notebook:delete-cell")
    panel.get_by_role("button", name="Jump to cell").click()
    expect(panel.get_by_role("alert")).to_contain_text("That cell is no longer in test.ipynb")

    # Another run is opened, in which nothing is selected.
    notebook.scroll_to(0)
    notebook.cell(1).locator(".wb-badge").click()
    wait_until(lambda: notebook.evaluate("wb.selection is None"), "no selection")
    folder = notebook.folder.name
    page.evaluate(f"() => {PANEL}.context.rename('renamed.ipynb')")
    expect(panel.locator(".wb-place")).to_have_attribute("title", f"{folder}/renamed.ipynb")
    span_row(panel, "search").click()
    panel.get_by_role("button", name="Jump to cell").click()
    page.wait_for_function(f"{PANEL}.content.activeCellIndex === 1")

    # A cell's filter moves to its next execution: in a new run, and in the same one.
    for index, spans in {1: ["chat", "search"], 2: ["one"]}.items():
        notebook.cell(index).locator(".wb-badge").click()
        notebook.run_cell(index)
        count = page.evaluate(f"{PANEL}.content.widgets[{index}].model.executionCount")
        expect(panel.get_by_role("button", name=f"only cell {count}")).to_be_visible()
        expect(panel.locator("[role=treeitem] .wb-name")).to_have_text(spans)

    try:
        notebook.command("settingeditor:open", query="Workbench")
        page.get_by_role("checkbox", name="Cell badges").uncheck()
        expect(page.locator(".wb-badge")).to_have_count(0)
    finally:
        jupyter.set_setting("agent-workbench:panel", {})


def test_it_says_why_it_shows_nothing_and_rests_when_hidden(open_notebook):
    notebook = open_notebook(["from workbench import Workbench\nwb = Workbench()"])
    sockets = []
    notebook.page.on("websocket", lambda socket: sockets.append(socket))
    notebook.run_all()
    assert sockets == []
    panel = open_panel(notebook)
    expect(panel).to_contain_text("This workbench is in RAM")

    store = notebook.folder / ".workbench"
    store.mkdir()
    (store / "journal.db").write_bytes(b"not a database" * 100)
    expect(panel.get_by_role("alert")).to_contain_text("file is not a database")
    notebook.command("workbench:open-store", path="../elsewhere")
    expect(panel).to_contain_text("is not under this Jupyter server's root folder")

    (feed,) = sockets
    with feed.expect_event("close"):
        notebook.page.get_by_role("tab", name="Workbench").click()
    expect(panel.locator("*")).to_have_count(0)
