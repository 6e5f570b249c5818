"""What an export must not hold."""

import base64
import gzip
import json
import re
import zipfile
from io import BytesIO

import pandas as pd
import pytest
from typer.testing import CliRunner

from tests.support.packed import with_frames
from workbench import MemoryEntry, ReplayMiss, Workbench
from workbench.cli.app import app

SUFFIXES = [".wbrun", ".html", ".otlp.json", ".ipynb", ".parquet"]
CODE, PATTERN = "CASE-481516", r"CASE-\d+"


def unpacked(data):
    if data.startswith(b"PK"):
        with zipfile.ZipFile(BytesIO(data)) as archive:
            return b"".join(with_frames(archive.read(name)) for name in archive.namelist())
    if data.startswith(b"PAR1"):
        return pd.read_parquet(BytesIO(data)).to_csv().encode()
    parts = re.findall(rb'<script type="text/plain" id="wb-[\w-]+">(.*?)<', data)
    inner = [gzip.decompress(base64.b64decode(part)) for part in parts]
    inner += ["".join(map(str, json.loads(part))).encode() for part in inner]
    if b'"nbformat"' in data:
        source = "".join(line for cell in json.loads(data)["cells"] for line in cell["source"])
        bundles = re.findall(r'_bundle = """(.*?)"""', source, re.DOTALL)
        inner += [unpacked(base64.b64decode(each)) for each in bundles]
    return b"".join([data, *inner])


def agent(wb, code):
    @wb.effect
    def look_up(case, padding):
        return f"{case} is open {padding}"

    @wb.effect
    def stream():
        yield from [f"It is {code[:7]}", f"{code[7:]}."]

    return look_up(code, "x" * 50_000)[:20], list(stream())


@pytest.fixture
async def store(tmp_path):
    with Workbench(store=tmp_path / "store") as wb:
        await wb.memory.store(MemoryEntry(content=f"remember {CODE}"))
        wb.workspace.write("wide.txt", CODE.encode("utf-16"))
        with wb.record(f"run {CODE}") as run, wb.span(f"span {CODE}", attributes={CODE: CODE}):
            agent(wb, CODE)
            await wb.memory.recall("remember")
            await wb.memory.store(MemoryEntry(content=CODE))
            wb.workspace.read("wide.txt")
            wb.workspace.write(f"{CODE}.md", CODE)
            wb.emit("token", text=CODE[:7])
            wb.emit("token", text=CODE[7:])
            wb.note(CODE)
    return tmp_path / "store", run.id


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_pattern_that_is_given_later_applies_to_an_export(store, tmp_path, suffix):
    folder, run_id = store
    with Workbench(store=folder) as wb:
        assert b"481516" in unpacked(
            wb.get_run(run_id).export(tmp_path / f"a{suffix}").read_bytes()
        )
    with Workbench(store=folder, redact=[PATTERN]) as wb:
        wb.get_run(run_id).export(tmp_path / f"b{suffix}")
    command = ["export", run_id, str(tmp_path / f"c{suffix}"), "--store", str(folder)]
    assert CliRunner().invoke(app, [*command, "--redact", PATTERN]).exit_code == 0
    for name in "bc":
        data = unpacked((tmp_path / f"{name}{suffix}").read_bytes())
        assert b"[REDACTED]" in data
        for piece in ("CASE-48", '"1516'):
            assert piece.encode() not in data
            assert piece.encode("utf-16-le") not in data


def test_a_bad_pattern_is_refused(store, tmp_path):
    command = ["export", store[1], str(tmp_path / "a.html"), "--store", str(store[0])]
    result = CliRunner().invoke(app, [*command, "--redact", "("])
    assert (result.exit_code, (tmp_path / "a.html").exists()) == (2, False)
    assert "regular expressions" in result.output


