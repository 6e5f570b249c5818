"""Approving generated tools in the cockpit."""

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.support.sandboxes import bubblewrap
from tests.support.standalone import Standalone
from tests.toolbox.support import ids, run
from workbench import Workbench
from workbench.util.awaiting import run_sync


def test_pending_tools_are_reviewed_approved_and_declined(tmp_path, page):
    bubblewrap()
    with Workbench(store=tmp_path) as wb, Standalone(tmp_path) as served:
        sandbox = run_sync(
            wb.with_sandbox(**ids(), promotion_policy="operator_approval").__aenter__()
        )
        try:
            code = "return '<b>bold</b>'"
            for name in ("wanted", "unwanted", "undecided"):
                run_sync(run(sandbox, code, tool_name=name, description="<i>Shouts.</i>"))
            wb.flush()
            page.goto(served.page)
            waiting = page.get_by_role("region", name="Tools that wait for approval")
            wanted = waiting.get_by_role("group", name="wanted", exact=True)
            wanted.get_by_role("button", name="Review").click()
            expect(wanted).to_contain_text(f"<i>Shouts.</i>{code}Worked 1 time")
            assert Axe().run(page, ".wb-pending-tools").violations_count == 0

            wanted.get_by_role("button", name="Approve").click()
            expect(wanted).to_have_count(0)
            waiting.get_by_role("group", name="unwanted").get_by_text("Decline").click()
            expect(waiting.get_by_role("group")).to_have_count(1)
            assert [tool.name for tool in run_sync(sandbox.list_tools())] == ["wanted"]
        finally:
            run_sync(sandbox.__aexit__())
        expect(waiting).to_have_count(0)
