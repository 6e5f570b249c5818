import json
import struct
import tracemalloc
import zipfile
from hashlib import sha256
from io import BytesIO

import pytest

from workbench import Limits, MemoryEntry, TraceFileError, Workbench

LIMIT = 1_000_000
REPORT = "blobs/" + sha256(b"the report").hexdigest()


@pytest.fixture
async def good(tmp_path):
    with Workbench() as wb:
        wb.workspace.write("first.md", "before")
        with wb.record("good") as run, wb.span("agent"):
            await wb.memory.store(MemoryEntry(content="a note"))
            wb.workspace.write("report.md", "the report")
            wb.workspace.write("first.md", "after")
        return run.export(tmp_path / "good.wbrun").read_bytes()


@pytest.fixture
def members(good):
    with zipfile.ZipFile(BytesIO(good)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


@pytest.fixture
def wb(tmp_path):
    with Workbench(store=tmp_path / "store", limits=Limits(import_bytes=LIMIT)) as wb:
        yield wb


@pytest.fixture
def refusal(wb, tmp_path):
    """Gives the error's message, once it has seen that nothing was stored or written."""

    def files():
        # An open workbench marks itself as the owner of its runs, on a thread of its own.
        found = (f for f in tmp_path.rglob("*") if "owner-" not in str(f.relative_to(tmp_path)))
        return {f: f.read_bytes() for f in found if f.is_file() and "-shm" not in f.name}

    def refusal(data):
        (tmp_path / "bad.wbrun").write_bytes(data)
        assert wb.runs() == []
        before = files()
        with pytest.raises(TraceFileError, match=r"Cannot import .*bad\.wbrun: ") as raised:
            wb.load(tmp_path / "bad.wbrun")
        assert files() == before
        return str(raised.value)

    return refusal


def zipped(members, method=zipfile.ZIP_DEFLATED):
    stream = BytesIO()
    with zipfile.ZipFile(stream, "w", method) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return stream.getvalue()


def resummed(members):
    """As from an editor who knows to renew the checksums."""
    others = {name: data for name, data in members.items() if name != "SHA256SUMS"}
    listing = "".join(f"{sha256(data).hexdigest()}  {name}\n" for name, data in others.items())
    return zipped({**others, "SHA256SUMS": listing})


def edited(members, name, old, new):
    assert old in members[name]
    return {**members, name: members[name].replace(old, new)}


def test_a_bundle_that_was_only_unpacked_and_packed_again_opens(wb, members, tmp_path):
    (tmp_path / "again.zip").write_bytes(resummed({**members}))
    assert wb.load(tmp_path / "again.zip").at().artifacts()["report.md"] == "the report"
    (tmp_path / "again.zip").write_bytes(zipped({"blobs/": b"", **members}, zipfile.ZIP_STORED))
    assert wb.load(tmp_path / "again.zip").name == "good"


def test_cut_off_anywhere(good, refusal):
    for length in [*range(4, len(good), 97), len(good) - 1]:
        assert "cut off" in refusal(good[:length])


def test_a_changed_byte_is_refused_or_changes_nothing(good, tmp_path):
    def content(data):
        (tmp_path / "run.wbrun").write_bytes(data)
        with Workbench() as wb:
            run = wb.load(tmp_path / "run.wbrun")
            return run.name, list(wb.journal.read(run.id)), run.at().artifacts()

    expected, refused = content(good), 0
    for place in range(len(good)):
        data = bytearray(good)
        data[place] ^= 1 << place % 8
        try:
            assert content(data) == expected
        except TraceFileError:
            refused += 1
    assert refused > len(good) / 2


@pytest.mark.parametrize(
    ("name", "old"), [("records.jsonl", b"agent"), ("manifest.json", b"good"), (REPORT, b"report")]
)
def test_an_edited_member(members, refusal, name, old):
    assert f"{name} was edited" in refusal(zipped(edited(members, name, old, b"other")))


def test_a_blob_is_accepted_only_under_its_true_hash(members, refusal):
    assert "that is not its hash" in refusal(resummed({**members, REPORT: b"planted"}))


@pytest.mark.parametrize("name", ["records.jsonl", "manifest.json", "SHA256SUMS", REPORT])
def test_a_missing_member(members, refusal, name):
    del members[name]
    assert name in refusal(zipped(members))


def test_content_that_a_record_names_must_be_there(members, refusal):
    del members[REPORT]
    assert "content that the bundle lacks" in refusal(resummed(members))


def test_a_newer_version_says_so_whatever_else_it_holds(refusal):
    manifest = json.dumps({"format": "workbench-run", "version": 3, "written_by": "9.0"})
    message = refusal(zipped({"manifest.json": manifest, "new/thing": b""}))
    assert "version 3, from a newer Workbench ('9.0')" in message


def test_some_other_zip_file(refusal):
    assert "not a bundle" in refusal(zipped({"word/document.xml": b""}))
    assert "not a bundle" in refusal(zipped({}))
    assert "not that of a bundle" in refusal(zipped({"manifest.json": b'{"name": "extension"}'}))


@pytest.mark.parametrize("name", ["../out", "/tmp/out", "blobs/../../out", "C:\\out", "blobs/x"])
def test_a_member_path_that_escapes(members, refusal, name):
    assert "not a path of a bundle" in refusal(resummed({**members, name: b"x"}))


@pytest.mark.parametrize("artifact", [b"first.md", b"report.md"])
@pytest.mark.parametrize("name", ["../out", "/etc/out", "a/../../out", "a\\out", "a/../b", ""])
def test_an_artifact_name_that_escapes(members, refusal, artifact, name):
    bad = edited(members, "records.jsonl", b'"%s"' % artifact, json.dumps(name).encode())
    message = refusal(resummed(bad))
    assert repr(name) in message
    assert ("record 0 " in message) == (artifact == b"first.md")


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (b'"seq":2,', b'"seq":7,', "record 2 is not valid: it is numbered 7"),
        (b'"span.end"', b"7", "Expected `str` - at `$.type`"),
        (b'"name":"agent"', b'"name":7', "Expected `str`, got `int`"),
        (b'"time":', b'"time":9999', "out of range"),
        (b'"semantic"', b'"dream"', "not a type of memory"),
        (b'"created_at":"', b'"created_at":"soon', "Invalid isoformat"),
        (b'"agent"', b'"agent","attributes":{"a":' + b"[" * 99_999, "nested too deeply"),
    ],
    ids=range(7),
)
def test_an_invalid_record(members, refusal, old, new, cause):
    assert cause in refusal(resummed(edited(members, "records.jsonl", old, new)))


