import json
import os
import subprocess
import sys
import tempfile

import pytest

from tests.support.sandboxes import bubblewrap, processes_with
from tests.support.waiting import wait_until
from workbench.sandbox import Command, Limits, SandboxUnavailableError, choose_provider

# Root's own interpreter may be out of another user's reach, so these use the system's programs.
AS_AN_ORDINARY_USER = """
import json, os, sys, tempfile
from pathlib import Path
from workbench.sandbox import Command, Limits, bubblewrap, system_view

if os.getuid() == 0:
    system_view.python_paths = system_view._python_arguments = list
    os.setgroups([]), os.setgid(65534), os.setuid(65534)
provider, endings = bubblewrap.BubblewrapProvider(), []
for script, limits in json.loads(sys.argv[1]):
    with tempfile.TemporaryDirectory() as folder:
        outcome = provider.run(Command.bash(script, Path(folder), limits=Limits(**limits)))
        endings.append([outcome.ending, outcome.stdout.decode().strip()])
print(json.dumps(endings))
"""


def test_limits_hold_for_an_ordinary_user():
    bubblewrap()
    hold = "(dd if=/dev/zero bs=30M count=1 | sleep 600) & "
    cases = [
        ("ulimit -u", {"processes": 10}),
        ("for n in {1..30}; do sleep 600 & done; wait", {"processes": 10}),
        (hold * 3 + "wait", {"memory_bytes": 64 << 20}),
        ("head -c 700K /dev/zero | tee a > b; sleep 600", {"disk_bytes": 1 << 20}),
        ("sleep 600", {"wall_seconds": 0.2}),
    ]
    printed = subprocess.check_output(
        [sys.executable, "-c", AS_AN_ORDINARY_USER, json.dumps(cases)],
        cwd=tempfile.gettempdir(),
        env={**os.environ, "TMPDIR": "/tmp"},
    )
    assert json.loads(printed) == [
        ["exited", "12"],
        *([ending, ""] for ending in ("processes", "memory", "disk", "timeout")),
    ]


def test_python_has_this_environments_packages_and_nothing_beside_them(folder):
    script = (
        "python3 -c 'import sqlite3, sys, msgspec; print(sys.version)'; "
        f"ls -A {sys.prefix}/bin/pytest /usr/src /etc/passwd"
    )
    outcome = bubblewrap().run(Command.bash(script, folder))
    assert outcome.stdout.decode().strip() == sys.version


def test_a_command_dies_with_the_process_that_started_it(folder):
    bubblewrap()
    forever = f"600.{os.getpid()}"
    program = (
        "import sys; from workbench.sandbox import *; "
        "choose_provider().run(Command.bash(sys.argv[1], sys.argv[2]))"
    )
    with subprocess.Popen([sys.executable, "-c", program, f"sleep {forever}", folder]) as host:
        wait_until(lambda: processes_with(forever), "the command")
        host.kill()
    wait_until(lambda: not processes_with(forever), "the command to die")


def test_a_sandbox_that_cannot_be_set_up_is_not_the_commands_failure(folder):
    outcome = bubblewrap().run(Command(["true"], folder, readable=[folder / "missing"]))
    assert (outcome.ending, outcome.exit_code) == ("spawn_failed", 127)
    assert b"missing" in outcome.stderr


def test_a_missing_or_broken_bwrap_is_explained_and_nothing_stands_in(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(SandboxUnavailableError, match="apt install bubblewrap"):
        choose_provider()
    (tmp_path / "bwrap").write_text("#!/bin/sh\necho 'No permissions' >&2; exit 1")
    (tmp_path / "bwrap").chmod(0o755)
    with pytest.raises(SandboxUnavailableError, match=r"No permissions.*user namespaces"):
        choose_provider("bubblewrap")


def test_bad_names_and_limits_are_refused():
    with pytest.raises(SandboxUnavailableError, match="bubblewrap, docker, local"):
        choose_provider("podman")
    for value in (0, -1, float("nan")):
        with pytest.raises(ValueError, match="wall_seconds"):
            Limits(wall_seconds=value)
