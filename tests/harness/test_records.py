"""What is stored: that it reaches the disk, and that the crate passes the real validator."""

import json
import os
import shutil
import subprocess
from importlib.resources import files

from tests.harness.sites import action_of, command
from tests.harness.stranger import QUESTION
from tests.support.needs import program

AGENT = "stranger.retrieval"
GATED = {"actions_requiring_approval": ["advise"]}
CRATE = "ro-crate-metadata.json"
FAILED = "http://schema.org/FailedActionStatus"


async def test_all_is_on_disk_before_the_envelope_and_needs_no_hard_link(harness_with, monkeypatch):
    harness, early, synced = harness_with(**GATED), set(), set()
    runs = harness.store.folder

    def fsync(descriptor):
        synced.add(inode := os.fstat(descriptor).st_ino)
        if not any(runs.glob("*/envelope.json")):
            early.add(inode)

    monkeypatch.setattr(os, "fsync", fsync)
    monkeypatch.delattr(os, "link")
    referred = await harness.invoke(AGENT, QUESTION)
    folder = referred.folder
    assert {p.stat().st_ino for p in (folder, *folder.iterdir(), *runs.glob("schemas/*"))} <= early
    await harness.approve(referred)
    kept = [runs, runs / "invocations.jsonl", *runs.glob("*/*"), *runs.glob("*/")]
    assert [p.name for p in kept if p.stat().st_ino not in synced] == ["agents"]


async def test_a_line_that_a_crash_cut_short_spoils_no_other(harness_with):
    harness = harness_with()
    first = await harness.invoke(AGENT, QUESTION)
    with (index := harness.store.folder / "invocations.jsonl").open("a") as file:
        file.write('{"invocation')
    second = await harness.invoke(AGENT, QUESTION)
    before, _, after = index.read_text().splitlines()
    assert [json.loads(before), json.loads(after)] == [first.envelope, second.envelope]


def test_the_commands_need_neither_sources_nor_the_server(harness_with, strangers, monkeypatch):
    stranger = strangers["none"]
    site = harness_with([{"url": stranger.url}]).site.folder
    (site / "sources.yaml").unlink()
    (site / "in.json").write_text("{}")
    monkeypatch.setenv("DD_HARNESS_URL", f"{stranger.url}/served")
    done = command(site, "invoke", "--agent", "stranger.none", "--input", "in.json")
    assert "served" not in stranger.turns[0].metadata["dd.harness_url"]
    envelope = site / "runs" / json.loads(done.stdout)["invocation_id"] / "envelope.json"
    assert command(site, "verify", envelope).stdout == "sources: 0 verified, 0 unresolved\n"


def validated(invocation, folder):
    """The validator's report. It is offline, so a context has to be inline."""
    copy = shutil.copytree(invocation.folder, folder / "crate")
    crate = json.loads((copy / CRATE).read_text())
    bundled = json.loads(files("rocrate").joinpath("data/ro-crate.jsonld").read_bytes())
    (copy / CRATE).write_text(json.dumps(crate | {"@context": bundled["@context"]}))
    options = ["--offline", "--cache-path", folder / "cache", "--no-profile-checks"]
    options += ["-p", "process-run-crate", "-l", "recommended", "-f", "json", "-o", "report.json"]
    validator = [program("rocrate-validator"), "--no-interactive", "validate"]
    subprocess.run([*validator, *options, copy], cwd=folder, stdin=subprocess.DEVNULL)
    return json.loads((folder / "report.json").read_text())


async def test_the_fullest_crate_passes_the_profile(harness_with, strangers, tmp_path, monkeypatch):
    monkeypatch.setenv("DD_PUBLISHER_ID", "https://example.org/library")
    monkeypatch.setenv("DD_PUBLISHER_NAME", "The Library")
    strangers["retrieval"].script = lambda turn: turn.result["evidence"].clear()
    harness = harness_with(**GATED)
    done = await harness.approve(await harness.invoke(AGENT, QUESTION))
    action = action_of(done)
    assert action["instrument"]["@id"] == f"{strangers['retrieval'].url}#{AGENT}@1.0"
    assert (action["actionStatus"], "G4" in action["error"]) == (FAILED, True)

    report = validated(done, tmp_path)
    assert (report["statistics"]["total_passed_checks"] > 90, report["skipped_checks"]) == (True, 0)
    # The harness does not know where its principal works.
    for issue in report["issues"]:
        assert (issue["severity"], "affiliation" in issue["message"]) == ("RECOMMENDED", True), (
            issue
        )