@pytest.mark.filterwarnings("ignore::workbench.ReplayWarning")
@pytest.mark.parametrize("redact", [True, [PATTERN]])
def test_such_an_export_replays_with_or_without_the_pattern(store, tmp_path, redact):
    with Workbench(store=store[0], redact=[PATTERN]) as wb:
        wb.get_run(store[1]).export(tmp_path / "run.wbrun")
    with Workbench(redact=redact) as wb, wb.replay(wb.load(tmp_path / "run.wbrun")):
        assert agent(wb, CODE) == ("[REDACTED] is open x", ["It is [REDACTED]", "."])


def test_a_recording_that_kept_what_is_now_redacted_still_replays(tmp_path):
    with Workbench(store=tmp_path, redact=False) as wb, wb.record("run"):
        wb.effect("login")(lambda password: 1)("Hunter2Pass")
    with Workbench(store=tmp_path) as wb, wb.replay("run"):
        assert wb.effect("login")(lambda password: 2)("Hunter2Pass") == 1


def test_two_addresses_that_resemble_a_key_are_told_apart():
    with Workbench() as wb:
        fetch = wb.effect("fetch")(lambda url: {"prior_authorization": "approved", "url": url})
        with wb.record("run"):
            first = fetch("https://example.org/sk-hynix-posts-record-quarterly-profit")
        with wb.replay("run"):
            assert fetch(first["url"]) == first
        with pytest.raises(ReplayMiss), wb.replay("run"):
            fetch("https://example.org/sk-hynix-cuts-output-as-demand-falls")


def test_a_traced_generator_keeps_no_piece_of_a_key():
    with Workbench() as wb:
        list(wb.trace("stream")(lambda: (yield from ["key sk-Zq7Zq7Zq7Z", "q7Zq7Zq7Zq7Zq7 ok"]))())
        assert wb.run.spans().attributes[0]["output"] == ["key [REDACTED]", " ok"]


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_only_the_versions_that_the_run_saw_or_made_leave(tmp_path, suffix):
    with Workbench() as wb:
        for name in ("read.md", "overwritten.md"):
            wb.workspace.write(name, "private draft")
        wb.workspace.write("read.md", "public")
        with wb.record("run") as run, wb.span("work"):
            wb.workspace.read("read.md")
            wb.workspace.write("overwritten.md", "new")
            with wb.record("another"):
                wb.workspace.write("read.md", "private afterthought")
        data = unpacked(run.export(tmp_path / f"a{suffix}").read_bytes())
    assert not re.search(rb"private (draft|afterthought)", data)


def test_the_versions_keep_their_numbers_in_a_replay(tmp_path):
    def work(wb):
        read = wb.workspace.get("read.md")
        earlier = [each.content for each in wb.workspace.version_history("history.md")]
        reverted = wb.workspace.revert_to_version("reverted.md", 1).content
        written = wb.workspace.write("overwritten.md", "new").current_version
        return read.current_version, read.content, earlier, reverted, written

    with Workbench() as wb:
        for name in ("read.md", "overwritten.md", "history.md", "reverted.md"):
            wb.workspace.write(name, "one")
            wb.workspace.write(name, "two")
        with wb.record("run") as run:
            recorded = work(wb)
        run.export(tmp_path / "run.wbrun")
    with Workbench() as wb, wb.replay(wb.load(tmp_path / "run.wbrun")):
        assert work(wb) == recorded == (2, "two", ["one", "two"], "one", 3)


def test_no_variables_value_leaves_in_a_cell_from_before_the_extension(kernel, tmp_path):
    kernel.run_all(
        'import os\nos.environ["AWS_SECRET_ACCESS_KEY"] = "wJalrXUtnFEMI/K7MDENG/bPxRfiCYzz"',
        "%env PGPASSWORD=swordfish",
        "%load_ext workbench",
        'with wb.record("run") as run, wb.span("step"):\n    print(len(os.environ) > 0)',
        'run.export("run.ipynb")',
    )
    data = unpacked((tmp_path / "run.ipynb").read_bytes())
    assert b"%env PGPASSWORD=[REDACTED]" in data
    assert not re.search(b"swordfish|wJalr", data)
