import copy
import json

import pytest
import yaml
from typer.testing import CliRunner

from tests.execution.helpers import deployment, refusal
from tests.support.needs import program
from workbench import ExecutionConfigError
from workbench.cli.app import app
from workbench.execution.config import load_deployment

GOOD = deployment("files")
TOML = """
executionWorkspaces = { enabled = true }
[infrastructure]
objectStorage.workspaces = "files"
sandbox = "Bubblewrap"
"""


def worker(path):
    return CliRunner().invoke(app, ["worker", "--check", "--config", str(path)])


@pytest.mark.parametrize(
    ("key", "value", "reason"),
    [
        ("executionWorkspaces.enabled", False, "are off"),
        ("executionWorkspaces", None, "are off"),
        ("infrastructure.objectStorage", None, "objectStorage.workspaces is missing"),
        ("infrastructure.sandbox", None, "sandbox is missing"),
        ("infrastructure.sandbox", "docker", "image is missing"),
        ("infrastructure.sandbox", "local", "must be development"),
        ("infrastructure.sandbox", "chroot", "'bubblewrap', 'docker' or 'local'"),
        ("executionWorkspaces.limits.defaultTimeoutSeconds", 301, "above maxTimeoutSeconds"),
        ("executionWorkspaces.worker.heartbeatIntervalMs", 600_000, "shorter than"),
        ("executionWorkspaces.worker.concurrency", True, "concurrency: expected a number"),
        ("executionWorkspaces.worker.concurency", 2, "worker.concurency: unknown key"),
        ("executionWorkspaces.tools", ["workspace.run"], "no tool 'workspace.run'"),
        ("infrastructure.database", "${NOT_SET_ANYWHERE}", "NOT_SET_ANYWHERE is not set"),
        ("infrastructure.database", "mysql://u:hunter2@h/d", "postgresql://"),
        ("infrastructure.database", "postgresql://u:hunter2%zz@h/d", "URL can't be read"),
        ("infrastructure.database", "postgresql://u:a@hunter2@h/d", "URL can't be read"),
        ("infrastructure.sandbox", {"provider": "bubblewrap", "image": "a"}, "is for docker"),
        ("agents", {"a": {"toolNames": ["workspace.exce"]}}, "no tool 'workspace.exce'"),
        ("infrastructure.objectStorage.workspaces", "memory://x", "database is missing"),
    ],
)
def test_start_up_stops_with_the_cause_and_writes_nothing(tmp_path, key, value, reason):
    if reason == "URL can't be read":
        program("bwrap")  # The sandbox is tried before the database.
    config = section = copy.deepcopy(GOOD)
    *sections, last = key.split(".")
    for name in sections:
        section = section[name]
    section[last] = value
    (path := tmp_path / "w.yaml").write_text(yaml.safe_dump(config))
    error = worker(path).exception
    assert isinstance(error, ExecutionConfigError)
    assert reason in str(error)
    assert "hunter2" not in str(error)
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    ("name", "text"),
    [("w.yaml", yaml.safe_dump(GOOD)), ("w.JSON", json.dumps(GOOD, indent="\t")), ("w.toml", TOML)],
    ids=["yaml", "json", "toml"],
)
def test_a_file_reads_the_same_however_it_was_saved(wb, tmp_path, name, text):
    (path := tmp_path / name).write_text(text, encoding="utf-8-sig", newline="\r\n")
    loaded = load_deployment(path)
    assert (loaded.root.root, loaded.sandbox.provider) == (str(tmp_path / "files"), "bubblewrap")
    assert worker(path).exit_code == 0


@pytest.mark.parametrize(
    ("text", "reason"),
    [("", "expected keys"), ("a: 1\na: 2", "is repeated"), ("a: 1\nb: 'hunter2", "line 2")],
)
def test_an_unreadable_file_says_where_without_quoting_it(tmp_path, text, reason):
    (path := tmp_path / "w.yml").write_text(text)
    with pytest.raises(ExecutionConfigError, match=reason) as caught:
        load_deployment(path)
    assert "hunter2" not in str(caught.value)


async def test_an_agent_gets_the_tools_that_are_both_enabled_and_its_own(wb):
    config = copy.deepcopy(GOOD)
    config["executionWorkspaces"]["tools"] = ["workspace.exec", "workspace.read_file"]
    config["agents"] = {
        "reader": {"toolNames": ["workspace.read_file", "workspace.list_files", "x"]}
    }
    ws = wb.execution("chat", config=config, agent="reader")
    assert list(ws.toolset().tools) == ["workspace_read_file"]
    assert "not offered" in (await refusal(ws.exec("ls"))).message
    with pytest.raises(ExecutionConfigError, match="It has: reader"):
        wb.execution("chat", config=config, agent="writer")


def test_a_variable_from_a_file_with_crlf_names_the_same_database(monkeypatch):
    monkeypatch.setenv("DATABASE_URL", "postgresql+psycopg://ana@db/team\r")
    found = load_deployment(deployment("files", "${DATABASE_URL}"))
    assert found.database_url.endswith("/team")
