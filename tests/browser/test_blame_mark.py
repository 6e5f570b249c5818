from playwright.sync_api import expect

from workbench import Workbench
from workbench.util.awaiting import run_sync


def test_the_blamed_call_is_marked_and_one_click_away(page, tmp_path):
    with Workbench() as wb:
        answers = iter([90, *[9] * 60])
        plan = wb.effect("plan", kind="llm")(lambda: "refund")
        amount = wb.effect("<i>amount</i>", kind="llm")(lambda _: next(answers))
        with wb.record("refund") as run:
            amount(plan())
        run_sync(wb.blame(run, lambda: amount(plan()), passed=lambda usd: usd == 9))
        page.goto(run.export(tmp_path / "run.html").as_uri())

    bar = page.get_by_role("note", name="Blame")
    expect(bar).to_contain_text("“<i>amount</i>” (suspect 2 of 2) decided the failure")
    expect(page.get_by_role("treeitem").filter(has_text="blamed")).to_contain_text("amount")
    bar.get_by_role("button", name="Show the call").click()
    expect(page.get_by_label("Span details")).to_contain_text("90")
