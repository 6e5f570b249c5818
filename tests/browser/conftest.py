"""One Jupyter server and one browser for the session; fresh pages and kernels for each test."""

import pytest

from tests.support.browser import Tab, launch_chromium
from tests.support.notebook_page import NotebookPage
from tests.support.server import JupyterServer

NOT_OURS = (
    # On a busy machine anywidget throws this for any model, which `revive.ts` then connects again.
    "[anywidget] Failed to initialize model",
    # JupyterLab asks this on connecting, and doesn't catch it if a busy kernel then dies.
    "Canceled future for kernel_info_request",
)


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
    thrown = [error for tab in opened for error in tab.errors]
    errors = [error for error in thrown if not any(known in error for known in NOT_OURS)]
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
