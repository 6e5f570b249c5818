"""One call of a tool, as a command for a sandbox provider."""

import json
import math
import signal
import sys
from pathlib import Path
from typing import Any

from workbench.sandbox import Command, Limits, Outcome, Provider
from workbench.sandbox.command import MIB
from workbench.sandbox.system_view import SYSTEM_PATHS, python_paths
from workbench.toolbox.models import ExecutionResult, GeneratedToolSpec
from workbench.toolbox.runtime import confinement, tool_process
from workbench.toolbox.runtime.environments import Environment
from workbench.toolbox.settings import Settings

MAX_RESULT_BYTES = 16 * MIB
MAX_DEPTH = 100
MAX_STDOUT_BYTES = 64 * 1024
TEMP_BYTES = 128 * MIB
# Each thread of a numerical library reserves memory that counts against the cap.
_ONE_THREAD = dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"), "1")


class Runner:
    """Where the provider does not isolate, the tool's process confines itself as far as it can."""

    def __init__(self, provider: Provider, settings: Settings) -> None:
        self._provider, self._settings = provider, settings
        self._files = not provider.isolated and confinement.can_confine_files()
        self._network = not provider.isolated and confinement.can_confine_network()
        self.unenforced: list[str] = []
        if not (provider.isolated or self._files):
            self.unenforced.append(
                "Tool code could read the HMAC secret and alter the library, because the kernel "
                "offers no Landlock (version 3, from Linux 6.2)."
            )
        if not (provider.isolated or self._network):
            self.unenforced.append(
                "Tool code could reach the network, because seccomp is not available."
            )

    async def run(
        self, spec: GeneratedToolSpec, args: dict[str, Any], environment: Environment
    ) -> ExecutionResult:
        memory_mb = min(spec.memory_mb, self._settings.memory_mb)
        request = {
            "code": spec.implementation,
            "args": args,
            "allowed_imports": sorted(spec.allowed_imports),
            "packages": str(environment.packages),
            "cpu_seconds": math.ceil(spec.timeout_s),
            "confinement": self._confinement(environment),
        }
        script = Path(tool_process.__file__).resolve()
        command = Command(
            [str(Path(sys.executable).resolve()), "-I", "-S", "-u", "-X", "utf8", str(script)],
            environment.folder,
            limits=Limits(
                wall_seconds=spec.timeout_s,
                idle_seconds=None,
                memory_bytes=memory_mb * MIB,
                processes=self._settings.pids_limit,
                disk_bytes=self._settings.memory_mb * MIB,
                temp_bytes=TEMP_BYTES,
                output_bytes=MAX_RESULT_BYTES,
            ),
            env=_ONE_THREAD,
            stdin=json.dumps(request).encode(),
            readable=[script, environment.packages],
        )
        outcome = await self._provider.arun(command)
        output, error = self._read(outcome, spec.timeout_s, memory_mb)
        stdout = outcome.stdout[:MAX_STDOUT_BYTES].decode(errors="replace")
        if len(outcome.stdout) > MAX_STDOUT_BYTES:
            stdout += f"\n[cut after {MAX_STDOUT_BYTES // 1024} KiB]"
        return ExecutionResult(
            success=error is None,
            output=output,
            error=error,
            stdout=stdout,
            duration_ms=outcome.duration_ms,
        )

    def _confinement(self, environment: Environment) -> dict[str, Any] | None:
        if not (self._files or self._network):
            return None
        readable = [*SYSTEM_PATHS, *python_paths(), environment.packages, "/dev/urandom"]
        return {
            "script": confinement.__file__,
            "readable": [str(path) for path in readable],
            "writable": [str(environment.folder)],
            "files": self._files,
            "network": self._network,
        }

    def _read(self, outcome: Outcome, timeout_s: float, memory_mb: int) -> tuple[Any, str | None]:
        """The output, or else the error."""
        too_big = f"The tool went over its memory limit of {memory_mb} MB"
        stopped = {
            "timeout": f"The tool timed out after {timeout_s:g} s",
            "memory": too_big,
            "processes": f"The tool started more than {self._settings.pids_limit} processes",
            "disk": f"The tool's files went over {self._settings.memory_mb} MB",
        }
        ending = "timeout" if outcome.exit_code == 128 + signal.SIGXCPU else outcome.ending
        if ending in stopped:
            return None, stopped[ending]
        if outcome.stderr_truncated:
            return None, f"The tool returned more than {MAX_RESULT_BYTES // MIB} MiB"
        try:
            answer = json.loads(outcome.stderr)
        except (ValueError, RecursionError):
            answer = None
        match answer:
            case {"output": output} if _too_deep(output):
                return None, f"The tool returned a value nested more than {MAX_DEPTH} levels deep"
            case {"output": output}:
                return output, None
            case {"error": str(error)} if error:
                return None, error
            case {"out_of_memory": True}:
                return None, too_big
        said = outcome.stderr[-2000:].decode(errors="replace").strip()
        return None, (
            f"The tool's process ended with code {outcome.exit_code} and no result "
            f"(its memory limit is {memory_mb} MB). {said}"
        ).strip()


def _too_deep(value: object) -> bool:
    level = [value]
    for _ in range(MAX_DEPTH):
        level = [
            item
            for outer in level
            if isinstance(outer, dict | list)
            for item in (outer.values() if isinstance(outer, dict) else outer)
            if isinstance(item, dict | list)
        ]
    return bool(level)
