"""The harness's viewer, on one served site and one page."""

import asyncio
import json
import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.harness.stranger import NOTE, QUESTION
from tests.support.archive_agent import depositor
from tests.support.browser import Tab
from tests.support.served_site import served_site
from workbench import Workbench
from workbench.harness import Conductor
from workbench.harness.runtime.requests import new_request

MARKUP = "<img src=x onerror=alert(1)> **bold**"
DEPOSIT = {"schema_class": "Deposit", "title": "Soil", "licence": "CC0-1.0"}


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with served_site(tmp_path_factory.mktemp("site")) as served:
        yield served


@pytest.fixture(scope="module")
def _tab(chromium):
    tab = Tab(chromium)
    tab.requested = []
    tab.page.on("request", lambda request: tab.requested.append(request.url))
    yield tab
    tab.close()


@pytest.fixture
def page(_tab, served):
    """It must throw nothing, and ask for nothing but the server."""
    # Any of the other tests may have come before.
    _tab.page.goto(f"{served.address}/viewer/?token={served.token}")
    yield _tab.page
    assert _tab.errors == []
    assert [line for line in _tab.console if "Content Security Policy" in line] == []
    assert [url for url in _tab.requested if not url.startswith(f"{served.address}/")] == []


def follow(within, name):
    within.get_by_role("link", name=name, exact=True).click()


def region(page, name):
    return page.get_by_role("region", name=name, exact=True)


def say(page, text):
    expect(page.get_by_role("button", name="Send")).to_be_enabled()
    page.get_by_label("Message", exact=True).fill(text)
    page.keyboard.press("Enter")


def stored_input(served, page):
    invocation_id = re.search(r"invocation_id=([\w-]+)", page.url)[1]
    return json.loads((served.site / "runs" / invocation_id / "request.json").read_text())["input"]


def invoke_elsewhere(served, agent_id, document):
    """As another program would."""
    request = new_request(agent_id, document)
    body = {"threadId": "t", "runId": "r", "messages": [], "tools": [], "context": [], "state": {}}
    served.http.post("/agui", json=body | {"forwardedProps": {"request": request}})
    return request["invocation_id"]


def assert_accessible(page):
    results = Axe().run(page)
    assert results.violations_count == 0, results.generate_report()


def test_a_chat_goes_through_the_orchestrator_and_its_child_opens_in_inspect(page, served):
    follow(page, "Chat")
    page.get_by_role("button", name="hello world").click()
    replies = page.get_by_role("article", name="orchestrator.stub@0.1.0")
    expect(replies).to_contain_text("Hello, world!")
    say(page, f"greet {MARKUP}")
    expect(replies.nth(1)).to_contain_text(f"Hello, {MARKUP}!")
    expect(page.locator(".wb-said")).to_have_text(["hello world", f"greet {MARKUP}"])
    expect(page.locator("img, strong")).to_have_count(0)
    assert_accessible(page)

    page.reload()
    follow(replies.nth(1).get_by_role("article", name="example.hello@0.1.0"), "Inspect")
    expect(region(page, "Input")).to_contain_text(f"greeted_name{MARKUP}")
    expect(region(page, "Payload").locator(".wb-derived")).to_have_text("template")
    expect(region(page, "Evidence").locator(".wb-tag")).to_have_text("cited")
    expect(region(page, "Telemetry")).to_contain_text("not_measured")
    expect(page.locator("img, strong")).to_have_count(0)
    page.get_by_role("tab", name="JSON").click()
    envelope = json.loads(region(page, "Envelope").locator("pre").inner_text())
    assert envelope["invocation_id"] in page.url

    follow(page, "Open the parent")
    expect(region(page, "Delegated to")).to_contain_text("example.hello@0.1.0")
    history = stored_input(served, page)["history"]
    assert [turn["turn_text"] for turn in history] == ["hello world", "Hello, world!"]
    page.get_by_role("tab", name="Trace").click()
    page.get_by_role("treeitem").filter(has_text="delegate").click()
    page.get_by_role("button", name="Open the child’s run").click()  # noqa: RUF001
    expect(region(page, "Outcome")).to_contain_text("example.hello@0.1.0")
    page.go_back()
    follow(page, "Open the chat")
    expect(replies).to_have_count(2)


