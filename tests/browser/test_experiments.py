"""The Experiments view, in the page of `workbench serve`."""

import threading

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.support.standalone import Standalone
from workbench import Workbench
from workbench.util.awaiting import detached, run_on_new_loop

CASES = [{"id": f"<i>{n}</i>", "input": n, "expected": abs(n)} for n in range(-9, 3)]


def exact(output, expected):
    return output == expected


def test_a_regression_is_read_labelled_diffed_rerun_and_added_to_a_dataset(page, tmp_path):
    gate = threading.Event()
    with Workbench(store=tmp_path / "store") as wb, Standalone(tmp_path / "store") as served:

        @wb.effect
        def look_up(n):
            return gate.wait(30) and "<b>two</b>" if n == 2 else abs(n)

        def evaluate(task, name):
            return detached(lambda: run_on_new_loop(wb.evaluate(task, CASES, [exact], name=name)))

        def click(name, within=page):
            within.get_by_role("button", name=name, exact=True).click()

        evaluate(lambda n: n, "v1").result()
        running = evaluate(look_up, "v2")
        page.goto(served.page)
        scores, rows = page.get_by_label("Scores"), page.get_by_label("Cases").get_by_role("option")
        expect(scores).to_contain_text("11 of 12 trials")
        gate.set()
        expect(rows.first).to_contain_text("<i>2</i>2worse")
        expect(scores).to_contain_text("It is better, by more than noise explains.")
        expect(page.locator(".wb-run-open")).to_have_count(2)

        rows.first.click()
        trial = page.locator("main").get_by_role("group", name="v2", exact=True)
        expect(trial).to_contain_text("<b>two</b>")
        click("Fail", trial)
        expect(scores).to_contain_text("Agrees with 100% of 1 label")
        results = Axe().run(page, ".wb-experiments")
        assert results.violations_count == 0, results.generate_report()

        click("Diff", trial)
        expect(page.get_by_label("Compare with", exact=True)).to_contain_text("with v1/<i>2</i>")
        click("Back to the experiments")
        click("Transcript", trial)
        page.get_by_role("treeitem", name="look_up").click()
        expect(page.get_by_label("Span details")).to_contain_text("<b>two</b>")
        expect(page.get_by_label("Rerun from here")).to_have_count(0)
        click("Add to dataset")
        page.get_by_label("Dataset", exact=True).fill("hard")
        page.get_by_label("Expected output").fill("two")
        click("Add")
        expect(page.get_by_label("Datasets")).to_contain_text('wb.dataset("hard")')
        assert [(case.input, case.expected) for case in wb.dataset("hard")] == [(2, "two")]

        click("Back to the experiments")
        click("Rerun", trial)
        click("Continue")
        expect(page.get_by_label("Compare with", exact=True)).to_contain_text("with v2/<i>2</i>")
        click("Back to the experiments")
        expect(rows.first).to_have_attribute("aria-selected", "true")
        expect(page.locator("main")).not_to_contain_text("Staying on this run")
        assert len(running.result().results()) == 12
