"""A script that describes the environment that runs it, as JSON.

That may lack Workbench and have a Python as old as 3.8.
"""

from __future__ import annotations

import json
import platform
import sys
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Any

PACKAGES = ("agent-workbench", "jupyterlab", "notebook", "voila", "pip")
EXTENSIONS = ("agent-workbench", "anywidget", "@jupyter-widgets/jupyterlab-manager")


def describe() -> dict[str, Any]:
    packages, extensions, kernels = {}, {}, {}
    for name in PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            packages[name] = metadata.version(name)
    # The folder that Jupyter prefers comes last, and so wins.
    for folder in reversed(_jupyter_folders()):
        for name in EXTENSIONS:
            with suppress(OSError, ValueError, LookupError):
                manifest = folder / "labextensions" / name / "package.json"
                extensions[name] = json.loads(manifest.read_bytes())["version"]
        for spec in folder.glob("kernels/*/kernel.json"):
            with suppress(OSError, ValueError, LookupError):
                kernels[spec.parent.name] = json.loads(spec.read_bytes())["argv"]
    return {
        "python": sys.executable,
        "version": platform.python_version(),
        "packages": packages,
        "extensions": extensions,
        "kernels": kernels,
    }


def _jupyter_folders() -> list[Path]:
    try:
        from jupyter_core.paths import jupyter_path
    except ImportError:
        return []
    return [Path(folder) for folder in jupyter_path()]


if __name__ == "__main__":
    print(json.dumps(describe()))
