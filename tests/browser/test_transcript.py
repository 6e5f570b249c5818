import base64
from pathlib import Path

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.support.long_chat import EXACT, NEEDLE, REMOTE, Model, converse, use
from tests.support.panel import open_panel
from tests.support.waiting import wait_until
from workbench import Workbench

SETUP = f"""
    %load_ext workbench
    import sys
    sys.path.append({str(Path(__file__).parents[2])!r})
    from tests.support.long_chat import *
"""


def copied_by(button):
    """The button says so for only a moment, which a busy test could miss."""
    button.evaluate(
        """button => {
            window.copied = false;
            new MutationObserver(() => { window.copied ||= button.textContent === "Copied"; })
                .observe(button, { subtree: true, childList: true, characterData: true });
        }"""
    )
    button.click()
    wait_until(lambda: button.page.evaluate("window.copied"), "the word Copied")
    return button.page.evaluate("navigator.clipboard.readText()")


def turn(view, number):
    return view.get_by_role("button", name=f"Turn {number}", exact=True)


def read_the_long_chat(view):
    page, requests = view.page, []
    page.on("request", lambda request: requests.append(request.url))
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])

    view.get_by_label("Filter").fill(NEEDLE.upper())
    expect(view.get_by_role("treeitem").locator("mark")).to_have_text([NEEDLE])
    view.get_by_role("tab", name="Transcript").click()
    expect(view.locator("mark[aria-current]")).to_be_in_viewport()
    expect(view.locator(".wb-matches")).to_have_text("1 of 1")
    expect(turn(view, 120)).to_be_visible()
    view.get_by_label("Search").fill("")

    view.get_by_label("Go to turn").fill("25")
    expect(turn(view, 25)).to_be_in_viewport()
    asked = view.locator(".wb-message", has_text="__init__.py")
    assert asked.locator(".wb-part").text_content() == EXACT
    assert copied_by(asked.get_by_label("Copy the message")) == EXACT
    expect(asked.get_by_role("img", name="image/png")).to_have_js_property("naturalWidth", 900)
    expect(asked).to_contain_text(f"{REMOTE} (not fetched)")

    found = Axe().run(page, context=".wb-cockpit").response["violations"]
    serious = [each for each in found if each["impact"] in ("serious", "critical")]
    assert [(n["html"], n["failureSummary"]) for each in serious for n in each["nodes"]] == []
    assert page.evaluate("window.ran") is None
    assert REMOTE not in requests


def test_a_long_chat_in_the_widget_and_the_panel(open_notebook):
    notebook = open_notebook([SETUP, 'with wb.record("chat") as run: converse(wb)', "run.show()"])
    notebook.run_all()
    notebook.scroll_to(2)
    read_the_long_chat(notebook.output(2).locator(".wb-cockpit"))
    panel = open_panel(notebook, width=420)
    expect(panel.locator(".wb-title")).to_have_text("chat")
    read_the_long_chat(panel.locator(".wb-cockpit"))


@pytest.fixture
def exported(page, tmp_path):
    with Workbench() as wb:
        with wb.record("chat") as run:
            converse(wb)
            with wb.span("note", attributes={"output": "word " * 3_000 + "wombat"}):
                pass
        page.goto(run.export(tmp_path / "run.html").as_uri())
    return page.locator(".wb-cockpit")