def test_a_sample_fills_the_form_and_a_citation_leads_to_its_span(page, served):
    follow(page, "Agents")
    dated = page.get_by_role("article", name="dated")
    expect(dated).to_contain_text(re.compile(r"incompatible.*0\.12\.0.*0\.13\.0"))
    adviser = page.get_by_role("article", name="advisor.standards")
    adviser.get_by_role("button", name="A2A card").click()
    expect(adviser).to_contain_text("JSONRPC")
    assert_accessible(page)
    follow(adviser, "Try it")
    samples = page.get_by_role("group", name="Samples").get_by_role("button")
    expect(samples).to_have_text(["empty.profile.json", "soil-chemistry.profile.json"])
    samples.last.click()
    expect(page.get_by_label("keywords")).to_have_value("soil\nchemistry\nagriculture")
    page.get_by_role("button", name="Run").click()
    expect(region(page, "Payload")).to_contain_text("field:sampled_on")
    sample = served.site / "samples" / "soil-chemistry.profile.json"
    assert stored_input(served, page) == json.loads(sample.read_text())
    expect(region(page, "Evidence").locator(".wb-evidence").first).to_contain_text("citedverified")
    page.emulate_media(color_scheme="dark")
    assert_accessible(page)
    page.emulate_media(color_scheme="light")

    citation = region(page, "Citations").locator(".wb-citations > div").first
    expect(citation).to_contain_text("observed")
    source = citation.get_by_role("button").inner_text()
    citation.get_by_role("button").click()
    expect(page.get_by_role("treeitem", selected=True)).to_contain_text("retrieval")
    expect(page.locator(".wb-pane")).to_contain_text(source)


def test_a_schema_built_form_is_submitted_and_its_referral_approved(page, served):
    follow(page, "Inspect")
    page.get_by_role("combobox", name="Agent").select_option("archive.depositor")
    page.get_by_label("title").fill("Upland soil")
    page.get_by_role("button", name="Run").click()
    expect(page.get_by_label("licence")).to_be_focused()
    page.get_by_label("licence").select_option("CC-BY-4.0")
    page.get_by_label("copies").fill("3")
    page.get_by_label("embargo_until").fill("2030-01-31")
    page.get_by_label("keywords").fill("soil, wet\n\n peat \n")
    for number, name in enumerate(["Nobody", "Ada"], 1):
        page.get_by_role("button", name="Add to authors").click()
        page.get_by_role("group", name=f"authors {number}").get_by_label("name").fill(name)
    page.get_by_label("corresponding").last.check()
    page.get_by_role("button", name="Remove authors 1").click()
    page.get_by_label("extra").fill('{"id": ')
    page.get_by_role("button", name="Run").click()
    expect(page.get_by_role("alert")).to_contain_text("extra is not valid JSON")
    assert_accessible(page)
    page.get_by_label("extra").fill('{"id": 9007199254740993}')
    page.get_by_role("radio", name="JSON").click()
    expect(page.get_by_label("Input")).to_have_value(re.compile('"copies": 3'))
    page.get_by_role("button", name="Run").click()

    outcome = region(page, "Outcome")
    expect(outcome).to_contain_text("Waits for data_steward")
    expect(region(page, "Input")).to_contain_text("9007199254740993")
    entered = {
        "schema_class": "Deposit",
        "title": "Upland soil",
        "licence": "CC-BY-4.0",
        "copies": 3,
        "embargo_until": "2030-01-31",
        "keywords": ["soil, wet", "peat"],
        "authors": [{"name": "Ada", "corresponding": True}],
        "extra": {"id": 9007199254740993},
    }
    assert stored_input(served, page) == entered
    page.get_by_label("Reason").fill("Checked.")
    page.get_by_role("button", name="Approve").click()
    expect(region(page, "Payload")).to_contain_text("Deposited Upland soil.")
    assert stored_input(served, page) == entered
    follow(page, "Open the run that waited")
    expect(outcome).to_contain_text(re.compile(r"Approved by Josiah Carberry, .*: Checked\. Open"))
    expect(page.get_by_role("button", name="Approve")).to_have_count(0)
    follow(page, "Edit and run again")
    expect(page.get_by_label("copies")).to_have_value("3")


