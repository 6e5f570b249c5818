"""Python environments: what one holds, and the command that installs into it."""

import json
import os
import shlex
import subprocess
from collections.abc import Mapping
from importlib import metadata
from urllib.parse import urlsplit
from urllib.request import url2pathname

import msgspec

from workbench.doctor import probe
from workbench.errors import WorkbenchError

WORKBENCH = "agent-workbench"
_PROBE_SECONDS = 30


class ProbeError(WorkbenchError):
    """A Python did not describe itself."""


class Environment(msgspec.Struct, frozen=True):
    python: str
    version: str
    packages: dict[str, str]
    extensions: dict[str, str]
    """JupyterLab's, with their versions."""
    kernels: dict[str, list[str]]
    """The command of each."""

    def install(self, *requirements: str) -> str:
        """An environment that uv made has no pip."""
        with_pip = [self.python, "-m", "pip", "install"]
        words = with_pip if "pip" in self.packages else ["uv", "pip", "install", "-p", self.python]
        join = subprocess.list2cmdline if os.name == "nt" else shlex.join
        return join([*words, *requirements])


def own_environment() -> Environment:
    return msgspec.convert(probe.describe(), Environment)


def environment_of(python: str, variables: Mapping[str, str] | None = None) -> Environment:
    try:
        done = subprocess.run(
            [python, probe.__file__],
            env=variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_PROBE_SECONDS,
            check=True,
        )
        # What the environment prints as it starts comes first.
        return msgspec.json.decode(done.stdout.strip().rpartition(b"\n")[2], type=Environment)
    except OSError as error:
        raise ProbeError(f"{python} can't be run: {error.strerror}.") from error
    except (subprocess.SubprocessError, msgspec.DecodeError) as error:
        raise ProbeError(f"{python} did not answer as a Python 3.8 or later does.") from error


def workbench_source() -> str:
    """What to give pip for the Workbench that is installed here."""
    installed = metadata.distribution(WORKBENCH)
    origin = json.loads(installed.read_text("direct_url.json") or "{}")
    url: str = origin.get("url", "")
    if repository := origin.get("vcs_info"):
        return f"{repository['vcs']}+{url}@{repository['commit_id']}"
    if url.startswith("file:"):
        return url2pathname(urlsplit(url).path)
    return url or f"{WORKBENCH}=={installed.version}"
