"""Sites for tests, and the commands in them."""

import hashlib
import json
from contextlib import chdir

import yaml
from typer.testing import CliRunner

from tests.harness.stranger import NOTE
from workbench.cli.app import app

MODES = ("retrieval", "input_only", "none", "delegation")
ADMITTED = {f"stranger.{mode}": "advise" for mode in MODES}


def write_site(folder, agents, admitted=ADMITTED, **rules):
    (folder / "profiles").mkdir(parents=True, exist_ok=True)
    (folder / "notes.jsonl").write_text(notes := json.dumps(NOTE))
    pin = hashlib.sha256(notes.encode()).hexdigest()
    source = {"snapshot_refs": ["notes"], "path": "notes.jsonl", "id_field": "id", "sha256": pin}
    files = {
        "agents.yaml": {"agents": agents},
        "sources.yaml": {"sources": [source]},
        "profiles/default.yaml": {"profile_id": "test", "agents": admitted, **rules},
    }
    for name, content in files.items():
        (folder / name).write_text(yaml.safe_dump(content))
    return folder


def command(site, *arguments):
    with chdir(site):
        return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def audit(site, folder):
    envelope = folder / "envelope.json"
    return command(site, "lint", folder / "spans.jsonl", envelope), command(
        site, "verify", envelope
    )


def problem(invocation):
    return invocation.envelope["problem"]["type"].rpartition("/")[2]


def spans_of(invocation):
    return [*map(json.loads, (invocation.folder / "spans.jsonl").read_text().splitlines())]


def action_of(invocation):
    crate = json.loads((invocation.folder / "ro-crate-metadata.json").read_text())
    return next(each for each in crate["@graph"] if each["@id"] == f"#{invocation.id}")
