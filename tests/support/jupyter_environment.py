"""A second Python environment, made of links to this one's packages, and so at no cost."""

import sys
import sysconfig
import venv
from collections.abc import Collection
from pathlib import Path

EXTENSIONS = {
    "jupyterlab_widgets": "@jupyter-widgets",
    "anywidget": "anywidget",
    "workbench": "agent-workbench",
}


def jupyter_environment(prefix: Path, *, without: Collection[str]) -> Path:
    """It has JupyterLab, and the `EXTENSIONS` that are not left out. Returns its Python."""
    venv.create(prefix, symlinks=True)
    site = Path(sysconfig.get_path("purelib", "venv", {"base": prefix}))
    for package in Path(sysconfig.get_path("purelib")).iterdir():
        if not any(name in package.name for name in without):
            (site / package.name).symlink_to(package)
    _link(prefix, "share/jupyter/lab")
    for package in EXTENSIONS.keys() - without:
        add_extension(prefix, package)
    if "workbench" not in without:
        _link(prefix, "etc/jupyter/jupyter_server_config.d/agent-workbench.json")
    return prefix / "bin" / "python"


def add_extension(prefix: Path, package: str) -> None:
    """A running server finds it when a page is next loaded."""
    _link(prefix, f"share/jupyter/labextensions/{EXTENSIONS[package]}")


def _link(prefix: Path, path: str) -> None:
    (prefix / path).parent.mkdir(parents=True, exist_ok=True)
    (prefix / path).symlink_to(Path(sys.prefix, path))