def test_a_long_chat_in_an_exported_page(exported):
    view = exported
    read_the_long_chat(view)

    # An early image is still there in a later call's prompt, and the two views lead to each other.
    view.get_by_label("Go to turn").fill("26")
    turn(view, 26).click()
    details = view.get_by_label("Span details")
    expect(details.get_by_role("img", name="image/png")).to_be_visible()
    expect(details.locator(".wb-change")).to_contain_text(["added", "added"])
    details.get_by_label("Maximise the details").click()
    expect(turn(view, 26)).to_be_hidden()
    details.get_by_label("Show the list again").click()
    details.get_by_role("button", name="Show in the spans").click()
    expect(view.get_by_role("treeitem", selected=True)).to_contain_text("week 26")
    view.get_by_label("Filter").fill("wombat")
    expect(view.get_by_role("treeitem")).to_contain_text(["note"])
    details.get_by_role("button", name="Turn 26").click()
    expect(turn(view, 26)).to_be_in_viewport()
    details.get_by_label("Close the details").click()

    answer = view.locator(".wb-message", has_text="sold 182 units")
    expect(answer.locator("strong")).to_have_count(1)
    view.get_by_role("radio", name="Raw").click()
    expect(answer).to_contain_text("**Perth**")

    view.get_by_label("Go to turn").fill("4")
    expect(view.locator(".wb-use[data-status=error]")).to_contain_text("no model for Nairobi")
    expect(view.get_by_role("button", name="Sub-agent")).to_have_attribute("aria-expanded", "false")
    view.get_by_label("Search").fill("new shop")
    expect(view.locator(".wb-matches")).to_have_text("1 of 2")
    view.get_by_label("Next match").click()
    expect(view.locator(".wb-message:has(mark[aria-current])")).to_contain_text("**new shop**")

    view.get_by_label("Search").fill("")
    view.get_by_role("slider").press("Home")
    expect(view).to_contain_text("No messages at this moment")
    for _ in range(2):
        view.get_by_label("Step forward").click()
    expect(view.locator(".wb-role")).to_have_text(["system", "user", "assistant"])
    expect(view.locator(".wb-message").last).to_have_text("assistant running")


def test_a_narrow_page_finds_tools_and_errors_and_keeps_the_place_of_a_match(page, tmp_path):
    sent = '{"id": 12345678901234567890,  "price": 1.10}'
    with Workbench() as wb:
        with wb.record("chat") as run:
            history = [{"role": "user", "content": "Go"}]
            use(history, "quote", {}, lambda: sent)
            use(history, "read", {}, lambda: "line\n" * 200 + "wombat")
            for number in range(30):
                use(history, "count", {"n": number}, lambda: "ok")
            with pytest.raises(KeyError):
                Model("m", {"messages": history}).run(lambda: {}["overloaded"])
        page.set_viewport_size({"width": 280, "height": 700})
        page.context.grant_permissions(["clipboard-read", "clipboard-write"])
        page.goto(run.export(tmp_path / "run.html").as_uri())
    page.get_by_role("tab", name="Transcript").click()
    search, current = page.get_by_label("Search"), page.locator("mark[aria-current]")
    for phrase in ("overloaded", "quote", "1.10"):
        search.fill(phrase)
        expect(current).to_have_text(phrase)
        expect(page.locator(".wb-matches")).to_have_text("1 of 1")
    assert copied_by(page.get_by_label("Copy the result").first) == sent
    assert page.get_by_label("Messages").evaluate("box => box.scrollWidth <= box.clientWidth")

    search.fill("wombat")
    expect(current).to_be_in_viewport()
    search.fill("")
    expect(page.get_by_role("button", name="Show all")).to_be_in_viewport()


def test_it_grows_while_the_cell_runs_and_follows_a_session(open_notebook, tmp_path):
    silence = b"RIFF$\0\0\0WAVEfmt \x10\0\0\0\1\0\1\0@\x1f\0\0@\x1f\0\0\1\0\x08\0data\x20\x03\0\0"
    sound = {"data": base64.b64encode(silence + b"\x80" * 800).decode(), "format": "wav"}
    chat = f"""
        import pathlib, time
        heard = {{"type": "input_audio", "input_audio": {sound}}}
        history = [{{"role": "user", "content": [heard]}}]
        for name in ("first", "second"):
            with wb.context(session="s"), wb.record(name):
                for number in range(12):
                    history.append({{"role": "user", "content": f"{{name}} {{number}}"}})
                    ask(history, {{"role": "assistant", "refusal": f"No to {{name}} {{number}}."}})
                    time.sleep(0.02)
                while not pathlib.Path({str(tmp_path)!r}, name).exists():
                    time.sleep(0.02)
    """
    notebook = open_notebook([SETUP, 'wb.show("transcript")', chat])
    notebook.run_all(wait=False)
    view = notebook.output(1).locator(".wb-cockpit")
    notebook.scroll_to(1)
    expect(view.locator("[data-type=refusal]").last).to_have_text("refusalNo to first 11.")
    view.get_by_label("Go to turn").fill("1")
    expect(view.locator("audio")).to_have_js_property("duration", 0.1)
    assert notebook.is_running(2)
    for name in ("first", "second"):
        (tmp_path / name).touch()
    notebook.wait_until_done()
    notebook.scroll_to(1)
    view.get_by_role("radio", name="Whole session").click()
    expect(view.locator(".wb-counter")).to_contain_text("of 24")
