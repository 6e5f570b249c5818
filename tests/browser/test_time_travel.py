"""The timeline, forks, resending and comparing, in the widget and in the side panel."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.model_server import ModelServer
from tests.support.notebook_page import CELLS
from tests.support.panel import open_panel, span_row
from tests.support.waiting import wait_until

SETUP = """
    %load_ext workbench
    import pathlib, time
    import openai
    from workbench import MemoryEntry

    client = openai.OpenAI(base_url="{url}/v1", api_key="test")

    @wb.effect
    def weather(city):
        return sky

    async def agent():
        with wb.span("trip", kind="agent"):
            wb.workspace.write("plan.txt", "first draft")
            await wb.memory.store(MemoryEntry(content="Likes trains"))
            wb.emit("drafted")
            prompt = [{{"role": "user", "content": f"Pack for {{weather('Oslo')}} days"}}]
            reply = client.chat.completions.create(model="gpt-4o-mini", messages=prompt)
            wb.workspace.write("plan.txt", reply.choices[0].message.content)
            await wb.memory.store(MemoryEntry(content=prompt[0]["content"]))
            try:
                with wb.span("book", kind="tool"):
                    raise TimeoutError("no seats")
            except TimeoutError:
                wb.emit("gave.up")

    sky = "cold"
    with wb.record("trip", http=True) as run:
        await agent()
    cockpit = wb.show()
    cockpit
"""
BUSY = """
    print("busy")
    while not pathlib.Path("done").exists():
        time.sleep(0.05)
"""


@pytest.fixture
def model():
    with ModelServer() as server:
        yield server


def drag(slider, seq):
    slider.scroll_into_view_if_needed()
    box, mouse = slider.bounding_box(), slider.page.mouse
    share = seq / int(slider.get_attribute("aria-valuemax"))
    mouse.move(box["x"] + box["width"] - 2, box["y"] + 16)
    mouse.down()
    mouse.move(box["x"] + box["width"] * share, box["y"] + 16, steps=3)
    mouse.up()
    expect(slider).to_have_attribute("aria-valuenow", str(seq))


def button(view, name):
    return view.get_by_role("button", name=name, exact=True)


def scrub(notebook, view):
    slider, pane = view.get_by_role("slider"), view.get_by_role("region", name="Span details")
    expect(view.locator(".wb-mark-error")).to_have_attribute("title", "book failed")
    expect(span_row(view, "trip")).to_contain_text("1,000 → 100 tok")
    view.get_by_role("tab", name="Artifacts").click()
    expect(view.locator(".wb-content")).to_contain_text("Answer 1")

    chat = notebook.evaluate("run.spans().query('kind == \"llm\"').span_id.iloc[0]")
    asking = notebook.evaluate(f"run.at(before='{chat}').seq") + 1
    drag(slider, asking)
    expect(view.locator(".wb-content")).to_contain_text("first draft")
    view.get_by_role("tab", name="Memory").click()
    expect(view.locator(".wb-row")).to_have_text([re.compile("Likes trains")])
    view.get_by_role("tab", name="Events").click()
    expect(view.locator(".wb-row .wb-name").last).to_have_text("drafted")
    view.get_by_role("tab", name="Spans").click()
    wait_until(lambda: notebook.evaluate("cockpit.moment") == asking, "Python to hear of the drag")
    then = notebook.evaluate("run.at(cockpit.moment).spans().status.tolist()")
    rows = view.get_by_role("treeitem")
    assert rows.evaluate_all("rows => rows.map(row => row.dataset.status)") == then
    assert then == ["running", "ok", "running"]
    rows.last.click()
    expect(pane).to_contain_text("Pack for cold days")
    expect(pane).not_to_contain_text("Answer 1")
    expect(view.locator(".wb-header")).not_to_contain_text(re.compile("tok|error"))

    slider.press("ArrowRight")
    expect(pane).to_contain_text("Answer 1")
    expect(view.locator(".wb-header")).to_contain_text("1,000 → 100 tok")
    slider.press("PageUp")
    expect(slider).to_have_attribute("aria-valuetext", re.compile("book failed"))
    wait_until(lambda: notebook.evaluate("cockpit.moment") > asking + 3, "Python to hear of it")
    notebook.evaluate("setattr(cockpit, 'moment', 0)")
    expect(view).to_contain_text("No spans at this moment")
    view.get_by_label("Speed").select_option("16")
    button(view, "Play").click()
    expect(slider).to_have_attribute("aria-valuetext", "Now")
    wait_until(lambda: notebook.evaluate("cockpit.moment is None"), "the present")


def resend(view, text):
    button(view, "Edit and resend").click()
    form = view.get_by_role("group", name="Edit and resend")
    form.get_by_role("textbox", name="user").fill(text)
    button(form, "Send to the live model").click()
    expect(form.locator('[data-side="b"]')).to_contain_text(text)
    return form


def test_scrub_resend_fork_and_compare(open_notebook, model):
    notebook = open_notebook([SETUP.format(url=model.url), "", BUSY], size=(1400, 1700))
    assert not notebook.run_cell(0).error
    view = notebook.output(0).locator(".wb-cockpit")
    scrub(notebook, view)

    form = resend(view, "Pack for wet days")
    expect(form.locator('[data-side="a"]')).to_contain_text("Answer 1 to Pack for cold days")
    expect(form.locator("ins")).to_have_text(["2", "wet"])
    model.failures.append(400)
    button(form, "Send to the live model").click()
    expect(form.get_by_role("alert")).to_contain_text("Refused")

    span_row(view, "weather").click()
    fork_at = notebook.evaluate("wb.effects(run).span_id[0]")
    pasted = f'sky = "warm"\nwith wb.replay(run, fork_at="{fork_at}") as fork:\n'
    pasted += "    await agent()\nrun.diff(fork).show()"
    notebook.page.evaluate(f"code => {CELLS}[1].model.sharedModel.setSource(code)", pasted)
    assert not notebook.run_cell(1).error
    expect(view.locator(".wb-header")).to_contain_text("fork of trip")
    expect(span_row(view, "weather").locator("[data-effect]")).to_have_text("live")
    button(view, "Compare with its source").click()
    for shown in (view, notebook.output(1).locator(".wb-cockpit")):
        expect(shown).to_contain_text("First divergence: weather")
        shown.get_by_role("treeitem").filter(has_text="chat").click()
        expect(shown.locator(".wb-pane ins").first).to_have_text("warm")
        shown.get_by_role("radio", name="Artifacts 1").click()
        expect(shown.locator("del")).to_have_text(["1", "cold"])

    # The panel does all of it at its narrowest, while the kernel is busy.
    notebook.run_cell(2, wait=False)
    notebook.wait_for_output(2, "busy")
    panel = open_panel(notebook, width=280)
    button(panel, "Compare with its source").click()
    expect(panel).to_contain_text("First divergence: weather")
    button(panel, "Back").click()
    drag(panel.get_by_role("slider"), 3)
    expect(panel.get_by_role("treeitem")).to_have_count(1)
    button(panel, "Back to the end").click()
    panel.get_by_role("treeitem").filter(has_text="chat").click()
    resend(panel, "Pack for windy days")
    assert notebook.is_running(2)
    assert len(model.requests) == 5
    assert panel.locator(".wb-timeline").evaluate("bar => bar.scrollWidth <= bar.clientWidth")
    (notebook.folder / "done").touch()
