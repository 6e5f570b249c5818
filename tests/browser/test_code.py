"""From a failure to its line, its variables and the debugger."""

from playwright.sync_api import expect

from tests.support.notebook_page import PANEL
from tests.support.panel import open_panel, span_row

CELLS = [
    "%load_ext workbench\nimport shop",
    "@wb.trace(kind='tool')\ndef refund(order):\n    due = 6 * 7\n    return shop.share(due, 0)",
    "with wb.record('refunds') as run:\n    refund('A-1')",
    "run.debug('refund')",
]
SHOP = "# Sums.\ndef share(total, people):\n    rest = total + 1000\n    return total / people\n"


def test_from_the_panel(open_notebook):
    notebook = open_notebook(CELLS)
    page = notebook.page
    (notebook.folder / "shop.py").write_text(SHOP)
    panel = open_panel(notebook)
    notebook.run_all(wait=False)
    span_row(panel, "refund").click()
    expect(panel.locator(".wb-failure")).to_contain_text("return total / people")
    panel.get_by_role("button", name="Local variables").click()
    expect(panel.locator(".wb-locals")).to_contain_text("rest 1042")

    notebook.wait_until_done(check=False)
    notebook.run_cell(3, wait=False)
    prompt = notebook.cell(3).locator(".jp-Stdin-input").last
    for typed in ("p rest * 2", "up", "p due * 101", "q"):
        expect(prompt).to_have_value("")
        prompt.fill(typed)
        page.keyboard.press("Enter")
    notebook.wait_until_done(check=False)
    assert not notebook.outputs(3).error
    notebook.wait_for_output(3, "2084")
    notebook.wait_for_output(3, "4242")

    panel.get_by_role("button", name="cell 2, line 2").click()
    page.wait_for_function(
        f"""{PANEL}.content.activeCellIndex === 1
        && {PANEL}.content.activeCell.editor.getCursorPosition().line === 1"""
    )
    panel.get_by_role("button", name="shop.py, line 4, in share").click()
    page.wait_for_function(f"{PANEL}.content.editor?.getCursorPosition().line === 3")
