"""The four views of a run that has happened, used as a person would."""

import re

from playwright.sync_api import expect

from tests.support.waiting import wait_until

SHOW = """
    from workbench import ArtifactType, MemoryEntry, Workbench
    wb = Workbench(redact=["hunter2"])
    cockpit = wb.show()
    cockpit
"""
AGENT = """
    @wb.trace("chat", kind="llm")
    def chat(messages):
        return "It is **Japan**."

    await wb.memory.store(MemoryEntry(content="The reader likes tables"))
    with wb.span("research", kind="agent") as research:
        with wb.span("gather") as gather:
            await wb.memory.recall("tables")
            wb.emit("plan.ready", steps=3)
            chat([{"role": "user", "content": "Who lives longest?"}])
        for text in ("# Draft\\nChile\\n", "# Draft\\nPeru\\n", "# Draft\\nJapan\\n"):
            with wb.span("write", kind="tool"):
                wb.workspace.write("report.md", text)
"""


def test_the_views_link_to_each_other_and_to_python(open_notebook):
    notebook = open_notebook([SHOW, AGENT], size=(1400, 1400))
    notebook.run_cell(0)
    view = notebook.output(0).locator(".wb-cockpit")
    expect(view).to_contain_text("No spans yet")
    notebook.run_cell(1)
    details = view.get_by_label("Span details")
    selected = view.get_by_role("treeitem", selected=True)

    view.get_by_role("treeitem", name="chat").click()
    expect(details.locator(".wb-message")).to_have_text(
        ["userWho lives longest?", "assistantIt is Japan."]
    )
    expect(details.locator(".wb-message strong")).to_have_text("Japan")

    view.get_by_role("treeitem", name="gather").click()
    details.get_by_role("button", name="recalled 1 memory").click()
    recall = view.get_by_label("Recall details")
    expect(recall.locator(".wb-score")).to_have_text(re.compile(r"\d"))
    recall.get_by_role("button", name="The reader likes tables").click()
    expect(view.get_by_label("Memory details")).to_contain_text("1 access")
    view.get_by_label("Memory details").get_by_role("button", name="tables").click()
    recall.get_by_role("button", name="gather").click()
    details.get_by_role("button", name="plan.ready").click()
    expect(view.get_by_label("Event details")).to_contain_text("steps 3")
    view.get_by_label("Event details").get_by_role("button", name="gather").click()
    expect(selected).to_contain_text("gather")
    assert notebook.evaluate("cockpit.selection == gather.span_id")

    view.get_by_role("treeitem", name="write").nth(1).click()
    details.get_by_role("button", name="wrote report.md v2").click()
    expect(view.locator(".wb-content")).to_contain_text("Peru")
    view.get_by_role("radio", name="Diff").click()
    view.get_by_label("Version").select_option(label="v3")
    view.get_by_label("Compare with", exact=True).select_option(label="v1")
    expect(view.locator("[data-change=removed]")).to_contain_text("Chile")
    expect(view.locator("[data-change=added]")).to_contain_text("Japan")

    notebook.evaluate("setattr(cockpit, 'selection', research.span_id)")
    expect(selected).to_contain_text("research")

    # The keys work in the tree, and the notebook takes none as a command.
    view.get_by_role("treeitem", name="research").click()
    keyboard = notebook.page.keyboard
    for key in ("d", "d", "b", "ArrowDown", "ArrowLeft"):
        keyboard.press(key)
    expect(selected).to_contain_text("gather")
    expect(view.get_by_role("treeitem", name="chat")).to_have_count(0)
    for key in ("ArrowRight", "ArrowRight"):
        keyboard.press(key)
        expect(view.get_by_role("treeitem", name="chat")).to_have_count(1)
    expect(selected).to_contain_text("chat")
    keyboard.press("Escape")
    expect(details).to_have_count(0)
    keyboard.type("/tool")
    expect(view.get_by_role("treeitem")).to_contain_text(["research", "write", "write", "write"])
    expect(view.get_by_role("treeitem")).to_have_count(4)
    expect(notebook.page.locator(".jp-Cell")).to_have_count(2)
    wait_until(lambda: notebook.evaluate("cockpit.selection is None"), "no selection")

    keyboard.press("Escape")
    view.evaluate("element => element.style.width = '280px'")
    for name in ("Spans", "Events", "Memory", "Artifacts"):
        view.get_by_role("tab", name=name).click()
        assert view.evaluate("element => element.scrollWidth <= element.clientWidth"), name


