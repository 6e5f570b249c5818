"""How live the side panel is, and what it costs at rest: python -m benchmarks.panel

The delays are measured as in benchmarks.live, and the inline widget is their peer. The cost is the
processor time of the Jupyter server and the browser, beyond that before the panel was first opened.
"""

import argparse
import tempfile
import time
from pathlib import Path

import psutil
from playwright.sync_api import Browser

from benchmarks.live import SETUP, SPANS, WATCH, WAYS_TO_WAIT, report_delays, run
from tests.support.browser import launch_chromium
from tests.support.notebook_page import NotebookPage
from tests.support.panel import open_panel
from tests.support.server import JupyterServer

SETTLE_SECONDS = 5
# The server looks less often at a store that has been quiet for two seconds.
AFTER_A_LULL = "time.sleep(2.1 + pause)"


def processor_seconds(browser: Browser, server: JupyterServer) -> tuple[float, float]:
    session = browser.new_browser_cdp_session()
    processes = session.send("SystemInfo.getProcessInfo")["processInfo"]
    session.detach()
    times = psutil.Process(server.info["pid"]).cpu_times()
    return times.user + times.system, sum(process["cpuTime"] for process in processes)


def load(browser: Browser, notebook: NotebookPage, seconds: float) -> list[float]:
    """The server's and the browser's, in percent of one core."""
    # A blinking caret is the page's main cost.
    notebook.page.evaluate("document.activeElement.blur()")
    time.sleep(SETTLE_SECONDS)
    before = processor_seconds(browser, notebook.server)
    time.sleep(seconds)
    after = processor_seconds(browser, notebook.server)
    return [100 * (end - start) / seconds for start, end in zip(before, after, strict=True)]


def report_load(state: str, measured: list[float], baseline: list[float]) -> None:
    server, page = (now - then for now, then in zip(measured, baseline, strict=True))
    print(f"{state}: {server + page:+.2f}% of a core (server {server:+.2f}, browser {page:+.2f})")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--spans", type=int, default=100, help="timed in each kind of cell")
    parser.add_argument("--seconds", type=float, default=30, help="of each idle measurement")
    size = parser.parse_args()
    few = max(size.spans // 5, 2)
    cells = [
        SETUP,
        *(SPANS.format(count=size.spans, wait=wait) for wait in WAYS_TO_WAIT.values()),
        "cockpit.close()",
        SPANS.format(count=few, wait=AFTER_A_LULL),
    ]
    with (
        tempfile.TemporaryDirectory() as home,
        JupyterServer(Path(home)) as server,
        launch_chromium() as browser,
    ):
        notebook = NotebookPage(browser, server, cells, size=(1400, 1200))
        page = notebook.page
        run(notebook, 0)
        page.get_by_role("tab", name="Spans").wait_for()
        page.evaluate(WATCH)
        print("The inline widget")
        report_delays(notebook, size.spans)
        run(notebook, 4)
        baseline = load(browser, notebook, size.seconds)

        print("The panel")
        notebook.evaluate("wb.reset()")
        panel = open_panel(notebook)
        panel.get_by_text("No run of this notebook yet").wait_for()
        report_delays(notebook, size.spans)
        run(notebook, 5)
        print(f"span to paint, after a lull: at most {page.evaluate('Math.max(...delays)'):.0f} ms")

        print(f"At rest, over {baseline[0]:.2f}% (server) and {baseline[1]:.2f}% (browser)")
        report_load("open", load(browser, notebook, size.seconds), baseline)
        panel.get_by_role("button", name="Runs").click()
        report_load("open on the runs", load(browser, notebook, size.seconds), baseline)
        page.get_by_role("tab", name="Workbench").click()
        report_load("hidden", load(browser, notebook, size.seconds), baseline)


if __name__ == "__main__":
    main()
