"""What every provider is asked, and what it answers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Literal, Self

from workbench.errors import WorkbenchError

WORKSPACE = "/workspace"
MIB = 1024 * 1024

Stream = Literal["stdout", "stderr"]
Ending = Literal[
    "exited", "spawn_failed", "cancelled", "timeout", "idle_timeout", "memory", "processes", "disk"
]


class SandboxError(WorkbenchError):
    """The sandbox itself failed, as opposed to the command in it."""


class SandboxUnavailableError(SandboxError):
    """A provider can't run on this machine. The message says how to get it."""


@dataclass(frozen=True, kw_only=True)
class Limits:
    """None lifts a limit."""

    wall_seconds: float | None = 60
    idle_seconds: float | None = 30
    memory_bytes: int | None = 4096 * MIB
    processes: int | None = 128
    """Threads count too."""
    disk_bytes: int | None = 100 * MIB
    """For the whole folder. It is sampled, so whoever keeps the files checks their final size."""
    temp_bytes: int = 64 * MIB
    output_bytes: int = 64 * 1024
    """How much of the start of each stream the outcome keeps."""
    cpus: float = 1

    def __post_init__(self) -> None:
        for limit in fields(self):
            value = getattr(self, limit.name)
            if value is not None and not 0 < value < float("inf"):
                raise ValueError(f"The limit {limit.name} must be above 0, not {value!r}")


@dataclass(frozen=True)
class Command:
    argv: Sequence[str]
    folder: Path
    """The host folder that the command may change."""
    cwd: str = "."
    """Relative to the folder."""
    limits: Limits = Limits()
    env: Mapping[str, str] = field(default_factory=dict)
    """Set beside HOME, PATH, PYTHONUNBUFFERED, TMPDIR and WORKSPACE_DIR. None is inherited."""
    stdin: bytes = b""
    readable: Sequence[Path] = ()
    """More host paths to show, read-only, each at its own path."""

    @classmethod
    def bash(cls, script: str, folder: Path, **options: Any) -> Self:
        return cls(("/bin/bash", "-c", script), folder, **options)


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """By the time there is one, the command's processes are gone."""

    ending: Ending
    exit_code: int
    """128+N after signal N, 124 after either timeout, 130 if cancelled, 127 if it never started,
    and 137 if it was stopped for its memory, processes or disk."""
    stdout: bytes = b""
    stderr: bytes = b""
    stdout_truncated: bool = False
    stderr_truncated: bool = False
    duration_ms: float = 0
