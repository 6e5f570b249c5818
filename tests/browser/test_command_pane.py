"""A command's pane: its output as it comes, its end, its files, and the cancel button."""

from concurrent.futures import ThreadPoolExecutor

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.support.needs import program
from tests.support.standalone import Standalone
from workbench import Workbench
from workbench.util.awaiting import run_sync

SCRIPT = r"""echo a,b > table.csv; ln -s table.csv link
printf '10%%\r\033[32m<b>done</b>\033[0m\n'; echo careful >&2; sleep 200"""


def test_a_running_command_is_watched_and_cancelled(page, tmp_path):
    program("bwrap")
    store = tmp_path / "store"
    with ThreadPoolExecutor(1) as pool, Workbench(store=store) as wb, Standalone(store) as served:
        ws = wb.execution("chat", limits={"idle_timeout_seconds": 200})
        running = pool.submit(run_sync, ws.exec(SCRIPT, timeout_seconds=200))
        page.goto(served.page)
        page.get_by_role("treeitem").filter(has_text="$ echo a,b").click()
        pane = page.get_by_label("Span details")
        expect(pane.locator("[data-stream=stdout]")).to_have_text("<b>done</b>")
        expect(pane.locator("[data-stream=stderr]")).to_have_text("careful")
        expect(pane.locator(".wb-terminal-end")).to_contain_text("Running")

        pane.get_by_role("button", name="Cancel").click()
        expect(pane.locator(".wb-terminal-end")).to_have_text("Cancelledexit 130")
        assert running.result().status == "cancelled"
        expect(pane.locator("[data-change=written]")).to_have_text("table.csv4 B")
        expect(pane.locator("[data-change=skipped]")).to_contain_text("symbolic link")
        pane.get_by_role("button", name="table.csv").click()
        expect(pane.get_by_label("Content of table.csv")).to_have_text("a,b")
        found = Axe().run(page, context=".wb-terminal")
        assert found.violations_count == 0, found.generate_report()

        run_sync(
            ws.exec("echo Hello > kept.md", expected_outputs=[{"path": "kept.md", "promote": True}])
        )
        page.get_by_role("treeitem").filter(has_text="$ echo Hello").click()
        expect(pane.get_by_role("button", name="wrote chat/kept.md")).to_be_visible()
        pane.locator(".wb-changed-files").get_by_role("button", name="kept.md").click()
        expect(page.get_by_label("Artifact details")).to_contain_text("Hello")
