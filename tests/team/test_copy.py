import json
from contextlib import closing

from typer.testing import CliRunner

from workbench import MemoryEntry, Workbench
from workbench.cli.app import app
from workbench.journal.batch import Batch, RunHeader, encode_records
from workbench.journal.records import EventEmitted
from workbench.journal.store_check import check_store
from workbench.journal.stores.open import open_store
from workbench.values.redaction import DEFAULT_REDACTOR


def copy(*arguments):
    return CliRunner().invoke(app, ["copy", *map(str, arguments)])


def copied(*arguments):
    report = json.loads(copy(*arguments, "--json").stdout)
    return {fate: count for fate, count in report["runs"].items() if count}, report


async def contents(location):
    with Workbench(store=location) as wb:
        journal = wb.journal
        return (
            [(run, list(journal.read(run.id))) for run in journal.runs()],
            {digest: journal.blob(digest) for digest in journal.store.footprint().blobs},
            wb.annotations().to_csv(),
            await wb.memory.list_recent(),
            wb.workspace.version_history("report.md"),
        )


async def test_a_store_goes_there_and_back_whole_and_a_repeat_adds_only_what_is_new(
    postgres, postgres_url, tmp_path
):
    home, back = tmp_path / "home", tmp_path / "back"
    with Workbench(store=home) as wb:
        for name in ("first", "second"):
            with wb.record(name), wb.span("step", attributes={"long": name * 20_000}):
                await wb.memory.store(MemoryEntry(content=f"the {name} \0 fact"))
                wb.workspace.write("report.md", name)
                wb.score("graded", 0.5)
        wb.flush()
        wb.journal.store.rename(wb.get_run("first").id, "renamed")
    done = copy(home, postgres_url)
    assert done.exit_code == 0
    assert done.stdout.startswith("Copied 2 runs and 2 annotations to postgresql://workbench@")
    assert postgres.password not in done.output
    assert copied(postgres_url, back)[0] == {"copied": 2}
    assert await contents(home) == await contents(postgres_url) == await contents(back)
    assert not any(part.problems for part in check_store(postgres_url).values())

    runs, report = copied(home, postgres_url)
    assert (runs, report["annotations"], report["problems"]) == ({"present": 2}, 0, [])

    with Workbench(store=home) as wb, closing(open_store(postgres_url)) as team:
        team.delete(wb.get_run("renamed").id)
        wb.get_run("second").score("graded", 1)
        await wb.memory.store(MemoryEntry(content="only at home"))
        wb.flush()
        runs, report = copied(home, postgres_url, "--runs-only")
        assert (runs, report["annotations"]) == ({"present": 1, "deleted": 1, "running": 1}, 1)
    refused = copy(home, postgres_url)
    assert (refused.exit_code, refused.stdout.startswith("Copied 1 run ")) == (1, True)
    assert "already has other entries" in refused.stderr
    assert "same store" in str(copy(postgres_url, postgres_url).exception)


def test_a_run_that_was_cut_short_is_completed_and_one_that_differs_is_left_alone(
    postgres_url, tmp_path
):
    def batch(run_id, seq, name="tick"):
        data = encode_records([EventEmitted(name, time=seq)], seq, DEFAULT_REDACTOR, {})
        return Batch(RunHeader(run_id, run_id, "", 1), seq, seq, seq, data, {})

    with closing(open_store(tmp_path)) as home, closing(open_store(postgres_url)) as team:
        home.append([batch(run_id, seq) for run_id in "ab" for seq in (1, 2)])
        team.append([batch("a", 1), batch("b", 1, "other")])
        runs, report = copied(tmp_path, postgres_url)
        assert runs == {"copied": 1}
        assert report["problems"] == ["Run b: the target has other records under its id."]
        assert (team.info("a"), team.info("b").last_seq) == (home.info("a"), 1)
