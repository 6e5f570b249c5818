"""Jupyter in one environment, and the kernel in another."""

import re
import sys
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from tests.support.jupyter_environment import add_extension, jupyter_environment
from tests.support.notebook_page import NotebookPage
from tests.support.panel import span_row
from tests.support.server import JupyterServer, write_json

CELLS = [
    "%load_ext workbench\nwb.show()",
    "with wb.span('look up'): pass",
    "%workbench doctor",
]


@pytest.fixture
def open_without(tmp_path, chromium, tabs):
    def open_without(*packages):
        python = jupyter_environment(tmp_path / "jupyter", without=packages)
        argv = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
        spec = {"argv": argv, "display_name": "The project's", "language": "python"}
        write_json(tmp_path / "data/kernels/python3/kernel.json", spec)
        server = stack.enter_context(JupyterServer(tmp_path, command=[python, "-m", "jupyterlab"]))
        tabs.append(notebook := NotebookPage(chromium, server, CELLS, size=(1400, 1400)))
        return notebook

    with ExitStack() as stack:
        yield open_without


def run(notebook):
    """Returns the doctor's report."""
    notebook.run_all()
    report = notebook.outputs(2).stdout
    assert re.search(rf"Workbench .* in {re.escape(sys.executable)}\n", report)
    assert re.search(r"JupyterLab .* in .*/jupyter/bin/python\n", report)
    return report


def test_without_workbench_beside_jupyter_the_output_says_what_to_install(open_without, tmp_path):
    notebook = open_without("workbench", "anywidget", "jupyterlab_widgets")
    output = notebook.output(0)
    hint = output.locator(".wb-install:visible")
    for package in ("jupyterlab_widgets", "anywidget"):
        assert re.search(r"static views.*\n.*/jupyter/bin/python .*anywidget==", run(notebook))
        expect(output.get_by_role("row", name="look up").first).to_be_visible()
        expect(hint).to_contain_text("pip install anywidget==")
        assert "javascript error" not in output.inner_text()

        add_extension(tmp_path / "jupyter", package)
        notebook.reload()
        notebook.wait_for_kernel()

    report = run(notebook)
    expect(span_row(output, "look up")).to_have_count(3)
    expect(hint).to_contain_text("For the side panel")
    assert "✓ Interactive views" in report
    assert re.search(r"lacks Workbench\.\n.*/jupyter/bin/python ", report)


def test_with_workbench_beside_jupyter_the_panel_follows_the_kernel(open_without):
    notebook = open_without()
    assert "✓ The side panel" in run(notebook)
    expect(span_row(notebook.output(0), "look up")).to_be_visible()
    expect(notebook.page.locator(".wb-install:visible")).to_have_count(0)
    expect(notebook.cell(1).locator(".wb-badge")).to_contain_text("1 span")
