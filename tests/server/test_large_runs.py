"""What the server does so that a large run holds up nothing else."""

import msgspec
import pytest

from tests.analysis.building import tokens
from workbench import Workbench, set_price
from workbench.journal.cells import Cell, current_cell
from workbench.journal.reader import Reader
from workbench.server import cell_totals, list_follower
from workbench.server.cell_totals import CellCounter
from workbench.server.list_follower import ListFollower
from workbench.server.run_follower import RunFollower
from workbench.server.target import Target
from workbench.views.run_list import RunLister


@pytest.fixture
def wb(tmp_path, monkeypatch):
    monkeypatch.setenv("WORKBENCH_PRICES", str(tmp_path / "prices.jsonl"))
    with Workbench(store=tmp_path / "store") as wb:
        yield wb


@pytest.fixture
def target(tmp_path):
    return Target(tmp_path, tmp_path / "runtime", None, None, tmp_path / "store")


def messages(follower, kind):
    decoded = map(msgspec.json.decode, follower.poll())
    return [message for message in decoded if message["type"] == kind]


def record(wb, name, spans):
    with wb.record(name) as run:
        for _ in range(spans):
            with wb.span("step"):
                pass
    wb.flush()
    return run


def test_a_large_run_is_listed_by_name_before_it_is_read(wb, target, monkeypatch):
    monkeypatch.setattr(list_follower, "_RECORDS_PER_PART", 10)
    record(wb, "small", 1)
    record(wb, "large", 20)

    def listings():
        follower = ListFollower(target)
        sent = messages(follower, "listing")
        follower.close()
        return [{run["name"]: run["spans"] for run in each["changed"]} for each in sent]

    assert listings() == [{"small": None, "large": None}, {"small": 1}, {"large": 20}]
    assert listings() == [{"small": 1, "large": 20}]


def test_the_panel_moves_on_when_a_newer_run_begins_or_the_newest_is_deleted(wb, target):
    follower = RunFollower(target, None, may_command=False)

    def shown():
        return messages(follower, "frame")[-1]["head"]["run"]["name"]

    record(wb, "first", 1)
    assert shown() == "first"
    second = record(wb, "second", 1)
    assert shown() == "second"
    wb.journal.store.delete(second.id)
    assert shown() == "first"
    follower.close()


def test_counting_the_cells_of_a_large_run_spares_others_reading_it(wb, monkeypatch):
    monkeypatch.setattr(cell_totals, "RECORDS_AT_ONCE", 10)
    run, store = record(wb, "large", 20), wb.journal.store
    CellCounter().totals(Reader(store), [run.id])
    lister = RunLister(store)
    [info] = lister.runs()
    assert (lister.unread_records(info), lister.rows()[0].spans) == (0, 20)


def test_a_cells_totals_follow_its_spans_and_the_prices(wb):
    counter = CellCounter()

    def totals():
        wb.flush()
        [cell] = counter.totals(Reader(wb.journal.store), [wb.run.id])
        return cell.spans, cell.errors, cell.running, cell.cost_usd

    set_price("mine", input=1, output=1)
    cell = Cell(1, "source", cell_id="c")
    token = current_cell.set(cell)
    agent = wb.tracer.start_span("agent")
    agent.set_attributes(tokens(5_000_000, model="mine"))
    assert totals() == (1, 0, True, 5)
    call = wb.tracer.start_span("call", parent=agent)
    wb.tracer.end_span(call, status="error", attributes=tokens(2_000_000, model="mine"))
    cell.end()
    current_cell.reset(token)
    assert totals() == (2, 1, True, 2)
    wb.tracer.end_span(agent)
    assert totals() == (2, 1, False, 2)
    set_price("mine", input=3, output=1)
    assert totals() == (2, 1, False, 6)
