"""What tests of sandboxes need. Without it the test skips, or fails in CI."""

from tests.support.needs import missing
from workbench.sandbox import SandboxUnavailableError, choose_provider


def bubblewrap():
    """The bubblewrap provider, where `bwrap` is installed and may create namespaces."""
    try:
        return choose_provider("bubblewrap")
    except SandboxUnavailableError as error:
        missing(f"A working bwrap ({error})")
