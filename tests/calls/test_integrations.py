"""A package's integration, found by its entry point in a new process."""

import subprocess
import sys

import pytest

from tests.support.environment import isolated_environment

PLUGIN = """
from workbench import Integration, ToolCall

class Tiny(Integration):
    name, module, requirement, private_names = "Tiny", "tiny", "tiny>=2", ("tiny:_use",)

    def install(self):
        import tiny

        self.patch(tiny, "_use", lambda use, text: ToolCall("use", text).run(lambda: use(text)))
"""
PROGRAM = """
import workbench

wb = workbench.Workbench()
shown = wb.instrument()
print(shown.frameworks.get("Tiny") or shown.frameworks["tiny"])
import tiny
print(shown.frameworks.get("Tiny"))
with wb.record("live") as run:
    assert tiny.run() == "HI"
try:
    with wb.replay(run) as again:
        tiny.run()
    print(again.report())
except workbench.ReplayError as error:
    print(error)
"""


def printed(folder, *, version="2.0", function="_use", plugin=PLUGIN):
    (folder / "tiny.py").write_text(f"{function} = str.upper\nrun = lambda: {function}('hi')")
    (folder / "plugin.py").write_text(plugin)
    (info := folder / f"tiny-{version}.dist-info").mkdir()
    (info / "METADATA").write_text(f"Name: tiny\nVersion: {version}")
    (info / "entry_points.txt").write_text("[workbench.integrations]\ntiny = plugin:Tiny")
    command, environment = [sys.executable, "-c", PROGRAM], isolated_environment(folder)
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


def test_it_is_installed_when_its_framework_is_imported(tmp_path):
    assert printed(tmp_path) == ["on once imported", "on", "1 served"]


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ({"version": "1.0"}, "it needs tiny>=2, and 1.0 is installed"),
        ({"function": "_renamed"}, "no attribute '_use'"),
    ],
)
def test_one_that_does_not_fit_fails_and_the_agent_runs_but_no_replay(tmp_path, fault, reason):
    _, state, refusal = printed(tmp_path, **fault)
    assert state.startswith("failed: ")
    assert reason in state
    assert reason in refusal


def test_one_that_cannot_be_loaded_is_named(tmp_path):
    state, _, refusal = printed(tmp_path, plugin="import absent")
    assert state == "failed: ModuleNotFoundError: No module named 'absent'"
    assert "absent" in refusal
