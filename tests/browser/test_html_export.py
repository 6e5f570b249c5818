import gzip
import re
from base64 import b64decode

import plotly.graph_objects as go
import pytest
from playwright.sync_api import expect

from tests.support.panel import span_row
from workbench import MemoryEntry, Workbench
from workbench.util.awaiting import run_sync

MARKUP = "</script></title><!--<script><img src=x onerror='window.ran=1'>"
KEY = "sk-proj-" + "a1B2" * 12
OFFERS = re.compile("Edit|Forget|Revert|Remove|Export|Compare")


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    wb = Workbench()
    wb.workspace.write("diary.md", "Not for sharing.")
    with wb.record(MARKUP) as run:
        with wb.span(MARKUP, attributes={"long": "word " * 20_000 + "the end"}):
            wb.emit("noted", text="word " * 5_000 + "the event's end")
            wb.workspace.write("report.md", "Chile leads.")
            wb.workspace.write("report.md", f"Japan leads. ![a](a.png) {KEY} {MARKUP}")
            wb.workspace.write("data.bin", b"\0\1\2")
            run_sync(wb.memory.store(MemoryEntry(content="Likes tea")))
        # More than travel with a keyframe.
        for number in range(450):
            with wb.span(f"step {number}.", attributes={"input.value": f"question {number}"}):
                pass
    run.note("A good run.")
    return run.export(tmp_path_factory.mktemp("export") / "run.html")


def test_the_whole_cockpit_works_from_the_file_alone(exported, page, tabs):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.context.set_offline(True)
    page.goto(exported.as_uri())
    expect(page).to_have_title(f"{MARKUP} · Workbench")
    expect(page.locator("#wb-static")).to_have_count(0)
    details = page.get_by_label("Span details")

    page.get_by_label("Filter").fill("step 130.")
    span_row(page.locator("main"), "step 130.").click()
    expect(details).to_contain_text("question 130")
    expect(details.get_by_role("button", name="Good")).to_have_count(0)

    page.get_by_label("Filter").fill("onerror")
    span_row(page.locator("main"), MARKUP).click()
    details.get_by_role("button", name="Load", exact=True).click()
    details.get_by_role("button", name="Show all 100,007 characters").click()
    expect(details).to_contain_text("word the end")
    page.get_by_label("Filter").fill("")

    page.get_by_role("button", name="Findings").click()
    expect(page.get_by_text("A good run.")).to_be_visible()

    page.get_by_role("tab", name="Artifacts").click()
    page.get_by_role("option", name="report.md").click()
    expect(page.get_by_role("tabpanel")).to_contain_text("Japan leads.")
    page.get_by_role("radio", name="Diff").click()
    expect(page.get_by_role("button", name=OFFERS)).to_have_count(0)
    expect(page.get_by_label("Search the text")).to_have_count(0)
    page.get_by_role("tab", name="Memory").click()
    page.get_by_role("option", name="Likes tea").click()
    expect(page.get_by_label("Memory details")).to_be_visible()
    expect(page.get_by_role("button", name=OFFERS)).to_have_count(0)
    page.get_by_role("tab", name="Artifacts").click()
    page.get_by_role("option", name="data.bin").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    assert download.value.path().read_bytes() == b"\0\1\2"
    page.get_by_role("slider").press("Home")
    expect(page.get_by_role("tabpanel")).to_contain_text("No artifacts at this moment")

    assert page.evaluate("window.ran") is None
    assert requests == [exported.as_uri()]
    assert [line for line in tabs[0].console if line.startswith("error")] == []


def test_its_policy_stops_any_other_script(exported, page, tmp_path):
    html = exported.read_text()
    assert "default-src 'none'" in html[:300]
    assert "'unsafe-eval'" not in html[: html.index("<title>")]
    (tmp_path / "edited.html").write_text(html.replace("<body>", "<body><script>ran=1</script>", 1))
    page.goto((tmp_path / "edited.html").as_uri())
    expect(page.get_by_role("tab", name="Spans")).to_be_visible()
    assert page.evaluate("window.ran") is None


def test_it_holds_no_secret_and_nothing_that_the_run_did_not_touch(exported):
    html = exported.read_text()
    parts = re.findall(r'<script type="text/plain" id="[\w-]+">(.*?)</script>', html)
    whole = html + "".join(gzip.decompress(b64decode(part)).decode() for part in parts)
    for kept in ("Chile leads.", "word the end", "the event's end"):
        assert kept in whole
    for left_out in (KEY, "diary.md", "Not for sharing"):
        assert left_out not in whole


def test_it_reads_without_script(exported, chromium):
    with chromium.new_context(java_script_enabled=False) as context:
        page = context.new_page()
        page.goto(exported.as_uri())
        expect(page.get_by_role("cell", name="step 7.")).to_be_visible()
        expect(page.locator("img")).to_have_count(0)


def test_a_figure_is_drawn_and_an_unfinished_run_says_so(page, tmp_path):
    wb = Workbench()
    wb.workspace.write("figure.json", go.Figure(go.Bar(y=[1, 2, 3])))
    page.goto(wb.run.export(tmp_path / "run.html").as_uri())
    expect(page.get_by_text("still going when this copy was made")).to_be_visible()
    page.get_by_role("tab", name="Artifacts").click()
    page.get_by_role("option", name="figure.json").click()
    expect(page.frame_locator("iframe").locator(".bars .point")).to_have_count(3)
