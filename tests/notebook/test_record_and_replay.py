"""One kernel serves these tests. Each loads the extension afresh, in a folder of its own."""

import nbformat
import pytest

from tests.support.kernel import Kernel

SET_UP = """
%load_ext workbench
import asyncio, threading
live = []

@wb.effect
def ask(question):
    live.append(question)
    return f"{question}: {len(live)}"

@wb.effect
async def search(topic):
    live.append(topic)
    return f"{topic}: {len(live)}"
"""
PLAN = "plan = ask('plan')\nwb.workspace.write('notes.md', plan);"
GATHER = """found = await asyncio.gather(search('owls'), search('bats'))
wb.workspace.write('notes.md', wb.workspace.read('notes.md') + ' and found')
found"""
FOUND = "['owls: 2', 'bats: 3']"


@pytest.fixture(scope="module")
def shared_kernel(tmp_path_factory):
    with Kernel(tmp_path_factory.mktemp("kernel")) as kernel:
        yield kernel


@pytest.fixture
def kernel(shared_kernel, tmp_path):
    shared_kernel.run(f"import os; os.chdir({str(tmp_path)!r})")
    shared_kernel.run(SET_UP)
    yield shared_kernel
    shared_kernel.run("%unload_ext workbench")


@pytest.fixture
def recorded(kernel):
    kernel.run_all("%workbench record owl notes --as first", PLAN, GATHER, "%workbench stop")
    kernel.run("live.clear(); wb.workspace.write('notes.md', 'real')")
    return kernel


def line(cell, outcome, counts):
    mark = {"matched": "✓", "did not match": "✗", "went live": "→"}[outcome]
    return f"{mark} Replay of 'owl notes', {cell} {outcome}: {counts}\n"


def test_run_all_serves_each_cell_and_leaves_the_real_state(recorded):
    began, plan, gather, _ = recorded.run_all(
        "%workbench replay owl notes --as again", PLAN, GATHER, "%workbench stop"
    )
    assert began.stdout == "Replaying 'owl notes' (2 cells), until `%workbench stop`.\n"
    assert plan.stdout == line("cell 1 of 2", "matched", "1 served")
    assert (gather.stdout, gather.result) == (line("cell 2 of 2", "matched", "2 served"), FOUND)
    assert recorded.evaluate("[live, wb.workspace.read('notes.md')]") == [[], "real"]
    assert recorded.evaluate("again.at().artifacts()") == {"notes.md": "plan: 1 and found"}
    assert recorded.evaluate("first.diff(again).same")
    assert recorded.evaluate("list(first.cells().status)") == ["ok"] * 3


def test_a_cell_run_twice_or_out_of_order_starts_from_its_recorded_state(recorded):
    recorded.run("%workbench replay owl notes")
    for source in (GATHER, GATHER, PLAN, PLAN, GATHER):
        assert " matched: " in recorded.run(source).stdout
        notes = recorded.run("wb.workspace.read('notes.md')")
        expected = "'plan: 1'" if source == PLAN else "'plan: 1 and found'"
        assert (notes.result, notes.stdout) == (expected, "")
    assert recorded.evaluate("live") == []


def test_an_edited_cell_is_known_by_its_id_or_its_likeness(recorded):
    recorded.run("%workbench replay owl notes")
    by_id = recorded.run("await search('bats')", cell_id="cell-2")
    assert by_id.stdout == line("cell 2 of 2", "did not match", "1 served, 1 unused (search)")

    alike = recorded.run(PLAN.replace("'plan'", "'plot'"), check=False)
    assert 'recorded: "plan"' in alike.error
    assert alike.stdout == line(
        "cell 1 of 2", "did not match", "0 served, 1 missed (ask), 1 unused (ask)"
    )

    new = recorded.run("ask('plan')", check=False)
    assert new.stdout == line("a new cell", "did not match", "0 served, 1 missed (ask)")
    assert recorded.run("%workbench step 1\nask('plan')").result == "'plan: 1'"
    assert recorded.evaluate("live") == []


@pytest.mark.parametrize("call", ["ask('other')", "await search('other')"])
def test_a_swallowed_miss_still_stops_run_all(recorded, call):
    _, swallowing, after = recorded.run_all(
        "%workbench replay owl notes", f"try: {call}\nexcept Exception: pass", "1", check=False
    )
    assert swallowing.error.startswith("ReplayMiss: No recorded result")
    assert (swallowing.status, after.status) == ("error", "aborted")


def test_unused_calls_fail_a_strict_replay(recorded):
    _, skipping = recorded.run_all("%workbench replay first --strict", "pass", check=False)
    assert "left recorded calls unused" in skipping.error


def test_a_fork_runs_only_what_is_new(recorded):
    recorded.run_all("%workbench replay owl notes", PLAN, "%workbench fork --as forked")
    assert recorded.run("wb.workspace.read('notes.md')").result == "'plan: 1'"
    edited = recorded.run(GATHER.replace("bats", "moths"))
    assert edited.result == "['owls: 2', 'moths: 1']"
    assert "1 served, 1 live (search)" in edited.stdout
    assert recorded.evaluate("[live, forked.name]") == [["moths"], "owl notes (fork)"]

    recorded.run("live.clear(); owls = wb.effects(first).span_id[1]")
    _, plan, gather, _ = recorded.run_all("%workbench fork {owls}", PLAN, GATHER, "%workbench stop")
    assert plan.stdout == line("cell 1 of 2", "matched", "1 served")
    assert gather.stdout == line("cell 2 of 2", "went live", "0 served, 2 live (search)")
    assert recorded.evaluate("[live, wb.workspace.read('notes.md')]") == [["owls", "bats"], "real"]


