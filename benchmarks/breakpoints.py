"""What a breakpoint costs: beside none, if it doesn't match, and from a click to the call running.

Run it as `python -m benchmarks.breakpoints`.
"""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

from playwright.sync_api import expect

from tests.support.browser import launch_chromium
from tests.support.notebook_page import NotebookPage
from tests.support.panel import open_panel
from tests.support.server import JupyterServer
from workbench import Workbench

AGENT = """
    %load_ext workbench
    import time
    began = []
    work = wb.effect("work")(lambda number: began.append(time.time()))
    with wb.breakpoint(tool="work"):
        for number in range({clicks}):
            work(number)
"""
NOTE_CLICKS = """() => {
    window.clicks = [];
    document.addEventListener("click", () => clicks.push(Date.now() / 1e3), true);
}"""


def unmatched(rounds, calls=300):
    def timed():
        began = time.thread_time()
        for number in range(calls):
            work(number)
        return time.thread_time() - began

    with tempfile.TemporaryDirectory() as store, Workbench(store=store) as wb:
        wb.instrument()
        work, ratios = wb.effect("work")(lambda number: number), []
        for _ in range(rounds):
            before = timed()
            with wb.breakpoint(tool="refund*"):
                beside = timed()
            ratios.append(2 * beside / (before + timed()))
    print(f"A call beside a breakpoint that doesn't match: {statistics.median(ratios):.3f}x")


def continued(browser, server, where, clicks):
    notebook = NotebookPage(browser, server, [AGENT.format(clicks=clicks)])
    notebook.run_cell(0, wait=False)
    view = open_panel(notebook) if where == "panel" else notebook.output(0)
    notebook.page.evaluate(NOTE_CLICKS)
    for number in range(clicks):
        expect(view.get_by_label("number")).to_have_value(str(number))
        view.get_by_role("button", name="Continue").click()
    notebook.wait_until_done()
    pairs = zip(notebook.page.evaluate("clicks"), notebook.evaluate("began"), strict=True)
    ms = statistics.quantiles([1e3 * (began - click) for click, began in pairs], n=20)
    print(f"From Continue in the {where}: median {ms[9]:.0f} ms, p95 {ms[18]:.0f} ms")
    notebook.close()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=41)
    parser.add_argument("--clicks", type=int, default=40)
    options = parser.parse_args()
    unmatched(options.rounds)
    with (
        tempfile.TemporaryDirectory() as folder,
        JupyterServer(Path(folder)) as server,
        launch_chromium() as browser,
    ):
        for where in ("widget", "panel"):
            continued(browser, server, where, options.clicks)


if __name__ == "__main__":
    main()
