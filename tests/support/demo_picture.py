"""Retakes the README's and the guide's pictures: `python -m tests.support.demo_picture`."""

import io
import tempfile
from pathlib import Path

import nbformat
from PIL import Image
from playwright.sync_api import expect

from tests.support.browser import launch_chromium
from tests.support.needs import ROOT
from tests.support.notebook_page import NotebookPage
from tests.support.panel import span_row
from tests.support.server import JupyterServer

IMAGES = ROOT / "docs" / "images"
CHAT = f"""
    %load_ext workbench
    import sys; sys.path.append({str(ROOT)!r})
    from tests.support.long_chat import converse
    with wb.record("sales chat") as run:
        converse(wb, 30)
    run.show()
"""
FORK = """
    %load_ext workbench
    import random, time

    @wb.effect
    def price(item):
        time.sleep(0.02)
        return round(random.random(), 2)

    @wb.trace(kind="agent")
    def shop():
        return [price(each) for each in ("bread", "tea", "cake")]

    with wb.record("shop") as run:
        shop()
    _, tea, cake = wb.effects(run).span_id
    with wb.replay(run, fork_at=cake, overrides={tea: 0.5}) as fork:
        shop()
    fork.show()
"""


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def picture(view):
    view.page.wait_for_timeout(300)  # For what moves.
    return Image.open(io.BytesIO(view.screenshot())).convert("RGB")


def save(view, name, height=None):
    whole = picture(view)
    whole.crop((0, 0, whole.width, height or whole.height)).quantize(dither=Image.Dither.NONE).save(
        IMAGES / name, optimize=True
    )


def opened(browser, server, source):
    notebook = NotebookPage(browser, server, source, size=(1120, 900), scale=1.25)
    notebook.hide_sidebar()
    return notebook


def watch(browser, server, tutorial):
    notebook = opened(browser, server, tutorial)
    notebook.run_all(wait=False)
    view = notebook.page.locator(".jp-NotebookPanel .wb-cockpit")
    expect(view).to_contain_text("write_report")
    span_row(view, "chat scripted-demo").nth(2).click()
    expect(view).to_contain_text("report.md v2")
    save(view, "watch.png")
    notebook.close()


def read(browser, server, folder):
    server.write_notebook([CHAT]).rename(folder / "chat.ipynb")
    notebook = opened(browser, server, folder / "chat.ipynb")
    notebook.run_all()
    view = notebook.output(0).locator(".wb-cockpit")
    view.get_by_role("tab", name="Transcript").click()
    view.get_by_label("Go to turn").fill("1")
    view.get_by_label("Go to turn").press("Enter")
    save(view, "transcript.png")
    button(view, "Export").click()
    save(view, "export.png", 136)
    notebook.close()


def replay(browser, server, folder):
    server.write_notebook([FORK]).rename(folder / "fork.ipynb")
    notebook = opened(browser, server, folder / "fork.ipynb")
    notebook.run_all()
    save(notebook.output(0).locator(".wb-cockpit"), "fork.png", 220)
    notebook.close()


def experiments(browser, server, tutorial):
    notebook = opened(browser, server, tutorial)
    shown = [cell.source for cell in nbformat.read(tutorial, 4).cells].index("new.show()")
    for index in range(shown + 1):
        notebook.run_cell(index)
    view = notebook.output(shown).locator(".wb-cockpit")
    view.get_by_label("Cases").get_by_role("option").first.click()
    expect(button(view, "Diff")).to_be_visible()
    save(view, "experiments.png")
    notebook.close()


def debug(browser, server, tutorial):
    def frame(seconds):
        frames.append((picture(view), seconds * 1000))

    notebook, frames = opened(browser, server, tutorial), []
    sources = [cell.source for cell in nbformat.read(tutorial, 4).cells]
    shown = sources.index("run.show()")
    for index, source in enumerate(sources[: shown + 1]):
        assert not notebook.run_cell(index).error, source
    view = notebook.output(shown).locator(".wb-cockpit")
    expect(button(view, "Show the call")).to_be_visible()
    frame(2.5)
    span_row(view, "execute_tool deduct_fee").click()
    button(view, "Rerun from here").hover()
    frame(2.5)
    button(view, "Rerun from here").click()
    expect(view.get_by_label("price")).to_have_value("500.0")
    frame(2)
    view.get_by_label("price").fill("40")
    button(view, "Continue with the edits").hover()
    frame(2)
    save(view, "pause.png")
    button(view, "Continue with the edits").click()
    expect(view).to_contain_text("First divergence")
    frame(4)
    save(view, "compare.png")
    pictures, times = zip(*frames, strict=True)
    first, *rest = (each.quantize(dither=Image.Dither.NONE) for each in pictures)
    first.save(IMAGES / "debugger.gif", save_all=True, append_images=rest, duration=times, loop=0)


if __name__ == "__main__":
    with (
        launch_chromium() as chromium,
        tempfile.TemporaryDirectory() as home,
        JupyterServer(Path(home), command=["workbench", "demo", "tour"]) as demo,
    ):
        tutorials = sorted((demo.root / "tour").glob("*.ipynb"))
        debug(chromium, demo, tutorials[1])
        watch(chromium, demo, tutorials[0])
        experiments(chromium, demo, tutorials[2])
        read(chromium, demo, demo.root / "tour")
        replay(chromium, demo, demo.root / "tour")
