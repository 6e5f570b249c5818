import os
import re
import sqlite3
import subprocess
import sys
import venv
from importlib import metadata

import pytest

from tests.cli.stores import COMMAND
from tests.support.environment import isolated_environment
from tests.support.server import write_json
from workbench import Workbench
from workbench.doctor import environment, jupyter, packages, servers, storage
from workbench.doctor.environment import Environment, ProbeError, environment_of
from workbench.sandbox import SandboxUnavailableError, bubblewrap, choose_provider

MANAGER = "@jupyter-widgets/jupyterlab-manager"


@pytest.fixture
def bare_python(tmp_path):
    venv.create(tmp_path / "bare", symlinks=True)
    return str(tmp_path / "bare/bin/python")


def doctor(folder, *arguments):
    return subprocess.run(
        [*COMMAND, "doctor", *arguments],
        cwd=folder,
        env=isolated_environment(folder),
        capture_output=True,
        text=True,
    )


def told(diagnoses):
    return "\n".join(f"{each.level}: {each.text} {each.cure}" for each in diagnoses)


def test_it_makes_no_store_and_names_the_kernels_that_need_a_cure(tmp_path, bare_python):
    for name, python in (("bare", bare_python), ("gone", str(tmp_path / "gone/python"))):
        spec = {"argv": [python, "-m", "ipykernel_launcher"]}
        write_json(tmp_path / f"data/kernels/{name}/kernel.json", spec)
    done = doctor(tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "✓ Interactive views" in done.stdout
    assert f"bare lacks Workbench.\n    Run: uv pip install -p {bare_python} " in done.stdout
    assert "jupyter kernelspec remove gone" in done.stdout
    assert not (tmp_path / ".workbench").exists()


def test_a_problem_fails_and_the_other_checks_still_run(tmp_path, bare_python):
    done = doctor(tmp_path, "--jupyter", bare_python, "--store", "mysql://me:hunter2@db/runs")
    assert done.returncode == 1
    assert f"✗ {bare_python} has no Jupyter front end" in done.stdout
    assert "not mysql://" in done.stdout
    assert "hunter2" not in done.stdout + done.stderr
    assert done.stdout.splitlines()[-1].startswith("2 problems")


def test_a_running_server_is_found_by_its_process(tmp_path, bare_python, monkeypatch):
    monkeypatch.setenv("JUPYTER_RUNTIME_DIR", str(tmp_path))
    command, path = ["python", "-c", "print(flush=True); input()"], str(tmp_path / "bare/bin")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, env={"PATH": path}, **pipes) as server:
        server.stdout.readline()
        (note := tmp_path / f"jpserver-{server.pid}.json").touch()
        assert [each.python for each in servers.running_servers()] == [bare_python]
        os.utime(note, (0, 0))
        assert list(servers.running_servers()) == []
        server.communicate(b"\n")


def test_what_is_no_python_is_named():
    with pytest.raises(ProbeError, match="true did not answer"):
        environment_of("true")


@pytest.mark.parametrize(
    ("python", "installed", "extensions", "expected"),
    [
        ("3.12.0", {}, {"anywidget": "0.9.18"}, "problem: .* has anywidget 0.9.18 and the kernel"),
        ("3.12.0", {}, {MANAGER: "3.1.11"}, "warning: .* not made for the kernel's ipywidgets 8"),
        ("3.12.0", {"agent-workbench": "0.0.1"}, {}, "warning: .* from Workbench 0.0.1"),
        ("3.12.0", {"jupyterlab": "4.2.0"}, {}, "needs JupyterLab 4.4"),
        ("3.9.1", {"agent-workbench": ""}, {}, "Its Python is 3.9.1"),
    ],
)
def test_versions_that_do_not_fit_the_kernels(python, installed, extensions, expected):
    fitting = {name: metadata.version(name) for name in ("agent-workbench", "anywidget")}
    installed = fitting | {"jupyterlab": "4.4.0"} | installed
    other = Environment(
        "/j/python", python, installed, fitting | {MANAGER: "5.0.15"} | extensions, {}
    )
    assert re.search(expected, told(jupyter.check_jupyter(other)))


def test_an_old_library_and_an_old_framework_get_their_commands(tmp_path, monkeypatch):
    for name in ("msgspec", "langchain_core"):
        (tmp_path / f"{name}-0.1.dist-info").mkdir()
        (tmp_path / f"{name}-0.1.dist-info/METADATA").write_text(f"Name: {name}\nVersion: 0.1\n")
    monkeypatch.syspath_prepend(tmp_path)
    here = environment.own_environment()
    assert re.search(r"0.1 is installed. Run: .*msgspec>=", told(packages.check_dependencies(here)))
    assert re.search(r"problem: .* Run: .*langchain-core>=", told(packages.check_frameworks(here)))


def test_workbench_is_installed_from_where_this_one_came(tmp_path, monkeypatch):
    info = tmp_path / "agent_workbench-9.dist-info"
    origin = {"url": "https://example.org/w.git", "vcs_info": {"vcs": "git", "commit_id": "abc"}}
    write_json(info / "direct_url.json", origin)
    (info / "METADATA").write_text("Name: agent-workbench\nVersion: 9\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert environment.workbench_source() == "git+https://example.org/w.git@abc"
    write_json(info / "direct_url.json", {"url": "file:///my%20code"})
    assert environment.workbench_source() == "/my code"


def test_a_sound_a_damaged_and_an_impossible_store(tmp_path):
    with Workbench(store=tmp_path / "store") as wb:
        wb.emit("ready")
    assert told(storage.check_store(str(tmp_path / "store"))).startswith("ok")
    (tmp_path / "store/journal.db").write_text("no database" * 100)
    assert re.match(
        "problem: .*workbench check", told(storage.check_store(str(tmp_path / "store")))
    )
    assert "is no folder" in told(storage.check_store(str(tmp_path / "store/journal.db/inside")))


def test_a_sqlite_that_says_it_is_old(monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 31, 1))
    assert re.match("problem: .* needs 3.35.*conda-forge", told([storage.check_sqlite()]))


@pytest.mark.skipif(sys.platform != "linux", reason="bubblewrap is not tried elsewhere")
@pytest.mark.parametrize(("switch", "cure"), [("1\n", "apparmor_parser"), ("0\n", "version 0.8")])
def test_a_bubblewrap_that_is_denied_namespaces(tmp_path, monkeypatch, switch, cure):
    program = tmp_path / "bwrap"
    program.write_text("#!/bin/sh\necho 'setting up uid map: Permission denied' >&2; exit 1")
    program.chmod(0o700)
    (tmp_path / "switch").write_text(switch)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(bubblewrap, "APPARMOR_SWITCH", tmp_path / "switch")
    with pytest.raises(SandboxUnavailableError, match=f"(?s)Permission denied.*{cure}"):
        choose_provider()


@pytest.mark.parametrize(
    ("platform", "sandbox", "words"),
    [("darwin", None, "only on Linux"), ("win32", None, "WSL"), ("win32", "local", "WSL")],
)
def test_a_sandbox_says_what_system_it_needs(monkeypatch, platform, sandbox, words):
    with monkeypatch.context() as patched:
        patched.setattr(sys, "platform", platform)
        with pytest.raises(SandboxUnavailableError, match=words):
            choose_provider(sandbox)
