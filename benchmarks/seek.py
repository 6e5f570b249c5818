"""How quickly the timeline paints a moment of a large run: python -m benchmarks.seek

A seek is a press on the slider, and is painted at the first task after the next animation frame.
Seeks to the first and the last twentieth of the run take turns, each from its middle.
"""

import argparse
import statistics
import tempfile
from pathlib import Path

from playwright.sync_api import Locator

from tests.support.browser import launch_chromium
from tests.support.notebook_page import NotebookPage
from tests.support.server import JupyterServer

VIEWS = ("Spans", "Events", "Memory", "Artifacts")

RUN = """
    %load_ext workbench
    from workbench import MemoryEntry

    usage = {{"gen_ai.usage.input_tokens": 100, "gen_ai.usage.output_tokens": 10}}
    with wb.record("large") as run:
        for turn in range({records} // 100):
            with wb.span("turn", kind="agent"):
                for n in range(32):
                    with wb.span("call", attributes=usage if n % 4 == 0 else None):
                        wb.emit("tick", n=n)
                await wb.memory.store(MemoryEntry(content=f"Fact {{turn}}"))
                wb.workspace.write(f"note-{{turn % 20}}.txt", f"Turn {{turn}}")
    run.show()
"""
WATCH = """(slider) => {
    window.paints = [];
    slider.addEventListener("pointerdown", () => {
        const pressed = performance.now();
        const note = () => paints.push(performance.now() - pressed);
        requestAnimationFrame(() => setTimeout(note));
    }, { capture: true });
}"""


def seek(slider: Locator, share: float) -> float:
    """The milliseconds until its paint."""
    page, box = slider.page, slider.bounding_box()
    assert box
    page.mouse.click(box["x"] + share * box["width"], box["y"] + box["height"] / 2)
    return float(page.wait_for_function("paints.pop()").json_value())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=100_000)
    parser.add_argument("--seeks", type=int, default=20, help="to each end, in each view")
    size = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as home,
        JupyterServer(Path(home)) as server,
        launch_chromium() as browser,
    ):
        notebook = NotebookPage(
            browser, server, [RUN.format(records=size.records)], size=(1200, 1300)
        )
        notebook.run_all()
        slider = notebook.page.get_by_role("slider", name="Timeline")
        notebook.page.locator(".wb-header").get_by_text("finished").wait_for()
        slider.evaluate(WATCH)
        print(f"{int(slider.get_attribute('aria-valuemax') or 0):,} records")
        for view in VIEWS:
            notebook.page.get_by_role("tab", name=view).click()
            slider.scroll_into_view_if_needed()
            start: list[float] = []
            end: list[float] = []
            for index in range(size.seeks):
                inset = 0.01 + 0.04 * index / size.seeks
                for times, share in ((start, inset), (end, 1 - inset)):
                    seek(slider, 0.5)
                    times.append(seek(slider, share))
            early, late = statistics.median(start), statistics.median(end)
            p95 = statistics.quantiles(start + end, n=20, method="inclusive")[-1]
            print(
                f"{view}: median {early:.0f} ms at the start, {late:.0f} ms at the end "
                f"({late / early:.2f} times), p95 {p95:.0f} ms"
            )


if __name__ == "__main__":
    main()
