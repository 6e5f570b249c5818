import json
import os
import subprocess

import pytest

from tests.conformance import table
from tests.conformance.environments import CLAIMED, ENVIRONMENTS
from tests.support.needs import ROOT, python_of
from workbench import Workbench
from workbench.integrations.catalog import BUILT_IN

COVERS = {each.name: each.covers for each in BUILT_IN if each.covers}


def source_of(program):
    return (ROOT / "tests" / "conformance" / "programs" / f"on_{program}.py").read_text()


def cases():
    for name, environment in ENVIRONMENTS.items():
        for program in environment.programs.split():
            yield name, program, "oldest" if environment.oldest else ""
            if environment.instrumentors and "def openinference" in source_of(program):
                patches = "instrument(" in source_of(program)
                if patches:
                    yield name, program, "openinference-first"
                # The other order is tried only where a framework is quick to import.
                if name == "newest-sdks" or not patches:
                    yield name, program, "openinference"


def output_of(environment, module, *arguments, cwd):
    python = python_of(environment)
    done = subprocess.run(
        [python, "-m", f"tests.conformance.{module}", *arguments],
        cwd=cwd,
        env=os.environ | {"PYTHONPATH": str(ROOT)},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr[-6000:]
    return done.stdout


def test_openinference_s_history_is_stored_once(tmp_path):
    assert json.loads(output_of("newest-sdks", "long_conversation", "60", cwd=tmp_path)) < 7


@pytest.mark.parametrize(("environment", "program", "beside"), list(cases()))
def test_a_framework_is_traced_and_replayed(environment, program, beside, tmp_path):
    output = output_of(environment, "driver", f"on_{program}", *beside.split(), cwd=tmp_path)
    covered = json.loads(output.rpartition("\ncovered: ")[2].splitlines()[0])
    for name, kinds in covered.items():
        # An old release may lack agents, or tools, but has models.
        assert ", ".join(kinds) == COVERS[name] or ENVIRONMENTS[environment].oldest


def test_each_integration_has_a_program_and_is_tried_in_its_oldest_release():
    tried = [each for each in ENVIRONMENTS.values() if not each.oldest]
    sources = "".join(source_of(program) for each in tried for program in each.programs.split())
    assert [name for name in COVERS if f'"{name}": ' not in sources] == []
    assert {name for each in ENVIRONMENTS.values() for name in each.oldest.split()} == set(CLAIMED)


def test_the_manual_and_instrument_tell_what_was_tested():
    page = table.PAGE.read_text()
    assert page == table.with_table(page), "Run: python -m tests.conformance.table"
    with Workbench() as wb:
        lines = str(wb.instrument()).splitlines()
    for name, covers in COVERS.items():
        (line,) = (each for each in lines if each.startswith(f"{name}  "))
        assert line.endswith((f"traces and replays {covers}", "not installed"))
