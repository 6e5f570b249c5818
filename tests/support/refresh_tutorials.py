"""Rewrites the tutorials' saved outputs: `python -m tests.support.refresh_tutorials [08 …]`."""

import shutil
import sys
import tempfile
from pathlib import Path

import nbformat

from tests.support.kernel import Kernel
from tests.support.needs import ROOT

TUTORIALS = sorted((ROOT / "notebooks").glob("*.ipynb"))
WIDGET = "application/vnd.jupyter.widget-view+json"


def refresh(path: Path) -> None:
    notebook = nbformat.read(path, 4)
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    with tempfile.TemporaryDirectory() as folder:
        for module in path.parent.glob("*.py"):
            shutil.copy(module, folder)
        with Kernel(Path(folder)) as kernel:
            executions = kernel.run_all(*(cell.source for cell in cells))
            kernel.run("wb.close()")
    for cell, execution in zip(cells, executions, strict=True):
        for output in execution.items:
            output.pop("transient", None)
            # Without its kernel a widget opens as an error box. The cockpit's static copy stays.
            output.get("data", {}).pop(WIDGET, None)
        cell.outputs = nbformat.from_dict(execution.items)
        cell.execution_count = execution.execution_count
    nbformat.write(notebook, path)


if __name__ == "__main__":
    for tutorial in TUTORIALS:
        if tutorial.name.startswith(tuple(sys.argv[1:]) or ""):
            refresh(tutorial)
