"""Reading and steering memory and artifacts, from the widget and from the panel."""

from playwright.sync_api import expect

from tests.support.panel import open_panel

AGENT = """
    %load_ext workbench
    from workbench import MemoryEntry
    from workbench.util.awaiting import run_sync

    def entry(name):
        found = run_sync(wb.memory.get(name))
        return found and [found.content, found.access_count]

    for host in ("widget", "panel"):
        with wb.span(f"learn {host}"):
            memory = wb.memory.scope(host)
            await memory.store(MemoryEntry(id=host, content=f"The {host} likes green tea"))
            await memory.store(MemoryEntry(content=f"The {host} drinks matcha", source_agent="b"))
            for country in ("Chile", "Japan"):
                wb.workspace.write(f"{host}.md", f"# Report\\nPeople live long in {country}\\n")
    await wb.memory.recall("tea")
    wb.show()
"""
FILES = """
    import pandas as pd, plotly.graph_objects as go
    from PIL import Image

    write, remote = wb.workspace.write, REMOTE
    write("big.csv", pd.DataFrame({"n": range(50_000), "square": [n * n for n in range(50_000)]}))
    write("cities.csv", "city,people\\nLima,10\\nOslo,1\\n")
    write("cities.csv", "\\ufeffcity;people\\r\\nLima;11\\r\\nOslo;1\\r\\n")
    write("config.json", '{"model": {"name": "small"}, "id": 12345678901234567891}')
    write("config.json", '{"id": 12345678901234567891, "model": {"name": "large"}}')
    write("main.py", "def main(): pass", "code")
    write("picture.png", Image.new("RGB", (30, 20)))
    write("picture.png", Image.new("RGB", (40, 20)))
    write("raw.bin", bytes(range(256)))
    active = f'<script>top.ran=1</script><image href="{remote}" onerror="top.ran=1"/>'
    write("page.html", active)
    write("page.md", f"{active}\\n\\n![picture]({remote})")
    write("drawing.svg", f'<svg width="50" height="60" onload="top.ran=1">{active}</svg>')
    layout = {"title": "Bars", "images": [{"source": remote, "sizex": 1, "sizey": 1}]}
    write("figure.json", go.Figure(go.Bar(y=[1, 2, 3]), layout));
"""
ENDED = """
    with wb.record("ended"), wb.span("work"):
        await wb.memory.store(MemoryEntry(id="old", content="Lives in Lima"))
        for text in ("one", "two"):
            wb.workspace.write("ended.md", text)
"""


def steer_an_ended_run(notebook, view):
    """Its rows can't change, so the view has to say what did."""

    def click(name):
        view.get_by_role("button", name=name, exact=True).click()

    expect(view.locator(".wb-title")).to_have_text("ended")
    view.get_by_label("Filter").fill("Lima")
    view.get_by_role("tab", name="Memory").click()
    view.get_by_role("option", name="Lives in Lima").click()
    click("Edit")
    view.get_by_label("Text", exact=True).fill("Lives in Oslo")
    view.get_by_role("tab", name="Spans").click()
    view.get_by_role("tab", name="Memory").click()
    click("Save")
    expect(view.locator(".wb-changed")).to_contain_text("now has “Lives in Oslo”")
    click("Forget…")
    click("Forget it")
    expect(view.locator(".wb-changed")).to_contain_text("Forgotten")
    assert notebook.evaluate("entry('old')") is None

    view.get_by_label("Filter").fill("ended.md")
    view.get_by_role("tab", name="Artifacts").click()
    view.get_by_label("Version").select_option(index=0)
    click("Revert to v1")
    expect(view.locator(".wb-changed")).to_contain_text("ended.md is now at v3")
    expect(view.locator(".wb-title")).to_have_text("ended")


def steer_memory(notebook, view, host):
    def click(name):
        view.get_by_role("button", name=name, exact=True).click()

    view.get_by_role("tab", name="Memory").click()
    view.get_by_role("radio", name="Recalls").click()
    view.get_by_role("option", name="tea").click()
    click(f"The {host} drinks matcha")
    expect(view.locator("[data-verdict=no_match]")).to_contain_text("shares no word")

    view.get_by_label("Scope").select_option(label=host)
    view.get_by_label("Try a query").fill("green")
    view.get_by_label("Try a query").press("Enter")
    found = view.get_by_label("Query results").locator(".wb-found")
    expect(found).to_contain_text([f"The {host} likes green tea"])
    expect(found).to_contain_text("(green)")
    assert notebook.evaluate(f"entry({host!r})") == [f"The {host} likes green tea", 1]

    found.click()
    details = view.get_by_label("Memory details")
    expect(details.get_by_role("button", name=f"learn {host}")).to_be_visible()
    click("Edit")
    details.get_by_label("Text").press_sequentially(" a/b")
    click("Save")
    expect(found).to_contain_text("a/b")
    assert notebook.evaluate(f"entry({host!r})[0]") == f"The {host} likes green tea a/b"

    click("Forget…")
    click("Forget it")
    expect(details).to_contain_text("Forgotten memory")
    expect(found).to_have_count(0)
    assert notebook.evaluate(f"entry({host!r})") is None


