import os
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import nbformat
import pytest

from tests.support.kernel import Kernel
from tests.support.needs import ROOT, missing, program

HEAVY = {"pandas", "plotly", "IPython", "ipywidgets", "tornado", "jupyter_server", "starlette"}


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def without_node(tmp_path):
    """An environment whose PATH holds git and nothing else."""
    if not (ROOT / ".git").exists():
        missing("The git repository")
    folder = tmp_path / "only-git"
    folder.mkdir()
    for name in ("git", "git-upload-pack"):
        (folder / name).symlink_to(program(name))
    return os.environ | {"PATH": str(folder)}


def from_wheel(tmp_path, env):
    # By way of the source distribution, which so is checked too.
    run(sys.executable, "-m", "build", "--no-isolation", "-o", tmp_path / "dist", ROOT, env=env)
    return next((tmp_path / "dist").glob("*.whl"))


def from_git_url(tmp_path, env):
    return f"git+{ROOT.as_uri()}"


@pytest.mark.parametrize("source", [from_wheel, from_git_url])
def test_it_installs_whole_without_node(source, tmp_path, without_node):
    prefix = tmp_path / "venv"
    venv.create(prefix, symlinks=True)
    site = Path(sysconfig.get_path("purelib", "venv", {"base": prefix}))
    # pip and the dependencies are borrowed from this environment, so the test downloads nothing.
    (site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    offline = ["--no-index", "--no-deps", "--no-build-isolation", "--ignore-installed"]
    requirement = source(tmp_path, without_node)
    install = [prefix / "bin/python", "-m", "pip", "install", "--no-compile"]
    run(*install, *offline, requirement, env=without_node)

    tracked = run("git", "ls-tree", "-r", "--name-only", "HEAD", "workbench", cwd=ROOT / "src")
    assert any(name.endswith(".js") for name in tracked.splitlines())
    assert [name for name in tracked.splitlines() if not (site / name).is_file()] == []

    show = "import workbench as w; w.Workbench().show().freeze(); print(w.__file__)"
    assert run(prefix / "bin/python", "-c", show, env=without_node).startswith(str(site))
    run(prefix / "bin/workbench", "demo", tmp_path / "tour", "--no-launch", env=without_node)
    tutorials = run("git", "ls-tree", "--name-only", "HEAD", cwd=ROOT / "notebooks").splitlines()
    assert sorted(path.name for path in (tmp_path / "tour").iterdir()) == tutorials

    if source is from_git_url:  # `.ci/run` runs the wheel's, with no development dependency.
        cells = nbformat.read(min((tmp_path / "tour").glob("*.ipynb")), 4).cells
        python, path = str(prefix / "bin/python"), {"PATH": without_node["PATH"]}
        with Kernel(tmp_path / "tour", python=python, env=path) as kernel:
            kernel.run_all(*(cell.source for cell in cells if cell.cell_type == "code"))
            assert kernel.evaluate("__import__('workbench').__file__").startswith(str(site))
            assert kernel.evaluate("len(wb.runs())") > 0


@pytest.mark.parametrize(
    "code", ["import workbench", "import workbench; workbench.Workbench().emit('ready')"]
)
def test_starting_loads_nothing_heavy(code):
    loaded = set(run(sys.executable, "-c", f"{code}; import sys; print(*sys.modules)").split())
    assert "workbench" in loaded
    assert not loaded & HEAVY


def test_every_public_name_can_be_imported():
    names = run(sys.executable, "-c", "from workbench import *; print(*dir())").split()
    assert "Workbench" in names
