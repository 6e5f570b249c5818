"""The state of a task, from which prompts are built."""

from collections import ChainMap
from collections.abc import Mapping
from typing import Any

from workbench.workspace.errors import ContextError


class ContextState(ChainMap[str, Any]):
    """A mapping whose reads fall through to the parent's, and whose writes stay local."""

    def set(self, key: str, value: Any) -> None:
        self[key] = value

    def to_dict(self) -> dict[str, Any]:
        """All that can be read, inherited values included."""
        return dict(self)


class Context:
    """A task and its state. Attach a workspace as `state["workspace"]`.

    `state` is a mapping that also has `set` and `to_dict`. Reads fall through to the `parent`, and
    writes stay local. An empty id raises `ContextError`.
    """

    def __init__(
        self,
        task_id: str,
        *,
        parent: "Context | None" = None,
        state: Mapping[str, Any] | None = None,
    ) -> None:
        if not isinstance(task_id, str) or not task_id.strip():
            raise ContextError(f"A context needs a task id, not {task_id!r}")
        self.task_id = task_id
        self.parent = parent
        inherited = [] if parent is None else parent.state.maps
        self.state: ContextState = ContextState(dict(state or {}), *inherited)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.task_id!r})"
