"""An invocation in the cockpit: its verdicts, its citations, and deciding a referral."""

import re

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect
from pydantic import BaseModel

from tests.harness.sites import write_site
from tests.support.standalone import Standalone
from workbench import Workbench
from workbench.harness import Call, Conductor, Ref, Refer, agent
from workbench.util.awaiting import run_sync


class Ask(BaseModel):
    text: str


class Said(BaseModel):
    grounded_on: list[Ref] = []


@agent("clerk", version="1", grounding="retrieval")
async def clerk(ask: Ask, call: Call) -> Said:
    if ask.text == "refer" and not call.approved:
        raise Refer("<b>Ask</b> a person.", to="the steward")
    own, note = call.report_retrieval("own", {}), await call.retrieve("notes", "note-1")
    invented = [Ref(source_id="<i>made up</i>", content_hash="0" * 64)] * (ask.text == "invent")
    return Said(grounded_on=[note.ref, own.ref, *invented])


@agent("chief", version="1", grounding="delegation")
async def chief(ask: Ask, call: Call) -> Said:
    await call.delegate("clerk", ask)
    return Said()


@pytest.fixture
def conductor(tmp_path, page):
    admitted = {"clerk": "advise", "chief": "advise"}
    site = write_site(tmp_path / "site", [], admitted, refuse_unresolved_evidence=False)
    with (
        Workbench(store=tmp_path / "store") as wb,
        Conductor(site, workbench=wb, write_crate=False) as conductor,
        Standalone(tmp_path / "store") as served,
    ):
        for each in (clerk, chief):
            run_sync(conductor.add(each))
        page.goto(served.page)
        yield conductor


def test_verdicts_citations_and_decisions(conductor, page):
    bar, pane = page.get_by_role("region", name="Invocation"), page.locator(".wb-pane")
    selected = page.get_by_role("treeitem", selected=True)

    def invoke(agent_id, text):
        return run_sync(conductor.invoke(agent_id, {"text": text}))

    def click(within, name):
        within.get_by_role("button", name=re.compile(name)).click()

    invoke("clerk", "invent")
    expect(bar).to_contain_text(re.compile("failed.*Grounding G2 G4"))
    click(bar, "Grounding")
    expect(pane.locator(".wb-violation").first).to_contain_text("G2: <i>made up</i>")
    cited = pane.locator(".wb-citations > div")
    expect(cited).to_contain_text(["note-1observed", "ownself-reported", "made up</i>unsupported"])
    audit = Axe().run(page, ".wb-invocation, .wb-checks, .wb-citations")
    assert audit.violations_count == 0, audit.generate_report()
    click(cited, "note-1")
    expect(selected).to_contain_text("retrievalnote-1")
    expect(pane).to_contain_text("Café opens at nine")
    click(pane, "cited in payload")
    expect(selected).to_contain_text("invoke_agent")

    invoke("chief", "pass it on")
    click(bar, "Delegated by chief")
    page.get_by_role("treeitem").filter(has_text="delegateclerk").click()
    click(pane, "Open the child")
    expect(bar).to_contain_text("Delegated by chief")

    page.get_by_role("combobox", name="Run").select_option(label="Latest run")
    referred = invoke("clerk", "refer")
    expect(bar).to_contain_text(re.compile("<b>Ask</b> a person.*Waits for the steward"))
    expect(bar).to_contain_text('Ask { text: "refer" }')
    bar.get_by_label("Reason").fill("It is harmless.")
    click(bar, "^Approve$")
    click(bar, "Approved by Josiah Carberry")
    expect(bar).to_contain_text(re.compile("This was approved by .* UTC. It is harmless."))
    click(bar, "Open the resumed run")
    expect(bar).to_contain_text("succeeded")
    assert conductor.get(referred.decision.resumed_as).status == "succeeded"

    page.get_by_role("combobox", name="Run").select_option(label="Latest run")
    denied = invoke("clerk", "refer")
    click(bar, "Deny")
    expect(bar).to_contain_text("This was denied by Josiah Carberry")
    assert (denied.decision.decision, conductor.waiting()) == ("denied", [])

    unattended = invoke("clerk", "refer")
    conductor.close()
    page.reload()
    expect(bar).to_contain_text(f"workbench approve {unattended.id}")
    expect(bar.get_by_role("button", name="Deny")).to_have_count(0)