def test_a_dropped_last_record(members, refusal):
    members["records.jsonl"] = b"".join(members["records.jsonl"].splitlines(keepends=True)[:-1])
    assert "holds 5 records, and its manifest says 6" in refusal(resummed(members))


def test_oversized_packed_or_unpacked(members, refusal):
    members["records.jsonl"] = b" " * LIMIT
    assert "larger than the limit of 1,000,000" in refusal(zipped(members, zipfile.ZIP_STORED))
    assert "over the limit of 1,000,000 (`import_bytes`)" in refusal(zipped(members))


@pytest.mark.parametrize("name", ["records.jsonl", "manifest.json", "SHA256SUMS", REPORT])
@pytest.mark.parametrize("method", [zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2])
def test_a_header_that_understates_the_size_is_not_believed(members, refusal, name, method):
    true_size = 30 * LIMIT
    data = zipped({**members, name: b" " * true_size}, method)
    lying = data.replace(struct.pack("<I", true_size), struct.pack("<I", 100))
    assert lying != data
    tracemalloc.start()
    try:
        message = refusal(lying)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert ("damaged" if method == zipfile.ZIP_DEFLATED else "other than Deflate") in message
    assert peak < true_size / 3


def test_an_artifact_over_its_limit(good, tmp_path):
    with Workbench(limits=Limits(artifact_bytes=8)) as wb:
        with pytest.raises(TraceFileError, match=r"'report\.md' is over the limit of 8 bytes"):
            wb.load(tmp_path / "good.wbrun")
        assert wb.runs() == []
