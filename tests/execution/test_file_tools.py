import asyncio

import pytest

from tests.execution.helpers import creating, paths, refusal, text
from tests.support.needs import program
from workbench import ExecutionLimits, Workbench


async def test_bad_input_is_refused_before_anything_is_stored(wb):
    ws = wb.execution("chat")
    for tool, arguments, reason in [
        ("exec", {"command": " "}, "blank"),
        ("exec", {"command": "a\0"}, "NUL"),
        ("exec", {"command": "a" * 65_537}, "65536"),
        ("exec", {"command": "\ud800"}, "command"),
        ("exec", {"command": "ls", "timeoutSeconds": 301}, "at most 300"),
        ("exec", {"command": "ls", "timeoutSeconds": True}, "number"),
        ("exec", {"command": "ls", "timeout_seconds": 1}, "unknown key"),
        ("exec", {"command": "ls", "cwd": "../x"}, "leads out"),
        ("exec", {"command": "ls", "expectedOutputs": [{"path": "a"}, {"path": "./a"}]}, "twice"),
        ("exec", {"command": "ls", "expectedOutputs": [{"path": "a", "x": 1}]}, "unknown key"),
        ("exec", {"command": "ls", "expectedOutputs": [{"path": "a/"}]}, "folder"),
        ("apply_patch", {"patch": "é" * 140_000}, "256 KiB"),
        ("import_files", {"files": []}, "at least 1"),
        ("import_files", {"files": [{"fileId": "f"}] * 17}, "at most 16"),
        ("list_files", {"path": "."}, "unknown key"),
        ("read_file", {"path": "/etc/x"}, "absolute"),
        ("preview_images", {"path": "a", "artifactId": "b"}, "exactly one"),
        ("preview_images", {"path": "a", "pages": [1]}, "need an artifactId"),
        ("preview_images", {"path": "a", "maxImages": 13}, "12"),
        ("promote_artifact", {"path": "a", "filename": "b/c"}, "no /"),
        ("delete", {}, "not offered"),
    ]:
        error = await refusal(ws.call(tool, arguments))
        assert (error.code, reason in error.message) == ("validation_failed", True), error.message
    assert not (wb.store_path / "execution").exists()


async def test_a_patch_applies_whole_or_not_at_all(wb):
    ws = wb.execution("chat", limits=ExecutionLimits(max_workspace_bytes=100))
    await ws.apply_patch(creating("a", "1") + creating("b/c", "2"))
    objects = set((wb.store_path / "execution/areas").rglob("*"))
    for bad in ("a", "a/x", "b", "tmp"):
        error = await refusal(ws.apply_patch(creating("fine", "1") + creating(bad, "1")))
        assert error.code == "handler_failed"
    error = await refusal(ws.apply_patch(creating("big", "x" * 100)))
    assert error.details["code"] == "WORKSPACE_SIZE_LIMIT_EXCEEDED"
    assert await paths(ws) == ["a", "b/c"]
    assert set((wb.store_path / "execution/areas").rglob("*")) == objects

    result = await ws.apply_patch(
        "--- a/a\n+++ /dev/null\n@@ -1 +0,0 @@\n-1\n" + creating("d", "3")
    )
    assert ([each.path for each in result.changed_files], result.deleted_files) == (["d"], ["a"])


async def test_patches_of_one_file_at_once_all_count(wb):
    await wb.execution("chat").apply_patch(creating("f", "end"))
    insert = "--- f\n+++ f\n@@ -0,0 +1 @@\n+{}\n"
    await asyncio.gather(*(wb.execution("chat").apply_patch(insert.format(n)) for n in range(6)))
    assert sorted((await text(wb.execution("chat"), "f")).split()) == [*"012345", "end"]


async def test_uploads_are_imported_by_their_own_conversation_within_the_cap(wb, tmp_path):
    ws = wb.execution("chat", limits=ExecutionLimits(max_workspace_bytes=10))
    (tmp_path / "My Data.CSV").write_bytes(b"a,b\n")
    upload = await ws.upload(tmp_path / "My Data.CSV")
    assert await paths(ws) == []
    (file,) = (await ws.import_files([upload])).imported_files
    assert (file.path, file.filename, file.byte_size) == ("inputs/My-Data.csv", "My Data.CSV", 4)
    assert "no upload" in (await refusal(wb.execution("other").import_files([upload]))).message
    assert (await refusal(ws.import_files([upload, upload]))).code == "validation_failed"
    copies = [{"file_id": upload.file_id, "path": name} for name in "xy"]
    assert "its limit is 10" in (await refusal(ws.import_files(copies))).message
    assert "limit of 10" in (await refusal(ws.upload(b"x" * 11, filename="x"))).message
    assert "No such file" in (await refusal(ws.upload(tmp_path / "absent"))).message
    assert await paths(ws) == ["inputs/My-Data.csv"]


async def test_only_small_utf8_text_is_read(ws):
    await ws.exec(
        r"yes 語 | tr -d '\n' | head -c 30000 > long; head -c 131073 /dev/zero > big;"
        r"printf 'a\0' > nul; printf '\xff' > latin; echo > x.png; echo ls > go.sh"
    )
    long = await ws.read_file("long")
    assert (long.content_preview, long.truncated, long.byte_size) == ("語" * 5461, True, 30_000)
    assert await text(ws, "/workspace/go.sh") == "ls\n"
    reasons = {"big": "limit", "nul": "NUL", "latin": "UTF-8", "x.png": "image/png", "y": "no file"}
    for path, reason in reasons.items():
        error = await refusal(ws.read_file(path))
        assert (error.code, reason in error.message) == ("handler_failed", True)


async def test_promoting_pins_the_bytes_of_that_moment():
    program("bwrap")
    with Workbench() as wb:
        ws = wb.execution("team/chat")
        await ws.apply_patch(creating("out/r.txt", "first"))
        promoted = await ws.promote_artifact("out/r.txt", kind="report", filename="report.md")
        assert (promoted.kind, promoted.filename) == ("report", "report.md")
        (listed,) = (await ws.list_files()).files
        assert [each.artifact_id for each in listed.promoted_artifacts] == [promoted.artifact_id]
        await ws.exec("echo second > out/r.txt")
        assert wb.workspace.read("team_chat/out/report.md") == "first\n"
        assert (await ws.list_files()).files[0].promoted_artifacts is None


async def test_damaged_bytes_are_noticed(wb, ws):
    await ws.apply_patch(creating("f", "true"))
    (stored,) = (wb.store_path / "execution/areas").glob("*/*")
    stored.write_text("lies\n")
    assert "checksum" in (await refusal(ws.read_file("f"))).message
    result = await ws.exec("touch ran")
    assert (result.error.category, await paths(ws)) == ("internal_error", ["f"])


@pytest.mark.parametrize("name", ["", " ", "a\0", "x" * 256, None])
def test_a_conversation_needs_a_printable_id(name):
    with Workbench() as wb, pytest.raises(Exception, match="conversation_id"):
        wb.execution(name)
