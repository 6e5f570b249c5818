"""A command as a child of this process: the part that `bubblewrap` and `local` share."""

import os
import selectors
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from workbench.sandbox.command import Command, Ending, Limits, Stream

SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin"


def environment(command: Command, *, workspace: str, temp: str, python_bin: str) -> dict[str, str]:
    # Home is not the workspace, or the caches of programs would be kept as the user's files.
    return {
        "HOME": temp,
        "PATH": f"{python_bin}:{SYSTEM_PATH}",
        # Or a slow script prints nothing to its pipe, and is stopped as idle.
        "PYTHONUNBUFFERED": "1",
        "TMPDIR": temp,
        "WORKSPACE_DIR": workspace,
        **command.env,
    }


def ulimit(limits: Limits, *, memory: bool, processes: bool) -> str:
    """Bash that has the kernel hold the line between two samples."""
    options = ["-c 0"]
    if limits.disk_bytes:
        # Just past the cap, so that a file which hits it shows as over the cap.
        options.append(f"-f {limits.disk_bytes // 1024 + 1}")
    if memory and limits.memory_bytes:
        options.append(f"-d {limits.memory_bytes // 1024}")
    if processes and limits.processes:
        # One for the sandbox's init, and one so that a sample sees the limit passed.
        options.append(f"-u {limits.processes + 2}")
    # Each fails only where the limit in force is tighter already.
    return "".join(f"ulimit {option} 2>/dev/null; " for option in options)


@contextmanager
def spawned(
    argv: Sequence[str],
    stdin: bytes,
    *,
    env: Mapping[str, str],
    cwd: Path | None = None,
    pass_fds: Sequence[int] = (),
) -> Iterator[subprocess.Popen[bytes]]:
    with ExitStack() as stack:
        source = subprocess.DEVNULL
        if stdin:
            file = stack.enter_context(tempfile.TemporaryFile())
            file.write(stdin)
            file.seek(0)
            source = file.fileno()
        yield stack.enter_context(
            subprocess.Popen(
                argv,
                stdin=source,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                env=env,
                cwd=cwd,
                pass_fds=pass_fds,
                start_new_session=True,
            )
        )


class Child:
    """Reads a process's two streams until it has ended."""

    def __init__(self, process: subprocess.Popen[bytes]) -> None:
        self.process = process
        self._open = selectors.PollSelector()
        assert process.stdout
        assert process.stderr
        self._open.register(process.stdout, selectors.EVENT_READ, "stdout")
        self._open.register(process.stderr, selectors.EVENT_READ, "stderr")

    def read(self, timeout: float) -> list[tuple[Stream, bytes]] | None:
        if not self._open.get_map():
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(timeout)
                return None
            return []
        # What it started in the background may hold the streams open for ever.
        ended = self.process.poll() is not None
        if ended:
            self.kill()
        ready = self._open.select(0 if ended else timeout)
        chunks = []
        for key, _ in ready:
            if chunk := os.read(key.fd, 65536):
                chunks.append((key.data, chunk))
            else:
                self._open.unregister(key.fd)
        return None if ended and not ready else chunks

    def kill(self) -> None:
        self.process.kill()

    def result(self) -> tuple[Ending, int]:
        code = self.process.wait()
        return "exited", 128 - code if code < 0 else code
