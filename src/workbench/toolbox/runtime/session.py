"""What the runtime does for one user's session, whatever the transport."""

import asyncio
from pathlib import Path
from typing import Any

from workbench.sandbox import Provider, SandboxError
from workbench.toolbox.models import (
    Events,
    ExecutionResult,
    GeneratedToolSpec,
    PersistedTool,
    failure,
)
from workbench.toolbox.runtime.environments import (
    Environment,
    RefusedDependencyError,
    allowed_requirements,
)
from workbench.toolbox.runtime.library import Library
from workbench.toolbox.runtime.promotion import Promotions
from workbench.toolbox.runtime.runner import Runner
from workbench.toolbox.settings import Settings, check_id
from workbench.toolbox.validation import validate_arguments, validate_code, validate_name

MAX_CONCURRENT_CALLS = 16


class ToolSession:
    """Methods add what they cause to `events`, which travel back with the call's result."""

    def __init__(self, settings: Settings, provider: Provider, library: Path, work: Path) -> None:
        self.settings = settings
        self.library = Library(library)
        self.promotions = Promotions(self.library, settings)
        self.runner = Runner(provider, settings)
        self._work = work.resolve()
        self._environments: dict[str, Environment] = {}
        self._slots = asyncio.Semaphore(MAX_CONCURRENT_CALLS)

    async def execute(
        self,
        spec: GeneratedToolSpec,
        args: dict[str, Any],
        agent_id: str,
        events: Events,
        *,
        from_library: bool = False,
    ) -> ExecutionResult:
        """Code without a name is never promoted."""
        try:
            check_id("agent_id", agent_id)
            requirements = self._admit(spec, events)
            if spec.parameters:
                await asyncio.to_thread(validate_arguments, args, spec.input_schema)
            if agent_id not in self._environments:
                self._environments[agent_id] = Environment(self._work / agent_id)
            environment = self._environments[agent_id]
            await environment.install(requirements, self.settings.install_timeout_s)
            async with self._slots:
                result = await self.runner.run(spec, args, environment)
        except (ValueError, SandboxError, OSError) as error:
            return failure(error)
        if result.success and spec.name:
            try:
                if from_library:
                    await asyncio.to_thread(self.library.count_call, spec)
                else:
                    await asyncio.to_thread(self.promotions.succeeded, spec, agent_id, events)
            except SandboxError as error:
                # The call itself has worked, and its result must not be lost.
                events.append(("tool.save_failed", {"tool_name": spec.name, "error": str(error)}))
        return result

    async def promote(self, spec: GeneratedToolSpec, events: Events) -> PersistedTool:
        validate_name(spec.name)
        self._admit(spec, events)
        return await asyncio.to_thread(self.promotions.promote, spec, events)

    def _admit(self, spec: GeneratedToolSpec, events: Events) -> list[str]:
        """What to install for it."""
        named = {"tool_name": spec.name or None}
        try:
            if spec.name:
                validate_name(spec.name)
            validate_code(spec.implementation, spec.allowed_imports)
            return allowed_requirements(spec.dependencies, self.settings.allowed_packages)
        except ValueError as error:
            events.append(("sandbox.validation_rejected", {**named, "reason": str(error)}))
            raise
        except RefusedDependencyError as error:
            events.append(("dependency.rejected", {**named, "package": error.package}))
            raise
