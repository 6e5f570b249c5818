import threading
from contextlib import closing

import pytest

from workbench import RunNotFoundError
from workbench.journal.cells import Cell, current_cell
from workbench.journal.journal import Journal
from workbench.journal.payload import Payload
from workbench.journal.reader import Reader
from workbench.journal.records import (
    CellEnded,
    CellStarted,
    EventEmitted,
    MemoryItem,
    MemoryStored,
    SpanStarted,
    StartingState,
)
from workbench.values.redaction import Redactor

KEY = "sk-" + "a1" * 20


def event(name="tick", **data):
    return EventEmitted(name, data=data, time=1)


def records(journal, **bounds):
    return list(journal.read(journal.current.id, **bounds))


def test_a_run_exists_from_its_first_record(journal):
    assert records(journal, after=0) == []
    assert [type(record) for record in records(journal)] == [StartingState]
    journal.flush()
    assert journal.runs() == []
    journal.log().append(event())
    assert [(run.status, run.last_seq) for run in journal.runs()] == [("running", 1)]


def test_a_read_sees_each_earlier_write_whether_stored_or_not(journal):
    for count in range(1, 600):
        journal.log().append(event(n=count))
        if count % 97 == 0:
            journal.flush()
        assert [record.data["n"] for record in records(journal, after=count - 1)] == [count]
    assert [record.seq for record in records(journal)] == list(range(600))
    assert [record.seq for record in records(journal, after=95, until=99)] == [96, 97, 98, 99]


def test_threads_get_dense_numbers_and_keep_their_own_order(journal):
    def produce(name):
        for n in range(3000):
            journal.log().append(event(name, n=n))

    threads = [threading.Thread(target=produce, args=(name,)) for name in "abcd"]
    for thread in threads:
        thread.start()
    while any(thread.is_alive() for thread in threads):
        seen = records(journal)
        assert [record.seq for record in seen] == list(range(len(seen)))
    journal.flush()
    stored = list(Reader(journal.store).read(journal.current.id, 0))
    assert [record.seq for record in stored] == list(range(1, 12_001))
    for name in "abcd":
        assert [r.data["n"] for r in stored if r.event_type == name] == list(range(3000))


def test_a_large_value_is_stored_once_and_fetched_on_demand(journal):
    image = "A" * 5_000_000
    for _ in range(2):
        journal.log().append(event(image=image, small=1))
    first, second = (record.data for record in records(journal, after=0))
    assert first == second
    assert (first["small"], first["image"]["size"]) == (1, 5_000_002)
    assert len(first["image"]["preview"]) == 500
    assert journal.resolve(first["image"]) == image
    journal.flush()
    assert Reader(journal.store).resolve(first["image"]) == image


def test_a_missing_blob_reads_as_a_tombstone(journal):
    assert journal.resolve({"$wb": "blob", "hash": "gone"}) == {"$wb": "purged"}


def test_a_large_value_is_redacted_before_it_is_set_apart(journal):
    journal.log().append(event(text=f"{KEY} " + "x" * 50_000))
    marker = records(journal)[1].data["text"]
    assert marker["preview"].startswith("[REDACTED] x")
    assert KEY.encode() not in journal.large_json(marker["hash"])


def test_a_pattern_for_digits_leaves_ids_alone(store):
    journal = Journal(store, redactor=Redactor.from_option(r"\d+"))
    journal.log().append(SpanStarted("1" * 32, "step 7", "2" * 16, time=5, span="3" * 16))
    span = records(journal)[1]
    assert (span.trace, span.parent, span.span) == ("1" * 32, "2" * 16, "3" * 16)
    assert span.name == "step [REDACTED]"
    journal.close()


def test_user_data_stays_exact_beside_a_redacted_copy(journal):
    log = journal.log()
    item = MemoryItem("id", f"my key is {KEY}", "semantic", "me", 1, 1, "then", "then", 0)
    content = log.keep(Payload.of_text(item.content, journal.redactor))
    log.append(MemoryStored(item, time=1))
    stored = records(journal)[1]
    assert (stored.entry, stored.redacted.content) == (item, "my key is [REDACTED]")
    assert journal.blob(content.hash).decode() == item.content
    assert journal.blob(content.shown) == b"my key is [REDACTED]"


def test_a_record_that_cannot_be_encoded_is_repaired_and_holds_up_nothing(journal):
    journal.log().append(event("bad \ud83d", thing={1, 2}, other=range(3)))
    journal.log().append(event("good"))
    journal.flush()
    bad, good = records(journal, after=0)
    assert (bad.event_type, bad.data["other"], good.seq) == ("bad \ufffd", "range(0, 3)", 2)


def test_a_cell_is_recorded_once_before_what_it_caused(journal):
    cell = Cell(7, f"key = '{KEY}'", "work/research.ipynb", "cell-id")
    token = current_cell.set(cell)
    journal.log().append(event())
    journal.log().append(event())
    current_cell.reset(token)
    cell.end(ValueError("no"))
    found = records(journal, after=0)
    assert [type(r) for r in found] == [CellStarted, EventEmitted, EventEmitted, CellEnded]
    assert {record.cell for record in found} == {7}
    assert (found[0].source, found[3].error.message) == ("key = '[REDACTED]'", "no")
    assert journal.current.name == "research"


def test_a_finished_run_still_takes_a_late_record(journal):
    log = journal.new_log("short")
    log.append(event())
    log.finish()
    journal.flush()
    log.append(event("late"))
    assert [record.seq for record in journal.read(log.id)] == [0, 1, 2]
    journal.flush()
    info = journal.store.info(log.id)
    assert (info.status, info.last_seq) == ("finished", 2)


def test_an_ingested_run_is_whole_and_finished(journal):
    run_id = journal.ingest("imported", [event(key=KEY) for _ in range(300)], "file.json")
    info = journal.find("imported")
    assert (info.id, info.status, info.last_seq) == (run_id, "finished", 300)
    assert list(journal.read(run_id))[300].data == {"key": "[REDACTED]"}


def test_an_ingest_that_fails_leaves_nothing(journal):
    def broken():
        yield event()
        raise ValueError("cut off")

    with pytest.raises(ValueError, match="cut off"):
        journal.ingest("imported", broken())
    assert journal.runs() == []


def test_a_run_is_found_by_id_name_or_the_start_of_its_id(journal):
    older, newer = (journal.ingest("same", [event()]) for _ in range(2))
    assert [journal.find(key).id for key in (older, "same", older[:8])] == [older, newer, older]
    with pytest.raises(RunNotFoundError, match=r"'other'\. The newest are 'same'"):
        journal.find("other")


def test_a_closed_journal_warns_once_and_can_be_read(journal, caplog):
    journal.log().append(event())
    journal.close()
    for _ in range(3):
        journal.log().append(event())
    assert [record.seq for record in records(journal)] == [0, 1]
    assert journal.runs()[0].status == "finished"
    assert caplog.text.count("no longer records") == 1


def test_a_commands_run_names_the_command_and_not_its_path(monkeypatch):
    monkeypatch.setattr("sys.argv", ["/a/venv/bin/workbench", "invoke", "--agent", "a"])
    with closing(Journal()) as journal:
        log = journal.log_here()
        log.append(event())
        journal.flush()
        assert journal.info(log.id).origin == "workbench invoke"
