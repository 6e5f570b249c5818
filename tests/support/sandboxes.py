"""What tests of sandboxes need. Without it the test skips, or fails in CI."""

import os

import psutil

from tests.support.needs import missing
from workbench.sandbox import SandboxUnavailableError, choose_provider


def bubblewrap():
    """The bubblewrap provider, where `bwrap` is installed and may create namespaces."""
    try:
        return choose_provider("bubblewrap")
    except SandboxUnavailableError as error:
        missing(f"A working bwrap ({error})")


REAL_ENGINE = os.environ.get("WORKBENCH_TEST_DOCKER_HOST")
"""The address of a real Docker engine that has both images. Only then do tests use one."""


def real_engine():
    import docker

    assert REAL_ENGINE
    return docker.DockerClient(REAL_ENGINE)


def processes_with(marker):
    """The live processes that have this word among their arguments."""
    listed = psutil.process_iter(["cmdline"])
    return [process for process in listed if marker in (process.info["cmdline"] or ())]
