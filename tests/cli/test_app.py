import subprocess
import sys
import sysconfig
from importlib import metadata
from pathlib import Path

import pytest

from tests.support.needs import ROOT
from workbench.cli.app import main

TUTORIALS = sorted(p.name for p in (ROOT / "notebooks").iterdir() if p.suffix in {".ipynb", ".py"})


@pytest.fixture
def workbench(tmp_path):
    def run(*arguments):
        command = [sys.executable, "-m", "workbench", *arguments]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=90)

    return run


def test_the_installed_command_prints_its_version():
    command = Path(sysconfig.get_path("scripts"), "workbench")
    printed = subprocess.check_output([command, "--version"], text=True)
    assert printed == f"workbench {metadata.version('agent-workbench')}\n"


def test_help_lists_the_commands(workbench):
    assert "demo" in workbench("--help").stdout


def test_demo_copies_the_tutorials_to_a_default_folder(workbench, tmp_path):
    done = workbench("demo", "--no-launch", "--", "--port=8890")
    assert done.returncode == 0
    assert sorted(path.name for path in (tmp_path / "workbench-demo").iterdir()) == TUTORIALS
    assert f"Start with {TUTORIALS[0]}" in done.stdout


def test_demo_keeps_edits_and_restores_what_was_deleted(workbench, tmp_path):
    folder = tmp_path / "my [red] tour" / "é"
    workbench("demo", str(folder), "--no-launch")
    edited, deleted = folder / TUTORIALS[0], folder / TUTORIALS[1]
    edited.write_text("mine")
    deleted.unlink()

    done = workbench("demo", str(folder), "--no-launch")

    assert edited.read_text() == "mine"
    assert deleted.read_bytes() == (ROOT / "notebooks" / deleted.name).read_bytes()
    assert done.stdout.count("Kept your") == 1
    assert str(folder) in done.stdout


@pytest.mark.parametrize(
    ("folder", "cause"), [("taken", "taken is a file"), ("taken/inside", "Not a directory")]
)
def test_an_error_is_one_line(workbench, tmp_path, folder, cause):
    (tmp_path / "taken").write_text("mine")
    done = workbench("demo", folder, "--no-launch")
    assert done.returncode == 1
    [line] = done.stderr.splitlines()
    assert line.startswith("Error: ")
    assert cause in line


def test_demo_refuses_two_folders(workbench, tmp_path):
    done = workbench("demo", "my", "tour", "--no-launch")
    assert done.returncode == 2
    assert "expected one folder" in done.stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "words", ["{}", "runs {}", "import {}", "export latest --output={}", "copy a b {}"]
)
def test_a_misplaced_url_is_refused_without_its_password(words, monkeypatch, capsys):
    arguments = words.format("postgresql://ana:hunter2@localhost/team").split()
    monkeypatch.setattr(sys, "argv", ["workbench", *arguments])
    with pytest.raises(SystemExit, match="1"):
        main()
    printed = "".join(capsys.readouterr())
    assert "goes after --store" in printed
    assert "hunter2" not in printed
