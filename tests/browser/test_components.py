"""Components, drawn on the standalone page and in an exported file."""

import asyncio
import re
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

import workbench as w
from tests.support.gallery import DATA, change, show, show_all
from tests.support.standalone import Standalone
from tests.support.waiting import TIMEOUT, wait_until
from workbench.components import asking

# What shows that each is really drawn: an element, and its text.
DRAWN = {
    "plan": (".wb-ui-task[data-status=failed]", "Fares"),
    "table": ("td a", "example.org"),
    "form": ("select", "second"),
    "takeover_dialog": ("[role=radiogroup]", "window"),
    "layout": ("[data-tone=warning]", "warning"),
    "text": ("[data-variant=heading]", "A weekend away"),
    "markdown": ("li code", "cheap"),
    "image": ("img", ""),
    "badge": ("[data-tone=success]", "booked"),
    "button": ("button[data-variant=primary]", "Book it"),
    "input": (".wb-ui-slider", "120"),
    "json_viewer": (".wb-ui-string", "Ada"),
}
FRAMED = {
    "chart": (".role-legend-label text", "train"),
    "vega_chart": (".role-axis-title text >> text=city", "city"),
    "mermaid": ("svg .node", "Home"),
    "latex": (".katex-html .op-symbol", "∑"),
}


@pytest.fixture
def wb(tmp_path):
    with w.Workbench(store=tmp_path / "store") as wb:
        yield wb


@pytest.fixture
def served(wb, page):
    page.emulate_media(reduced_motion="reduce")
    wb.emit("begun")
    wb.flush()
    with Standalone(wb.store_path) as served:
        yield served


def open_view(page, address):
    page.goto(address)
    page.get_by_role("tab", name="UI").click()


def card(page, name):
    return page.get_by_role("article", name=name, exact=True)


def inside(page, name):
    return card(page, name).frame_locator("iframe")


def brightness(element, name):
    colour = element.evaluate("(e, name) => getComputedStyle(e)[name]", name)
    red = float(re.search(r"[\d.]+", colour)[0])
    return red if colour.startswith("color(") else red / 255


def test_each_is_drawn_in_light_and_dark_and_follows_deltas_and_the_timeline(wb, served, page):
    page.set_viewport_size({"width": 900, "height": 3600})
    fetched = []
    page.on("websocket", lambda s: s.on("framesent", lambda text: fetched.append(text)))
    open_view(page, served.page)
    expect(page.get_by_text("No components yet")).to_be_visible()
    show(wb, "text", DATA["text"])
    expect(card(page, "text")).to_be_visible()
    assert not any("renderer" in text for text in fetched)

    show_all(wb)
    assert {*DRAWN, *FRAMED, "sandboxed_html"} == set(w.default_registry().list_types())
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        found = [(card(page, n).locator(part).first, t, "color") for n, (part, t) in DRAWN.items()]
        for name, (part, text) in FRAMED.items():
            paint = "fill" if "chart" in name else "color"
            found.append((inside(page, name).locator(part).first, text, paint))
        for element, text, _ in found:
            expect(element).to_be_visible()
            expect(element).to_contain_text(text)
        for element, text, paint in [found[0], *found[-len(FRAMED) :]]:
            lit = lambda: (brightness(element, paint) > 0.5) == (scheme == "dark")  # noqa: B023, E731
            wait_until(lit, f"{text} to suit the {scheme} theme")
        expect(inside(page, "sandboxed_html").frame_locator("iframe").locator("h2")).to_be_visible()
        results = Axe().run(page, ".wb-ui-board", {"iframes": False})
        assert results.violations_count == 0, results.generate_report()
    assert sum("renderer" in text for text in fetched) == 3
    assert card(page, "image").locator("img").evaluate("image => image.naturalWidth") == 90

    table = card(page, "table")
    table.get_by_role("button", name="Distance").click()
    expect(table.locator("td:first-child")).to_have_text(["Bern", "Oslo"])
    table.get_by_role("button", name="Next page").click()
    expect(table.locator("td:nth-child(2)")).to_have_text(["10,500"])

    card(page, "form").get_by_label("Name").fill("typed")
    change(wb, "form", "merge", "", {"title": "Changed"})
    change(wb, "chart", "replace", "series.0.name", "ferry")
    change(wb, "markdown", "append", "content", " and<br>*fast*")
    change(wb, "plan", "remove", "tasks.1")
    change(wb, "plan", "replace", "", {}, "unknown")
    wb.emit("ui.badge.remove", component_id="badge")
    expect(card(page, "badge")).to_have_count(0)
    expect(
        card(page, "form").get_by_role("form", name="Changed").get_by_label("Name")
    ).to_have_value("typed")
    expect(card(page, "markdown").locator("br + em")).to_have_text("fast")
    expect(card(page, "plan")).to_contain_text("1 of 3 done")
    expect(inside(page, "chart").locator("svg")).to_contain_text("ferry")
    for kind, mark in {"bar": "rect", "scatter": "symbol", "pie": "arc", "heatmap": "rect"}.items():
        change(wb, "chart", "replace", "chart_kind", kind)
        expect(inside(page, "chart").locator(f".role-mark.mark-{mark} > path")).to_have_count(6)

    for _ in range(10):
        page.get_by_label("Timeline").press("ArrowLeft")
    expect(card(page, "badge")).to_be_visible()
    expect(card(page, "plan")).to_contain_text("1 of 4 done")
    expect(inside(page, "chart").locator("svg")).to_contain_text("train")
    expect(card(page, "button").get_by_role("button")).to_be_disabled()


