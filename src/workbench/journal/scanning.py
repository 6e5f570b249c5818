"""Finds a few records among very many, without decoding the others."""

from collections.abc import Callable, Iterator

from workbench.journal.batch import decode_records
from workbench.journal.reader import Reader, records_between
from workbench.journal.records import Record


def records_holding(
    reader: Reader,
    run_id: str,
    may_hold: Callable[[bytes], bool],
    after: int = 0,
    until: int | None = None,
) -> Iterator[Record]:
    """Those of each batch whose JSON passes the test, and all that are not yet stored."""
    last = b""
    for data in reader.store.segments(run_id, after, until):
        last = data or last
        if may_hold(data):
            yield from records_between([data], after, until)
    stored = decode_records(last.rpartition(b"\n")[2])[0].seq if last else after
    if until is None or stored < until:
        yield from reader.read(run_id, max(stored, after), until)