AWKWARD = """
    MARKUP = (
        "<img src=/loaded onerror='window.ran=1'><script>window.ran=1</script>\\n\\n"
        "![picture](/loaded) [link](javascript:window.ran=1) half \\ud83d pair hunter2"
    )
    odd = [float("nan"), float("inf"), float("-inf"), None]
    with wb.span(MARKUP, kind="llm", attributes={"input": MARKUP, "odd": odd}):
        wb.emit("note", text=MARKUP)
        await wb.memory.store(MemoryEntry(content=MARKUP.replace("\\ud83d", "")))
        wb.workspace.write("page.md", MARKUP.replace("\\ud83d", ""))
"""
LARGE = """
    import base64, random
    from workbench.journal.records import SpanStarted

    image = base64.b64encode(random.Random(0).randbytes(3_750_000)).decode()
    with wb.record("large"):
        with wb.span("root") as root:
            for n in range(5_000):
                with wb.span(f"step {n}", attributes={"image": image} if n == 2_500 else {}):
                    pass
        log = wb.journal.log()
        late = dict(trace=root.trace_id, time=int(root.ended_at.timestamp() * 1e9))
        log.append(SpanStarted(name="orphan", span="c" * 16, parent="b" * 16, **late))
"""
ADOPT = 'log.append(SpanStarted(name="adopter", span="b" * 16, parent=root.span_id, **late))'


def test_awkward_and_large_runs_stay_readable_text(open_notebook):
    notebook = open_notebook([SHOW, AWKWARD, LARGE, ADOPT], size=(1400, 1600))
    page, requested = notebook.page, []
    page.on("request", lambda request: requested.append(request.url))
    notebook.run_cell(0)
    assert not notebook.run_cell(1).error
    view = notebook.output(0).locator(".wb-cockpit")

    view.get_by_role("treeitem").click()
    expect(view.locator(".wb-message")).to_contain_text("half \ufffd pair")
    view.get_by_role("button", name="Attributes").click()
    expect(view).to_contain_text("[NaN, Infinity, -Infinity, null]")
    for name in ("Spans", "Events", "Memory", "Artifacts"):
        view.get_by_role("tab", name=name).click()
        view.locator(".wb-row").click()
        expect(view.locator(".wb-pane-body")).to_contain_text("<script>window.ran=1</script>")
        expect(notebook.output(0).locator("img, script, a")).to_have_count(0)
        assert "hunter2" not in notebook.output(0).inner_html()
    assert page.evaluate("window.ran") is None
    assert not [url for url in requested if url.endswith("/loaded")]

    assert not notebook.run_cell(2).error
    view.get_by_role("tab", name="Spans").click()
    expect(view).to_contain_text("5,002 spans")
    tree = view.get_by_role("tree")
    tree.evaluate("element => element.scrollTop = element.scrollHeight / 2 - 100")
    view.get_by_role("treeitem", name="step 2500").click()
    details = view.get_by_label("Span details")
    expect(details).to_contain_text("cut, 5.0 MB in all")
    assert len(details.inner_text()) < 500
    assert view.get_by_role("treeitem").count() < 50

    tree.press("End")
    orphan = view.get_by_role("treeitem", name="orphan")
    expect(orphan).to_contain_text("parent missing")
    notebook.run_cell(3)
    expect(orphan).to_have_attribute("aria-level", "3")
    expect(orphan).not_to_contain_text("parent missing")
