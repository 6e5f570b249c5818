"""Each agent's folder and virtual environment, and what may be installed there."""

import asyncio
import os
import re
import sys
import sysconfig
import venv
from collections.abc import Collection, Sequence
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from workbench.sandbox import Command, Limits
from workbench.sandbox.local import LocalProvider
from workbench.toolbox.errors import ToolSandboxError

# What tells pip where the index is, and how to get there.
_FOR_PIP = re.compile(
    r"HOME|NETRC|XDG_CONFIG_(HOME|DIRS)|SSL_CERT_(FILE|DIR)|\w+_CA_BUNDLE|(?i:\w+_proxy)"
    r"|PIP_(CONFIG_FILE|(EXTRA_)?INDEX_URL|NO_INDEX|FIND_LINKS|TRUSTED_HOST|(CLIENT_)?CERT)"
)


class RefusedDependencyError(ToolSandboxError):
    def __init__(self, package: str, why: str) -> None:
        super().__init__(f"The dependency {package!r} {why}")
        self.package = package


def allowed_requirements(dependencies: Sequence[str], allowed: Collection[str]) -> list[str]:
    """The specifiers in a form that pip can't take for anything but a name in an index."""
    names = {canonicalize_name(name) for name in allowed}
    requirements = []
    for given in dependencies:
        try:
            requirement = Requirement(given.strip())
        except InvalidRequirement:
            requirement = None
        if requirement is None or re.search(r"[/\\@\n]|===", given.strip()):
            raise RefusedDependencyError(given, "is not a package name with an optional version")
        name = canonicalize_name(requirement.name)
        if name not in names:
            raise RefusedDependencyError(requirement.name, "is not in allowed_packages")
        requirement.name = name
        requirements.append(str(requirement))
    return requirements


class Environment:
    def __init__(self, root: Path) -> None:
        self.folder = root / "files"
        self.folder.mkdir(parents=True)
        self._venv = root / "venv"
        self.packages = Path(sysconfig.get_path("purelib", "venv", {"base": str(self._venv)}))
        self.packages.mkdir(parents=True)
        self._satisfied: set[str] = set()
        self._installing = asyncio.Lock()

    async def install(self, requirements: Sequence[str], timeout_s: float) -> None:
        if not requirements:
            return
        async with self._installing:
            if self._satisfied.issuperset(requirements):
                return
            # This install may replace a version that an earlier one chose.
            earlier, self._satisfied = self._satisfied, set()
            before = set(self.packages.glob("*.dist-info"))
            await self._pip(requirements, timeout_s)
            kept = all(path.exists() for path in before)
            self._satisfied = {*requirements, *(earlier if kept else ())}

    async def _pip(self, requirements: Sequence[str], timeout_s: float) -> None:
        await asyncio.to_thread(venv.create, self._venv, symlinks=True)
        # It needs the network, so it runs outside the sandbox: wheels only, which run no code.
        argv = [
            *(sys.executable, "-P", "-m", "pip", "--python", str(self._venv / "bin" / "python")),
            *("install", "--only-binary=:all:", "--no-input", "--no-cache-dir", "--quiet"),
            *("--disable-pip-version-check", "--", *requirements),
        ]
        env = {name: value for name, value in os.environ.items() if _FOR_PIP.fullmatch(name)}
        # Wheels are unpacked there, and a container's temp area is small.
        env["TMPDIR"] = str(self._venv)
        limits = Limits(wall_seconds=timeout_s, idle_seconds=None, disk_bytes=None)
        outcome = await LocalProvider().arun(Command(argv, self._venv, limits=limits, env=env))
        what = ", ".join(requirements)
        if outcome.ending == "timeout":
            raise ToolSandboxError(f"Installing {what} timed out after {timeout_s:g} s")
        if outcome.exit_code:
            said = outcome.stderr.decode(errors="replace").strip()[-2000:]
            raise ToolSandboxError(f"Installing {what} failed: {said}")
