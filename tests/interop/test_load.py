import gzip
import json
import tracemalloc

import pytest

from tests.interop.otlp_documents import CLEAN, document, span
from tests.interop.reading import as_lines, counts_of, spans_of
from workbench import Limits, TraceFileError, Workbench
from workbench.interop.load import load
from workbench.journal.journal import Journal

PACKED = gzip.compress(CLEAN.encode())


def test_gzip_of_several_members_is_named_without_its_suffixes(tmp_path):
    path = tmp_path / "shop.otlp.json.gz"
    path.write_bytes(PACKED + gzip.compress(json.dumps(document(span(3))).encode()))
    run = Workbench().load(path)
    assert (run.name, run.summary().spans) == ("shop", 3)


@pytest.mark.parametrize(
    ("members", "size", "limit"), [(900, 2**20, 2 * 10**6), (1, 6 * 10**7, 5 * 10**7)]
)
def test_a_gzip_bomb_is_refused_without_being_unpacked(imported, members, size, limit):
    bomb = gzip.compress(b" " * size) * members
    tracemalloc.start()
    try:
        with pytest.raises(TraceFileError, match=f"limit of {limit:,} bytes, unpacked"):
            imported(bomb, Journal(limits=Limits(import_bytes=limit)))
        assert tracemalloc.get_traced_memory()[1] < 20_000_000
    finally:
        tracemalloc.stop()


def test_a_file_may_be_exactly_as_large_as_the_limit(imported):
    limits = Limits(import_bytes=len(CLEAN.encode()))
    for content in (CLEAN, PACKED):
        assert counts_of(imported(content, Journal(limits=limits)))[0] == 2


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (PACKED[:-20], "gzip stream is cut off"),
        (PACKED[:-8] + bytes(8), "gzip stream is damaged"),
        (b"\0\0\0\x09\x28\xb5\x2f\xfd", "compressed with zstd"),
        ({"data": [{"colour": "red"}]}, "`data` item 1 is in no known.*Jaeger.*Zipkin"),
        ({"data": []}, "holds no spans"),
    ],
)
def test_refusals(imported, content, message):
    journal = Journal()
    with pytest.raises(TraceFileError, match=message):
        imported(content, journal)
    assert journal.runs() == []


def test_neither_a_path_nor_a_dataframe():
    with pytest.raises(TypeError, match="a path, a list or a DataFrame, not int"):
        Workbench().load(7)
    with pytest.raises(TraceFileError, match=r"^load\(\) takes a file's path, not its text"):
        Workbench().load(f"[{'{}, ' * 2000}]")


def test_a_span_without_a_time_does_not_stretch_the_run(imported):
    undated = span(2, end=None, startTimeUnixNano=None)
    assert len({each.started_at for each in spans_of(imported(document(span(1), undated)))}) == 1


@pytest.mark.parametrize("one_document", [True, False])
def test_progress_grows_in_small_steps_and_ends_when_the_run_is_stored(tmp_path, one_document):
    spans = [span(number) for number in range(1000)]
    path = tmp_path / "long.json"
    path.write_text(as_lines([document(*spans)] if one_document else map(document, spans)))
    journal, seen = Journal(), []
    load(journal, path, progress=lambda done, total: seen.append((done / total, journal.runs())))
    shares = [share for share, _ in seen]
    assert shares == sorted(set(shares))
    assert (shares[0], shares[-1], len(seen[-1][1])) == (0, 1, 1)
    assert 50 < len(shares) <= 201


def test_a_value_past_the_limit_is_cut(imported):
    texts = {"long": {"stringValue": "語" * 400}, "short": {"stringValue": "語"}}
    journal = Journal(limits=Limits(value_bytes=1000))
    (only,) = spans_of(imported(document(span(1, attributes=texts)), journal))
    assert (only.attributes["long"]["$wb"], only.attributes["short"]) == ("cut", "語")


def test_a_gzip_of_many_members_is_refused_by_the_sizes_that_they_declare(imported):
    bomb = gzip.compress(b" " * 2**20) * 1100
    tracemalloc.start()
    try:
        with pytest.raises(TraceFileError, match="limit of 1,073,741,824 bytes"):
            imported(bomb)
        assert tracemalloc.get_traced_memory()[1] < 20_000_000
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    "text",
    [
        lambda n: f"[{'{},' * n}{{}}]",
        lambda n: "{}\n" * n,
        lambda n: "{}" * n,
        lambda n: f"[{'1,' * n}1]",
    ],
)
def test_millions_of_empty_items_are_refused_at_the_first(tmp_path, text):
    (path := tmp_path / "trace.json.gz").write_bytes(gzip.compress(text(2_000_000).encode(), 1))
    wb = Workbench()
    tracemalloc.start()
    try:
        with pytest.raises(TraceFileError, match=r"(item|line) 1 is in no known"):
            wb.load(path)
        assert tracemalloc.get_traced_memory()[1] < 40_000_000
    finally:
        tracemalloc.stop()
