"""The cockpit while a cell is running. Cells wait for files, so no test depends on timing."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.notebook_page import KERNEL, PANEL

SETUP = """
    %load_ext workbench
    import asyncio, os, threading, time

    def wait_for(name):
        while not os.path.exists(name):
            time.sleep(0.01)

    wb.show()
"""
WAYS_TO_WAIT = {
    "sleeping": "time.sleep(0.05)",
    "computing": "sum(range(2_000_000))",
    "awaiting": "await asyncio.sleep(0.05)",
}


def busy_cell(way):
    return f"""
        with wb.span("{way}"):
            with wb.span("{way}-ended"):
                pass
            with wb.span("{way}-open", attributes={{"note": "while {way}"}}):
                while not os.path.exists("{way}"):
                    {WAYS_TO_WAIT[way]}
    """


def span_row(page, name):
    return page.get_by_role("treeitem").filter(has=page.get_by_text(name, exact=True))


@pytest.mark.parametrize(
    ("frontend", "ways"), [("lab", list(WAYS_TO_WAIT)), ("notebook", ["sleeping"])]
)
def test_open_spans_show_and_open_during_run_all(open_notebook, frontend, ways):
    notebook = open_notebook([SETUP, *map(busy_cell, ways)], frontend=frontend, size=(1400, 1400))
    page = notebook.page
    notebook.run_all(wait=False)
    for index, way in enumerate(ways, 1):
        root, ended, running = (span_row(page, way + end) for end in ("", "-ended", "-open"))
        expect(running.get_by_role("img", name="running")).to_be_visible()
        expect(running).to_have_attribute("aria-level", "2")
        expect(root).to_have_attribute("data-status", "running")
        expect(ended).to_have_attribute("data-status", "ok")
        duration = running.locator(".wb-duration")
        expect(duration).not_to_have_text(duration.inner_text())
        running.click()
        expect(page.get_by_label("Span details")).to_contain_text(f"while {way}")
        assert notebook.is_running(index)
        (notebook.folder / way).touch()
        expect(root).to_have_attribute("data-status", "ok")
    notebook.wait_until_done()


def test_a_blocked_kernel_still_feeds_every_view_and_controls_say_they_wait(open_notebook):
    blocked = """
        def add_spans():
            for name in ("first", "second"):
                wait_for(name)
                with wb.span(name, attributes={"note": f"from the {name}"}):
                    pass

        threading.Thread(target=add_spans).start()
        wait_for("end")
    """
    notebook = open_notebook(
        [SETUP, 'with wb.record("earlier"), wb.span("old"): pass', blocked], size=(1400, 1400)
    )
    page = notebook.page
    # As in front ends without subshells, where a request queues behind the cell.
    page.evaluate(f"{KERNEL}.commsOverSubshells = 'disabled'")
    notebook.run_all(wait=False)
    (notebook.folder / "first").touch()
    span_row(page, "first").click()
    expect(page.get_by_label("Span details")).to_contain_text("from the first")

    page.evaluate(f"{PANEL}.content.activeCellIndex = 0")
    notebook.command("notebook:create-output-view")
    late = page.locator(".jp-LinkedOutputView")
    expect(late.get_by_role("treeitem")).to_contain_text(["first"])
    (notebook.folder / "second").touch()
    expect(late.get_by_role("treeitem")).to_contain_text(["first", "second"])

    picker = late.get_by_label("Run", exact=True)
    picker.select_option(picker.locator("option", has_text="earlier").get_attribute("value"))
    expect(late.get_by_role("treeitem")).to_contain_text(["old"])
    late.get_by_role("button", name="Findings").click()
    expect(late.get_by_label("Findings")).to_contain_text("Waiting for the kernel")
    expect(notebook.cell(2).locator(".jp-InputPrompt")).to_have_text("[*]:")
    (notebook.folder / "end").touch()
    expect(late.get_by_label("Findings")).not_to_contain_text("Waiting")


def test_a_flood_of_events_arrives_whole_and_the_buffer_counts_what_fell_out(open_notebook):
    flood = """
        start = time.monotonic()
        for n in range(15_000):
            wb.emit("tick", n=n)
            if n % 50 == 0:
                time.sleep(max(0, start + n / 5_000 - time.monotonic()))
    """
    small = """
        from workbench import Workbench
        small = Workbench(buffer_size=5)
        for n in range(1, 13):
            small.emit(f"e{n}")
        small.show("events")
    """
    notebook = open_notebook(
        [SETUP.replace("show()", "show('events')"), flood, "wb.emit('afterwards')", small],
        size=(1400, 1800),
    )
    notebook.run_cell(0)
    assert not notebook.run_cell(1).stderr
    view = notebook.output(0)
    tally = view.locator(".wb-tally")
    expect(tally).to_have_attribute("data-received", "15000")
    expect(tally).to_contain_text("14,800 fell out")
    expect(view.get_by_role("option", name="n: 14999")).to_be_in_viewport()

    view.get_by_role("button", name="Pause").click()
    notebook.run_cell(2)
    expect(view).to_contain_text("1 new")
    expect(view.get_by_role("option", name="afterwards")).to_have_count(0)
    view.get_by_role("button", name="Resume").click()
    expect(view.get_by_role("option", name="afterwards")).to_be_in_viewport()
    view.get_by_role("button", name="Show older").click()
    view.get_by_label("Filter").fill('"n":4321}')
    expect(view.get_by_role("listbox").get_by_role("option")).to_have_text([re.compile("n: 4321")])

    notebook.run_cell(3)
    names = notebook.output(3).locator(".wb-row .wb-name")
    expect(names).to_have_text([f"e{n}" for n in range(8, 13)])
    expect(notebook.output(3)).to_contain_text("7 fell out")


def test_a_notebook_saved_in_mid_run_reads_well_without_its_kernel(open_notebook, jupyter):
    frozen = 'with wb.span("before"): pass\nwb.show().freeze()'
    notebook = open_notebook([SETUP, frozen, busy_cell("sleeping")], size=(1400, 1400))
    notebook.run_all(wait=False)
    copy = notebook.output(0).locator(".wb-saved")
    expect(copy).to_contain_text("sleeping-open")
    expect(span_row(notebook.page, "sleeping-open")).to_be_visible()
    expect(copy).to_be_hidden()
    notebook.save()
    notebook.page.goto("about:blank")
    jupyter.shut_down_kernels()
    untrusted = notebook.path.with_name("untrusted.ipynb")
    untrusted.write_text(notebook.path.read_text().replace("import asyncio", "import  asyncio"))

    for path in (notebook.path, untrusted):
        reopened = open_notebook(path, size=(1400, 1400))
        row = reopened.output(0).get_by_role("row", name="sleeping-open")
        expect(row).to_contain_text(re.compile(r"running.*\d m?s"))
        expect(reopened.output(1).get_by_role("row", name="before")).to_contain_text("ok")
        assert not re.search("(?i)widget|model not found", reopened.output(0).inner_text())


def test_a_killed_kernel_leaves_an_interrupted_run(open_notebook):
    dies = """
        with wb.record("doomed"), wb.span("stuck"):
            wb.flush()
            wait_for("kill")
            os.kill(os.getpid(), 9)
    """
    reopen = """
        %load_ext workbench
        from workbench.widgets.cockpit import Cockpit
        Cockpit(wb.journal, "doomed")
    """
    notebook = open_notebook([SETUP, dies, reopen], size=(1400, 1800))
    notebook.run_cell(0)
    notebook.run_cell(1, wait=False)
    stuck = span_row(notebook.page, "stuck")
    expect(stuck).to_have_attribute("data-status", "running")
    (notebook.folder / "kill").touch()
    notebook.page.locator(".jp-Dialog .jp-mod-accept").click()
    expect(stuck).to_have_attribute("data-status", "interrupted")
    notebook.wait_for_kernel()
    notebook.run_cell(2)
    view = notebook.output(2)
    expect(view.get_by_role("alert")).to_contain_text("This run was interrupted")
    expect(view.get_by_role("treeitem")).to_have_attribute("data-status", "interrupted")
