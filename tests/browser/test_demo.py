import sys
import sysconfig
from pathlib import Path

import nbformat
import pytest
from playwright.sync_api import expect

from tests.browser.test_debugger import button, paused
from tests.support.notebook_page import NotebookPage
from tests.support.panel import span_row
from tests.support.server import JupyterServer, write_json

COMMAND = Path(sysconfig.get_path("scripts"), "workbench")


@pytest.fixture
def demo(tmp_path, chromium, tabs):
    # Many users have a "python3" kernel of their own, in which Workbench is not installed.
    theirs = {"argv": ["/no/such/python"], "display_name": "Theirs", "language": "python"}
    write_json(tmp_path / "data/kernels/python3/kernel.json", theirs)
    command = [COMMAND, "demo", "my tour", "--", "--no-browser"]
    with JupyterServer(tmp_path, command=command, env={"JUPYTER_PREFER_ENV_PATH": "0"}) as server:
        server.set_setting(
            "@jupyterlab/apputils-extension:notification", {}
        )  # As a new user has it.
        first = min((server.root / "my tour").glob("*.ipynb"))
        tabs.append(NotebookPage(chromium, server, first, route="", size=(1366, 768)))
        yield tabs[-1]


def test_the_demo_opens_the_first_tutorial_which_is_shown_live_and_rerun_with_no_typing(demo):
    last = len(nbformat.read(demo.path, 4).cells) - 1
    demo.scroll_to(last)
    demo.wait_for_output(last, "Oman gained most")
    expect(demo.output(last)).not_to_contain_text("model not found")
    demo.scroll_to(0)

    demo.run_all(wait=False)

    cockpit = demo.output(last).locator(".wb-cockpit")
    expect(cockpit.get_by_text("researcher").first).to_be_in_viewport()
    assert demo.is_running(last)
    demo.wait_until_done()
    demo.wait_for_output(last, "Oman gained most")
    expect(cockpit).to_contain_text("1 error")
    assert demo.evaluate("__import__('sys').prefix") == sys.prefix
    expect(demo.page.get_by_text("Jupyter news")).to_have_count(0)

    span_row(cockpit, "execute_tool country_history").first.click()
    expect(cockpit.get_by_role("group", name="Rerun from here")).to_contain_text("country_history")
    button(cockpit, "Rerun from here").click()
    expect(paused(cockpit, "before the tool country_history")).to_have_count(3)
    expect(cockpit.locator('[data-effect="served"]').first).to_be_attached()

    button(paused(cockpit).last, "Step back").click()
    button(paused(cockpit, "before the model"), "Continue").click()
    expect(cockpit.get_by_label("Compare with", exact=True)).to_be_visible()
    expect(cockpit.locator(".wb-header")).to_contain_text("finished")