def test_a_referred_child_is_denied_in_the_chat_and_a_lost_message_is_given_back(page, served):
    follow(page, "Chat")
    text = f"@archive.depositor {json.dumps(DEPOSIT)}"
    page.route("**/agui", lambda route: route.abort(), times=1)
    say(page, text)
    expect(page.get_by_role("alert")).to_contain_text("The server does not answer")
    expect(page.get_by_label("Message", exact=True)).to_have_value(text)
    held = []
    page.route("**/agui", lambda route: held.append(route), times=1)
    page.keyboard.press("Enter")
    follow(page, "Agents")
    page.go_back()
    expect(page.locator(".wb-said")).to_have_text(text)
    expect(page.get_by_role("log")).to_contain_text("Waiting for orchestrator.stub")
    held[0].continue_()
    child = page.get_by_role("article", name="archive.depositor@2.1.0")
    expect(child).to_contain_text("licenceCC0-1.0")
    child.get_by_role("button", name="Deny").click()
    expect(child).to_contain_text("Denied by Josiah Carberry")
    assert served.http.get("/runs?limit=2").json()[1]["decision"] == "denied"


def test_a_closed_conductors_referral_shows_up_and_is_approved_in_the_cockpit(page, served):
    async def refer():
        site = replace(served.server.service.conductor.site, agents=[])
        with (
            Workbench(store=served.site / ".workbench") as wb,
            Conductor(site, workbench=wb) as other,
        ):
            await other.add(depositor)
            return await other.invoke("archive.depositor", DEPOSIT)

    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(asyncio.run, refer()).result().id
    follow(page, "1 to decide")
    expect(region(page, "Input")).to_contain_text("titleSoil")
    follow(page, "Cockpit")
    page.get_by_role("button", name="Approve").click()
    expect(page.locator("main")).to_contain_text(re.compile("succeeded|Open the resumed run"))
    assert served.http.get(f"/invocations/{waiting}").json()["decision"]["decision"] == "approved"
    follow(page, "Viewer")


def test_what_is_withheld_unverified_or_edited_says_so(page, served):
    def inspect(invocation_id):
        query = f"invocation_id={invocation_id}&token={served.token}"
        page.goto(f"{served.address}/viewer/inspect.html?{query}")

    def unpinned(turn):
        turn.retrieve(NOTE, "elsewhere")
        turn.payload["constructor"] = {"$wb": "blob", "hash": MARKUP}

    served.stranger.script = unpinned
    edited = invoke_elsewhere(served, "stranger.retrieval", QUESTION | {"text": "When?"})
    request = served.site / "runs" / edited / "request.json"
    request.write_text(request.read_text().replace("When?", "Why?"))
    inspect(edited)
    expect(page.get_by_role("alert")).to_contain_text("I1: request.json has changed")
    # A2A carries a payload as a protobuf map, whose keys have no order.
    for text in ("constructor", "$wbblob", f"hash{MARKUP}"):
        expect(region(page, "Payload")).to_contain_text(text)
    expect(region(page, "Citations")).to_contain_text("self-reported")
    expect(region(page, "Evidence")).to_contain_text("unresolved")

    served.stranger.script = lambda turn: (turn.payload.update(text="Invented"), turn.spans.clear())
    inspect(invoke_elsewhere(served, "stranger.retrieval", QUESTION))
    expect(region(page, "Payload")).to_contain_text("Withheld")
    expect(region(page, "Checks").locator(".wb-violation").first).to_contain_text("G2")
    withheld = page.url
    follow(page, "Chat")
    say(page, f"@stranger.retrieval {json.dumps(QUESTION)}")
    answer = page.get_by_role("article", name="orchestrator.stub@0.1.0")
    expect(answer.locator(".wb-status").first).to_have_text(
        "answered, but stranger.retrieval failed"
    )
    expect(answer.get_by_role("listitem").first).to_contain_text("Each citation was retrieved")
    page.goto(withheld)
    page.set_viewport_size({"width": 320, "height": 700})
    assert page.locator(".wb-sheet").evaluate("sheet => sheet.scrollWidth") <= 320
    page.get_by_role("tab", name="JSON").click()
    expect(page.locator("main")).not_to_contain_text("Invented")
    inspect("nothing")
    expect(page.get_by_role("alert")).to_have_text("There is no invocation nothing.")
