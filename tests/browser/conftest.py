"""One Jupyter server and one browser for the session; fresh pages and kernels for each test."""

import pytest

from tests.support.browser import Tab, launch_chromium
from tests.support.notebook_page import NotebookPage
from tests.support.server import JupyterServer

# On a busy machine anywidget throws this for any model, which `revive.ts` then connects again.
SLOW_START = "[anywidget] Failed to initialize model"


@pytest.fixture(scope="session")
def chromium():
    with launch_chromium(frugal=True) as browser:
        yield browser


@pytest.fixture(scope="session")
def jupyter(tmp_path_factory):
    with JupyterServer(tmp_path_factory.mktemp("jupyter")) as server:
        yield server


@pytest.fixture
def tabs(chromium):
    """The test's tabs. An uncaught error in one fails the test."""
    opened = []
    yield opened
    errors = [error for tab in opened for error in tab.errors if SLOW_START not in error]
    for tab in opened:
        print(*(line for line in tab.console if line.startswith("error")), sep="\n")
        tab.close()
    assert not errors, "Uncaught in the page:\n" + "\n".join(errors)


@pytest.fixture
def page(chromium, tabs):
    """A blank Playwright page."""
    tabs.append(Tab(chromium))
    return tabs[-1].page


@pytest.fixture
def kernel_cleanup(jupyter):
    yield
    jupyter.shut_down_kernels()


@pytest.fixture
def open_notebook(chromium, jupyter, kernel_cleanup, tabs):
    """`open_notebook(sources or path, frontend="notebook", theme="dark")` gives a NotebookPage."""

    def open_notebook(notebook, **options):
        tabs.append(NotebookPage(chromium, jupyter, notebook, **options))
        return tabs[-1]

    return open_notebook
