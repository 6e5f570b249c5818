"""What an operator does to a sandbox's library, from code or from the cockpit."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING, Any

from workbench.toolbox.errors import ToolSandboxError
from workbench.toolbox.events import emit
from workbench.toolbox.models import PENDING_URI, GeneratedToolSpec, PendingTool, PersistedTool
from workbench.toolbox.validation import validate_code, validate_name

if TYPE_CHECKING:
    from workbench.toolbox.sandbox import ToolSandbox


class LibraryAccess:
    def __init__(self, sandbox: ToolSandbox) -> None:
        self._sandbox = sandbox
        self._declined: set[tuple[str, str]] = set()

    async def tools(self) -> list[PersistedTool]:
        answer = await self._ask("list_persisted_tools", {})
        return [PersistedTool.model_validate(tool) for tool in answer["tools"]]

    async def pending(self) -> list[PendingTool]:
        listed = await self._sandbox.connection().read(PENDING_URI)
        return [
            tool
            for tool in map(PendingTool.model_validate, listed)
            if (tool.spec.name, tool.spec.implementation_hash) not in self._declined
        ]

    async def approve(self, name: str, implementation_hash: str | None) -> PersistedTool:
        return await self.promote(await self._pending_spec(name, implementation_hash))

    async def decline(self, name: str, implementation_hash: str | None) -> None:
        found = (await self._pending_spec(name, implementation_hash)).implementation_hash
        self._declined.add((name, found))
        data = {"tool_name": name, "implementation_hash": found}
        await emit(self._sandbox.bus, "tool.promotion_declined", None, **data)

    async def promote(self, spec: GeneratedToolSpec) -> PersistedTool:
        # The server checks too, but its refusal would be no `ValidationError`.
        validate_name(spec.name)
        validate_code(spec.implementation, spec.allowed_imports)
        answer = await self._ask("promote_tool", spec.model_dump(mode="json"))
        return PersistedTool.model_validate(answer)

    async def forget(self, name: str, version: int | None) -> int:
        return int((await self._ask("forget_tool", {"name": name, "version": version}))["deleted"])

    async def _pending_spec(self, name: str, implementation_hash: str | None) -> GeneratedToolSpec:
        specs = [
            tool.spec
            for tool in await self.pending()
            if tool.spec.name == name
            and implementation_hash in (None, tool.spec.implementation_hash)
        ]
        if not specs:
            raise ToolSandboxError(f"No such version of {name!r} waits for approval")
        if len(specs) > 1:
            hashes = ", ".join(spec.implementation_hash for spec in specs)
            raise ToolSandboxError(f"Several versions of {name!r} wait. Name one by hash: {hashes}")
        return specs[0]

    async def _ask(self, tool: str, arguments: dict[str, Any]) -> Any:
        text, refused, _ = await self._sandbox.call_as("operator", tool, arguments)
        if refused:
            raise ToolSandboxError(text)
        return json.loads(text)