def test_controls_reach_the_bus_and_a_script_is_answered(wb, served, page, monkeypatch):
    heard = []
    wb.event_bus.subscribe_all(lambda e: e.agent_name == "user" and heard.append(e.data))
    for name in ("button", "input"):
        show(wb, name, DATA[name])
    show(wb, "input", {"name": "upload", "kind": "file"}, "upload")
    show(wb, "form", DATA["form"])
    open_view(page, served.page)
    card(page, "form").get_by_label("Name").fill("half a")
    for tab in ("Spans", "UI"):
        page.get_by_role("tab", name=tab).click()
    expect(card(page, "form").get_by_label("Name")).to_have_value("half a")
    file = {"name": "a.txt", "mimeType": "text/plain", "buffer": b"hi"}
    for count, act in enumerate(
        [
            page.get_by_role("button", name="Book it").click,
            lambda: page.get_by_label("Budget").press("ArrowRight"),
            lambda: page.get_by_label("upload").set_input_files(file),
        ]
    ):
        act()
        wait_until(lambda count=count: heard[count:], "an event")
    sent = {"name": "a.txt", "type": "text/plain", "size": 2, "base64": "aGk="}
    assert heard == [
        {"component_id": "button", "trip": 7},
        {"component_id": "input", "name": "budget", "value": 121},
        {"component_id": "upload", "name": "upload", "value": sent},
    ]

    monkeypatch.setattr(asking, "SEEN_WITHIN_SECONDS", TIMEOUT)
    page.get_by_role("tab", name="Spans").click()
    with ThreadPoolExecutor() as pool:
        question = w.InputComponent(name="Nights", kind="number", component_id="nights")
        answer = pool.submit(asyncio.run, wb.ask(question, timeout=TIMEOUT))
        page.get_by_role("button", name="Answer").click()
        wait_until(lambda: wb._surface.find("nights").question.seen, "the page to say it is there")
        page.get_by_label("Nights").fill("3")
        page.keyboard.press("Enter")
        assert answer.result() == 3
    expect(page.get_by_label("Nights")).to_be_disabled()

    # One layout, asked twice: each time keeps what was given, also in the record.
    parts = [w.InputComponent(name="City", default="Lima"), w.ButtonComponent(label="Go")]
    layout = w.LayoutComponent(children=parts)
    for count, city in enumerate(["Oslo", "Bern"]):
        with ThreadPoolExecutor() as pool:
            answer = pool.submit(asyncio.run, wb.ask(layout, timeout=TIMEOUT))
            page.locator("[data-question]").get_by_label("City").nth(count).fill(city)
            page.get_by_role("button", name="Go", exact=True).nth(count).click()
            assert answer.result() == "Go"
    open_view(page, served.page)
    for count, city in enumerate(["Oslo", "Bern"]):
        expect(page.get_by_label("City").nth(count)).to_have_value(city)
        assert f"City: &quot;{city}&quot;" in wb.show("ui").freeze().html


