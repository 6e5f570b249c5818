"""The side panel of a notebook's page."""

from playwright.sync_api import Locator, expect

from tests.support.notebook_page import NotebookPage


def open_panel(notebook: NotebookPage, width: int | None = None) -> Locator:
    """Opens it as a user would, with the notebook's toolbar button."""
    notebook.page.locator('.jp-Toolbar [data-command="workbench:open"]:visible').click()
    panel = side_panel(notebook)
    expect(panel.locator(".wb-panel")).to_be_visible()
    # It widens itself when it is first shown.
    notebook.page.wait_for_function("document.getElementById('workbench-panel').offsetWidth > 320")
    if width:
        resize_panel(notebook, width)
    return panel


def side_panel(notebook: NotebookPage) -> Locator:
    return notebook.page.locator("#workbench-panel")


def resize_panel(notebook: NotebookPage, width: int) -> None:
    box, mouse = side_panel(notebook).bounding_box(), notebook.page.mouse
    edge, middle = box["x"] - 1, box["y"] + box["height"] / 2
    mouse.move(edge, middle)
    mouse.down()
    mouse.move(edge + box["width"] - width, middle, steps=2)
    mouse.up()
    notebook.page.wait_for_function(
        "width => Math.abs(document.getElementById('workbench-panel').offsetWidth - width) < 3",
        arg=width,
    )


def span_row(panel: Locator, name: str) -> Locator:
    return panel.get_by_role("treeitem").filter(has=panel.page.get_by_text(name, exact=True))