def test_a_cell_that_was_recorded_twice_gets_each_answer_in_turn(kernel):
    kernel.run_all("%workbench record chat\nask('more')", "ask('more')\n%workbench stop")
    cells = kernel.run_all("%workbench replay chat\nask('more')", "ask('more')", "ask('more')")
    assert [cell.result for cell in cells] == ["'more: 1'", "'more: 2'", "'more: 2'"]


def test_a_task_is_served_after_its_cell_has_ended(kernel):
    cells = [
        "go = asyncio.Event()\nasync def later():\n  await go.wait()\n  return await search('x')\n"
        "task = asyncio.create_task(later())",
        "go.set(); await task",
    ]
    kernel.run_all("%workbench record late", *cells)
    *_, ended = kernel.run_all("%workbench replay late --strict", *cells)
    assert (ended.result, kernel.evaluate("live")) == ("'x: 1'", ["x"])


def test_a_run_without_cells_is_served_to_any_cell(kernel):
    script = """
        def script():
            with wb.record('script') as run:
                ask('a'), ask('a')
            run.export('my script.wbrun')
        script()
    """
    kernel.finish(kernel.submit(script, store_history=False))
    assert kernel.run("%workbench load 'my script.wbrun' --as r").stdout.startswith(
        "Loaded 'script'"
    )
    one, other = "x = ask('a'); x", "print(end=''); y = [ask('a')][0]; y"
    _, *cells = kernel.run_all("%workbench replay 'my script.wbrun'", one, other, one)
    assert [cell.result for cell in cells] == ["'a: 1'", "'a: 2'", "'a: 1'"]
    assert {cell.stdout for cell in cells} == {"✓ Replay of 'script' matched: 1 served\n"}


def test_a_record_block_is_replayed_by_its_exported_cells(kernel, tmp_path):
    kernel.run("with wb.record('block') as run:\n  said = ask('x')\nrun.export('x.ipynb')")
    cells = nbformat.read(tmp_path / "x.ipynb", 4).cells
    kernel.run("del ask, said")
    ran = kernel.run_all(*(cell.source for cell in cells if cell.cell_type == "code"))
    assert ran[-2].stdout == "✓ Replay of 'block', cell 1 of 1 matched: 1 served\n"
    assert kernel.evaluate("[said, live]") == ["x: 1", []]
    assert nbformat.read(tmp_path / "x.ipynb", 4).cells == cells


def test_a_budget_holds_for_its_recording_only(kernel):
    kernel.run("chat = wb.effect('chat', kind='llm')(lambda: 'hello')")
    _, refused = kernel.run_all("%workbench record a --max-cost-usd 0", "chat()", check=False)
    assert refused.error.startswith("BudgetExceeded")
    assert kernel.run_all("%workbench record b --http", "chat()")[1].result == "'hello'"
    assert kernel.evaluate("[wb.get_run(n).status for n in 'ab']") == ["finished", "running"]


def test_bad_lines_are_refused_and_leave_the_replay_open(recorded):
    assert "No replay is open" in recorded.run("%workbench fork", check=False).text
    recorded.run("%workbench replay owl notes")
    for given, cause in {
        "replay nothing": "No run has the name or id 'nothing'",
        "replay owl notes --fork-at ffff": "not the id of a span",
        "record x --max-cost-usd lots": "not a number of dollars",
        "record x --as 1x": "not a variable name",
        "record ' '": "needs a name",
        "step 3": "has no step 3",
        "load gone.wbrun": "No such file",
        "load --base64 live": "holds no base64",
    }.items():
        refused = recorded.run(f"%workbench {given}", check=False)
        assert (refused.status, refused.traceback) == ("error", "")
        assert cause in refused.stderr
    assert recorded.run(GATHER).result == FOUND


def test_unloading_ends_the_replay_of_a_workbench_that_stays(kernel):
    kernel.run_all(
        "from workbench import Workbench\nwb = Workbench()\nroll = wb.effect('roll')(live.pop)",
        "live += [1, 2]\n%workbench record x",
        "roll()",
        "%workbench replay x --as again",
        "%unload_ext workbench",
    )
    rolled = kernel.run("roll()")
    assert (rolled.result, rolled.stdout) == ("1", "")
    assert kernel.evaluate("again.status") == "finished"
    kernel.run("del wb")


def test_the_magic_ignores_text_retries_errors_and_says_what_was_not_exact(kernel):
    kernel.run("flaky = wb.effect('flaky')(lambda: 1 / len(live))")
    failing = "try: flaky()\nexcept ZeroDivisionError: pass\nask('ticket 1 of 2026-03-01');"
    kernel.run_all("%workbench record tickets", failing, "%workbench stop")
    changed = failing.replace("ticket 1", "ticket 2").replace("03-01", "03-02")
    endings = {
        r"--ignore dates --ignore 'ticket \d'": "matched: 2 served",
        "--on-miss next": "was not exact: 2 served, 1 approximate (ask)",
        r"--ignore \d --retry-errors": "went live: 1 served, 1 live (flaky)",
    }
    for options, ending in endings.items():
        _, cell = kernel.run_all(f"%workbench replay tickets {options}", changed)
        assert cell.stdout.endswith(f"{ending}\n")


def test_a_notebooks_name_means_its_earlier_run_while_this_one_is_empty(kernel):
    kernel.run_all(PLAN, "%unload_ext workbench", SET_UP)
    name = kernel.evaluate("wb.run.name")
    _, plan = kernel.run_all(f"%workbench replay {name}", PLAN)
    assert plan.stdout.endswith("matched: 1 served\n")