def test_content_runs_no_script_loads_nothing_and_breaks_nothing_else(page, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/"
        run = "console.log(6*7)"
        markup = f"<img src='{url}' onerror='{run}'><script>{run}</script>"
        values = {"values": [{"name": "point", "to": f"javascript:{run}", "picture": url}]}
        bound = {"name": "p", "value": 1, "bind": {"input": "text", "onclick": run}}
        wb = w.Workbench()
        for index, (name, data) in enumerate(
            [
                ("markdown", {"content": f"[link](javascript:{run}) ![a]({url}) {markup}"}),
                ("image", {"url": url}),
                (
                    "table",
                    {"columns": [{"key": "to", "label": markup, "kind": "link"}]}
                    | {"rows": values["values"]},
                ),
                (
                    "mermaid",
                    {
                        "diagram": '%%{init: {"securityLevel": "loose"}}%%\nflowchart LR\n'
                        f'A[first] --> B[second] --> C["{markup}"]\n'
                        f'click A "javascript:{run}"\nclick B "{url}"'
                    },
                ),
                (
                    "latex",
                    {"content": rf"\href{{javascript:{run}}}{{x}} \includegraphics{{{url}}}"},
                ),
                (
                    "vega_chart",
                    {
                        "spec": {"data": values, "params": [bound]}
                        | {
                            "layer": [
                                {"mark": "image", "encoding": {"url": {"field": "picture"}}},
                                {"mark": "square", "encoding": {"href": {"field": "to"}}},
                            ]
                        }
                    },
                ),
                (
                    "sandboxed_html",
                    {
                        "html": f"<meta http-equiv=refresh content='0;{url}'>{markup}"
                        f"<link rel=preconnect href={url}><style>@import '{url}';</style>"
                        f"<iframe src={url}></iframe><a href={url} target=_top>away</a>"
                        f"<form action={url}><button onclick='parent.{run}'>post</button></form>",
                        "csp_extra": f'"><script>{run}</script>; default-src *; img-src *',
                        "height_px": 150,
                    },
                ),
                ("chart", {"series": 5}),
                (
                    "layout",
                    {"children": [7, {"component_type": "text", "data": {"content": "ok"}}]},
                ),
                ("gauge", {"level": 3}),
            ]
        ):
            show(wb, name, data, str(index))
        for name, data in [
            ("vega_chart", {"spec": {"data": {"url": url}, "mark": "point"}}),
            ("mermaid", {"diagram": "nonsense"}),
            ("latex", {"content": r"\frac{"}),
        ]:
            change(wb, "layout", "append", "children", {"component_type": name, "data": data}, "8")
        change(wb, "image", "replace", "a.b", 1, "1")
        path = wb.run.export(tmp_path / "run.html")
        # JupyterLab has no such policy, so the components must be safe without the page's.
        bare = re.sub(r'<meta http-equiv="Content-Sec[^>]+>', "", path.read_text(), count=1)
        (tmp_path / "bare.html").write_text(bare)
        logged = []
        page.on("console", lambda line: logged.append(line.text))
        page.set_viewport_size({"width": 900, "height": 2600})
        open_view(page, (tmp_path / "bare.html").as_uri())

        expect(page.get_by_role("alert")).to_contain_text(
            [
                "The path 'a.b' leads nowhere",
                "data.series must be a list",
                "It has no component_type",
                f"{url} is not loaded",
                "This diagram can't be drawn",
                "This formula can't be drawn",
            ]
        )
        expect(card(page, "layout").get_by_text("ok", exact=True)).to_be_visible()
        expect(card(page, "gauge")).to_contain_text("level 3")
        expect(card(page, "markdown")).to_contain_text("<script>")
        expect(page.locator("a[href^=javascript], article img")).to_have_count(0)
        sandboxed = inside(page, "sandboxed_html").frame_locator("iframe")
        for target in [
            inside(page, "mermaid").get_by_text("first"),
            inside(page, "mermaid").get_by_text("second"),
            inside(page, "latex").locator(".katex-html"),
            inside(page, "vega_chart").locator(".mark-symbol path"),
            inside(page, "vega_chart").locator("input"),
            sandboxed.get_by_text("away"),
            sandboxed.get_by_text("post"),
        ]:
            target.click()
            expect(target).to_be_visible()
        assert "42" not in logged
        assert len(page.context.pages) == 1

        open_view(page, path.as_uri())
        expect(inside(page, "mermaid").get_by_text("first")).to_be_visible()
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_the_agent_gets_exactly_what_was_submitted(wb, served, page, monkeypatch):
    monkeypatch.setattr(asking, "SEEN_WITHIN_SECONDS", TIMEOUT)
    key = "sk-" + "a1" * 20
    fields = [
        {"key": "order", "label": "Order", "kind": "number"},
        {"key": "code", "label": "Code", "default": key},
    ]
    show(wb, "button", DATA["button"])
    open_view(page, served.page)
    with ThreadPoolExecutor(1) as pool:
        answer = pool.submit(asyncio.run, wb.ask(w.FormComponent(data={"fields": fields}), TIMEOUT))
        page.locator("[data-question]").get_by_label("Order", exact=True).fill(
            "1234567890123456789"
        )
        page.get_by_role("button", name="Submit").click()
        assert answer.result() == {"order": 1234567890123456789, "code": key}
