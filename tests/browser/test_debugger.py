"""Pausing a cell that is still running, in the widget and in the side panel."""

import os
import signal

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.support.model_server import ModelServer
from tests.support.panel import open_panel, span_row

SETUP = """
    %load_ext workbench
    import asyncio, openai
    client = openai.OpenAI(base_url="{url}/v1", api_key="test")

    @wb.effect
    def refund(order: str, amount: float) -> str:
        return f"{{order}} got {{amount:g}}"

    @wb.effect
    async def mail(to: str) -> str:
        return f"mailed {{to}}"

    def ask(text):
        said = [{{"role": "user", "content": text}}]
        return client.chat.completions.create(model="gpt-4o", messages=said).choices[0].message
"""
BLOCKING = """
    with wb.breakpoint(tool="refund"):
        print("Done:", refund("A1", 500), ask("<b>Sorry</b>").content)
"""
PARALLEL = """
    with wb.breakpoint(tool="mail"):
        print("Done:", *await asyncio.gather(mail("ada"), mail("bob")))
"""
UNREPLAYABLE = """
    wb.trace("wire", kind="tool")(int)()
    await mail("eve")
    with wb.breakpoint(tool="mail"):
        print("Done:", await mail("joe"))
"""


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def paused(view, where=""):
    return view.get_by_role("group", name=f"Paused {where}".strip())


def test_a_running_cell_is_stopped_changed_and_continued(open_notebook):
    with ModelServer() as model:
        notebook = open_notebook(
            [SETUP.format(url=model.url), BLOCKING, PARALLEL, "ask('Bye')", UNREPLAYABLE]
        )
        assert not notebook.run_cell(0).error
        kernel = notebook.evaluate("__import__('os').getpid()")
        notebook.run_cell(1, wait=False)
        view = notebook.output(1).locator(".wb-cockpit")
        pause = paused(view, "before the tool refund")
        pause.get_by_label("amount").fill('"much"')
        button(pause, "Step").click()
        expect(pause.get_by_role("alert")).to_contain_text("amount: Input should be a valid number")
        found = Axe().run(notebook.page, context=".wb-pauses")
        assert found.violations_count == 0, found.generate_report()
        pause.get_by_label("amount").fill("50")
        button(pause, "Step").click()

        text = paused(view, "before the model gpt-4o").get_by_label("user")
        expect(text).to_have_value("<b>Sorry</b>")
        text.fill("Thanks")
        button(view, "Continue with the edits").click()
        notebook.wait_for_output(1, "Done: A1 got 50 Answer 1 to Thanks")
        expect(span_row(view, "refund")).to_contain_text("edited")
        expect(span_row(view, "chat gpt-4o")).to_contain_text("Thanks → Answer 1")

        notebook.run_cell(2, wait=False)
        expect(paused(view)).to_have_count(2)
        panel = open_panel(notebook, width=280)
        expect(paused(panel)).to_have_count(2)
        button(paused(panel).last, "Answer…").click()
        panel.get_by_label("The answer").fill("held")
        button(panel, "Give this answer").click()
        expect(paused(view)).to_have_count(1)
        button(view, "Continue").click()
        notebook.wait_for_output(2, "Done: mailed ada held")
        expect(paused(panel)).to_have_count(0)

        notebook.run_cell(4, wait=False)
        expect(paused(panel)).to_contain_text("If you step back: mail would run live")
        button(paused(panel), "Step back").click()
        expect(panel.get_by_role("alert")).to_contain_text("no recorded result for the tool 'wire'")
        button(panel, "Continue").click()
        notebook.wait_for_output(4, "Done: mailed joe")

        button(panel, "Pause at the next call").click()
        expect(panel.get_by_role("group", name="Breakpoints")).to_contain_text("the next call")
        notebook.run_cell(3, wait=False)
        expect(paused(panel)).to_have_count(1)
        notebook.save()
        notebook.reload()
        button(paused(panel), "Abort").click()
        expect(span_row(panel, "chat gpt-4o").last).to_contain_text("aborted")
        assert len(model.requests) == 1
        notebook.wait_for_kernel()  # A cell that fails cancels those that are queued behind it.

        span_row(panel, "refund").click()
        button(panel, "before a call").click()
        expect(panel.get_by_role("group", name="Breakpoints")).to_contain_text("tool refund")
        notebook.run_cell(1, wait=False)
        expect(button(panel, "Continue")).to_be_visible()
        os.kill(kernel, signal.SIGKILL)
        expect(paused(panel)).to_contain_text("It stopped while paused before the tool refund")
        expect(panel.locator(".wb-header")).to_contain_text("interrupted")