def steer_artifacts(notebook, view, host):
    view.get_by_role("tab", name="Artifacts").click()
    view.get_by_role("option", name=f"{host}.md").click()
    follow_links(view, host)
    view.get_by_role("radio", name="Diff").click()
    expect(view.locator(".wb-diff mark")).to_have_text(["Chile", "Japan"])
    view.get_by_role("button", name="Revert to v1").click()
    expect(view.locator(".wb-diff mark")).to_have_text(["Japan", "Chile"])
    # Where "Revert to v2" would let a second click undo the first.
    expect(view.get_by_role("button", name="Revert")).to_have_text("Reverted to v1")
    expect(view.get_by_role("button", name="Revert")).to_be_disabled()
    history = f"[v.content[-6:-1] for v in wb.workspace.version_history('{host}.md')]"
    assert notebook.evaluate(history) == ["Chile", "Japan", "Chile"]
    assert download(view) == (f"{host}.md", b"# Report\nPeople live long in Chile\n")


def follow_links(view, host):
    """From a version to the cell and the span that wrote it."""
    details = view.get_by_label("Artifact details")
    details.get_by_role("button", name="cell 1").click()
    view.get_by_role("button", name="only cell 1").click()
    details.get_by_role("button", name=f"learn {host}").click()
    expect(view.get_by_label("Span details").locator("header").first).to_contain_text(
        f"learn {host}"
    )
    view.get_by_role("tab", name="Artifacts").click()


def download(view):
    with view.page.expect_download() as saved:
        view.get_by_role("button", name="Download").click()
    return saved.value.suggested_filename, saved.value.path().read_bytes()


def read_each_type(page, view):
    content = view.locator(".wb-content")

    def show(name, mode=None):
        view.get_by_label("Filter").fill(name)
        expect(view.locator(".wb-pane > header")).to_have_text(name)
        if mode:
            view.get_by_role("radio", name=mode).click()

    show("big.csv")
    expect(content).to_contain_text("50,000 rows")
    content.get_by_role("table").evaluate("table => table.scrollTop = table.scrollHeight")
    expect(content.get_by_role("cell", name=str(49_999**2))).to_be_visible()
    assert content.get_by_role("row").count() < 60
    show("cities.csv")
    expect(content.get_by_role("columnheader")).to_have_text(["#", "city", "people"])
    show("cities.csv", "Diff")
    expect(content.get_by_role("cell")).to_have_text(["Lima", "10 → 11"])
    show("config.json")
    expect(content).to_contain_text("12345678901234567891")
    show("config.json", "Diff")
    expect(content.locator("[data-change]")).to_have_text(['~model.name "small" → "large"'])
    show("main.py")
    expect(content.locator("[data-token=keyword]")).to_have_text(["def", "pass"])
    show("picture.png", "Diff")
    expect(content.locator(".wb-picture")).to_have_text(["30 \u00d7 20", "40 \u00d7 20"])
    assert download(view)[1].startswith(b"\x89PNG")
    show("raw.bin")
    assert download(view) == ("raw.bin", bytes(range(256)))
    for name in ("page.html", "page.md"):
        show(name)
        expect(content).to_contain_text("<script>top.ran=1</script>")
    show("drawing.svg")
    expect(content).to_contain_text("50 \u00d7 60")
    show("figure.json")
    expect(content.frame_locator("iframe").locator(".bars .point")).to_have_count(3)
    assert page.evaluate("window.ran") is None

    view.get_by_label("Filter").fill("")
    view.get_by_label("Search the text").fill("oslo")
    view.get_by_label("Search the text").press("Enter")
    view.get_by_label("Passages").locator("mark").click()
    expect(view.locator(".wb-pane > header")).to_have_text("cities.csv")


def test_memory_and_artifacts_are_read_and_steered_from_both_hosts(open_notebook, jupyter):
    remote = f"{jupyter.url}named-by-an-artifact.png"
    notebook = open_notebook(
        [AGENT, FILES.replace("REMOTE", repr(remote)), ENDED], size=(1500, 1500)
    )
    page, answered = notebook.page, []
    page.on("response", lambda response: answered.append(response.url))
    assert not notebook.run_cell(0).error
    widget = notebook.output(0).locator(".wb-cockpit")
    panel = open_panel(notebook)
    for host, view in {"widget": widget, "panel": panel}.items():
        steer_memory(notebook, view, host)
        steer_artifacts(notebook, view, host)

    widget.get_by_role("slider").press("ArrowLeft")
    expect(widget.get_by_role("button", name="Download")).to_be_visible()
    expect(widget.get_by_role("button", name="Revert")).to_have_count(0)

    assert not notebook.run_cell(1).error
    read_each_type(page, panel)
    assert remote not in answered

    assert not notebook.run_cell(2).error
    steer_an_ended_run(notebook, panel)
