"""When a tool that works is saved to the library."""

import threading
from collections import Counter

from workbench.toolbox.errors import ToolSandboxError
from workbench.toolbox.models import Events, GeneratedToolSpec, PendingTool, PersistedTool
from workbench.toolbox.runtime.library import Library
from workbench.toolbox.settings import Settings

Key = tuple[str, str]
"""A name and the hash of its code."""


class Promotions:
    """Its methods block on the library, and may be called from any thread."""

    def __init__(self, library: Library, settings: Settings) -> None:
        self.operator = library
        self._policy = settings.promotion_policy
        self._needed = 1 if self._policy == "eager" else settings.promotion_threshold
        self._successes: Counter[Key] = Counter()
        # Or two versions that are called in turn would each be saved again and again.
        self._saved: set[Key] = set()
        self._pending: dict[Key, tuple[GeneratedToolSpec, str]] = {}
        self._lock = threading.RLock()

    def succeeded(self, spec: GeneratedToolSpec, agent_id: str, events: Events) -> None:
        key = spec.name, spec.implementation_hash
        with self._lock:
            if self.operator.count_call(spec) or key in self._saved:
                return
            self._successes[key] += 1
            if self._policy == "operator_approval":
                # The first stays, so that what an operator has read is what gets approved.
                self._pending.setdefault(key, (spec, agent_id))
                events.append(("tool.promotion_pending", _named(key)))
            elif self._successes[key] >= self._needed:
                self.promote(spec, events, agent_id)

    def promote(
        self, spec: GeneratedToolSpec, events: Events, agent_id: str | None = None
    ) -> PersistedTool:
        key = spec.name, spec.implementation_hash
        with self._lock:
            if key in self._pending:
                agent_id = self._pending[key][1]
            tool, added = self.operator.save(spec, agent_id, self._successes[key])
            self._pending.pop(key, None)
            self._saved.add(key)
        if added:
            events.append(("tool.promoted", {**_named(key), "version": tool.version}))
        return tool

    def pending(self) -> list[PendingTool]:
        with self._lock:
            return [
                PendingTool(spec=spec, agent_id=agent_id, successes=self._successes[key])
                for key, (spec, agent_id) in self._pending.items()
            ]

    def forget(self, name: str, version: int | None, events: Events) -> int:
        """The tool must then earn its place again."""
        if version is not None and not 0 < version < 2**63:
            raise ToolSandboxError(f"There is no version {version}: they count from 1")
        with self._lock:
            deleted = self.operator.forget(name, version)
            for key in [key for key in self._saved if deleted and key[0] == name]:
                self._saved.remove(key)
                del self._successes[key]
        if deleted:
            events.append(("tool.forgotten", {"tool_name": name, "version": version}))
        return deleted


def _named(key: Key) -> dict[str, object]:
    return {"tool_name": key[0], "implementation_hash": key[1]}
