"""Each is visited a second time while a cell runs. The cell waits for a file."""

import socket
import subprocess
from contextlib import ExitStack, suppress
from textwrap import dedent, indent

import nbformat
import psutil
import pytest
from playwright.sync_api import expect

from tests.support.browser import Tab
from tests.support.environment import isolated_environment
from tests.support.needs import python_of
from tests.support.panel import span_row
from tests.support.server import write_json
from tests.support.waiting import wait_until

SHOW = """
    import os, time
    from workbench import Workbench
    wb = Workbench()
    wb.show()
"""
AGENT = """
    with wb.span("first", attributes={"note": "seen in mid-cell"}):
        while not os.path.exists("go"):
            time.sleep(0.02)
    with wb.span("second"):
        while not os.path.exists("end"):
            time.sleep(0.02)
"""
MARIMO = """
import marimo
app = marimo.App()

@app.cell
def _():
{}
    return os, time, wb

@app.cell
def _(os, time, wb):
{}
    return
"""


@pytest.fixture
def serve(tmp_path):
    def serve(*arguments, env=None):
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        server = subprocess.Popen(
            [python_of("python-3.13"), "-m", *arguments, f"--port={port}"],
            cwd=tmp_path,
            env=isolated_environment(tmp_path) | {"HOME": str(tmp_path)} | (env or {}),
            stdin=subprocess.DEVNULL,
        )
        stack.callback(end, server)
        wait_until(lambda: server.poll() is not None or listens(port), "the server to start")
        return f"http://127.0.0.1:{port}/"

    with ExitStack() as stack:
        yield serve


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def end(server):
    if server.poll() is None:
        for process in [*psutil.Process(server.pid).children(recursive=True), server]:
            with suppress(psutil.NoSuchProcess):
                process.kill()
    server.wait()


@pytest.fixture
def visit(chromium, tabs):
    def visit(url):
        tabs.append(Tab(chromium))
        page = tabs[-1].page
        page.route(lambda address: not address.startswith(url.split("?")[0]), lambda r: r.abort())
        page.goto(url)
        return page

    return visit


def shows_the_open_span(page):
    expect(span_row(page.locator(".wb-cockpit"), "first")).to_have_attribute(
        "data-status", "running"
    )
    span_row(page.locator(".wb-cockpit"), "first").click()
    expect(page.locator(".wb-cockpit")).to_contain_text("seen in mid-cell")


def follows_to_the_end(pages, folder):
    for signal, status in (("go", "running"), ("end", "ok")):
        (folder / signal).touch()
        for page in pages:
            expect(span_row(page.locator(".wb-cockpit"), "second")).to_have_attribute(
                "data-status", status
            )
    for page in pages:
        expect(page.locator(".wb-saved:visible, .wb-install:visible")).to_have_count(0)


def test_marimo(serve, visit, tmp_path):
    cells = [indent(dedent(cell).strip(), "    ") for cell in (SHOW, AGENT)]
    (tmp_path / "agent.py").write_text(MARIMO.format(*cells))
    settings = '[runtime]\nauto_instantiate = true\n[display]\ntheme = "dark"\n'
    (tmp_path / ".marimo.toml").write_text(settings)
    options = ["--headless", "--skip-update-check", "--token-password=secret"]
    url = serve("marimo", "edit", "agent.py", *options, env={"XDG_CONFIG_HOME": str(tmp_path)})
    page = visit(f"{url}?access_token=secret")
    shows_the_open_span(page)
    expect(page.locator(".wb-cockpit")).not_to_have_css("background-color", "rgb(255, 255, 255)")
    page.reload()
    shows_the_open_span(page)
    follows_to_the_end([page], tmp_path)


def test_voila_with_a_kernel_of_the_lowest_versions(serve, visit, tmp_path):
    argv = [str(python_of("lowest")), "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    spec = {"display_name": "Lowest", "language": "python"}
    write_json(tmp_path / "data/kernels/lowest/kernel.json", spec | {"argv": argv})
    cells = [nbformat.v4.new_code_cell(dedent(cell)) for cell in (SHOW, AGENT)]
    notebook = nbformat.v4.new_notebook(
        cells=cells, metadata={"kernelspec": spec | {"name": "lowest"}}
    )
    nbformat.write(notebook, tmp_path / "agent.ipynb")
    options = ["--no-browser", "--Voila.ip=127.0.0.1", "--token=secret"]
    url = serve("voila", "agent.ipynb", "--progressive_rendering=True", *options)
    pages = []
    for _ in range(2):  # Each visit gets a kernel of its own.
        pages.append(visit(f"{url}?token=secret"))
        shows_the_open_span(pages[-1])
    follows_to_the_end(pages, tmp_path)
