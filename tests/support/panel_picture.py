"""Retakes the screenshots in docs/reference/panel.md: `python -m tests.support.panel_picture`."""

import tempfile
from pathlib import Path

import nbformat
from playwright.sync_api import expect

from tests.support.browser import Tab, launch_chromium
from tests.support.many_runs import add_tickets, list_yesterdays_failures
from tests.support.needs import ROOT
from tests.support.notebook_page import NotebookPage
from tests.support.panel import open_panel, span_row
from tests.support.server import JupyterServer
from tests.support.standalone import Standalone

TUTORIAL = ROOT / "notebooks" / "05-use-the-side-panel.ipynb"
PICTURE = ROOT / "docs" / "images" / "panel.png"
CELLS = [
    "%load_ext workbench\n%run -i desk.py",
    'answer("A-17")',
    'answer("Z-99", model="gpt-4o")',
    'answer("B-42", seconds=600)  # The kernel is stuck here.',
]


def main() -> None:
    (desk,) = (cell.source for cell in nbformat.read(TUTORIAL, 4).cells if cell.id == "desk")
    with (
        tempfile.TemporaryDirectory() as home,
        JupyterServer(Path(home)) as server,
        launch_chromium() as browser,
    ):
        path = server.write_notebook(CELLS, "support.ipynb")
        path.with_name("desk.py").write_text(desk)
        notebook = NotebookPage(browser, server, path, size=(1200, 820), scale=1.5)
        notebook.hide_sidebar()
        panel = open_panel(notebook, width=460)
        notebook.run_all(wait=False)
        expect(notebook.cell(3).locator(".wb-badge")).to_contain_text("3 spans")
        span_row(panel, "chat gpt-4o").last.click()
        expect(panel).to_contain_text("not one of ours")
        notebook.page.mouse.move(0, 0)
        PICTURE.parent.mkdir(exist_ok=True)
        notebook.screenshot(PICTURE)

        add_tickets(store := Path(home, ".workbench"))
        with Standalone(store) as served:
            page = Tab(browser, size=(1100, 460), scale=1.5).page
            page.goto(f"{served.page}#?page=runs")
            list_yesterdays_failures(page.locator("body"))
            page.screenshot(path=PICTURE.with_name("runs.png"))


if __name__ == "__main__":
    main()
