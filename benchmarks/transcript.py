"""A long conversation in a real JupyterLab: python -m benchmarks.transcript

From asking for its transcript to the paint of the first message, and of all its turns being there.
Then frames a second while it scrolls. Each turn has 3 KB of text, and resends all before it.
"""

import argparse
import tempfile
from pathlib import Path

from benchmarks.conversations import MODEL, prose
from benchmarks.live import SCROLL, run
from benchmarks.scale import INLINE, PAINTS, ROOT, paints
from tests.support.browser import launch_chromium
from tests.support.notebook_page import NotebookPage
from tests.support.server import JupyterServer
from workbench import ChatCall, Usage

SETUP = f"""
    %load_ext workbench
    import sys, time
    sys.path.append({str(ROOT)!r})
    from benchmarks.transcript import record
"""
SHOW = """
    opened = time.time() * 1000
    wb.get_run("{turns} turns").show("transcript")
"""


class Call(ChatCall):
    def usage(self, result):
        return Usage(375 * len(self.arguments["messages"]), 375)


def record(wb, turns):
    history = []
    with wb.record(f"{turns} turns"):
        for number in range(turns):
            history.append({"role": "user", "content": prose(number)})
            answer = Call(MODEL, {"messages": history}).run(lambda: prose(-len(history)))
            history.append({"role": "assistant", "content": answer})
    wb.flush()


def main(sizes):
    cells = [c for turns in sizes for c in (f"record(wb, {turns})", SHOW.format(turns=turns))]
    with (
        tempfile.TemporaryDirectory() as home,
        JupyterServer(Path(home)) as server,
        launch_chromium() as browser,
    ):
        notebook = NotebookPage(browser, server, [SETUP, *cells])
        notebook.page.set_default_timeout(600_000)
        run(notebook, 0)
        for at, turns in enumerate(sizes):
            run(notebook, 2 * at + 1)
            notebook.page.evaluate(PAINTS, [INLINE, ".wb-message", [".wb-title", f"{turns} turns"]])
            run(notebook, 2 * at + 2)
            times, asked = paints(notebook), notebook.evaluate("opened")
            view = notebook.page.locator(INLINE).last
            assert f"of {turns:,}" in view.locator(".wb-counter").inner_text()
            rate = view.get_by_label("Messages").evaluate(SCROLL)
            first, last = times["first"] - asked, times["last"] - asked
            opening = f"first {first:,.0f} ms, all {last:,.0f} ms"
            print(f"{turns:>6,} turns: {opening}, {rate:.0f} frames a second")
            notebook.command("notebook:clear-all-cell-outputs")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=2_000)
    turns = parser.parse_args().turns
    main([20, turns // 10, turns])  # The first pays for the imports.
