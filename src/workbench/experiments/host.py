"""What experiments need of a workbench, which is above them."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any, Protocol

from workbench.journal.journal import Journal

if TYPE_CHECKING:
    from workbench.core.recording import Recording
    from workbench.workspace.workspace import Workspace


class TrialHost(Protocol):
    @property
    def journal(self) -> Journal: ...

    @property
    def workspace(self) -> Workspace: ...

    def record(
        self, name: str, *, max_cost_usd: float | None, tags: Mapping[str, Any] | None = None
    ) -> Recording: ...

    def span(self, name: str, *, attributes: Mapping[str, Any]) -> AbstractContextManager[Any]: ...

    def flush(self) -> object: ...


class HostRecipe(Protocol):
    """It makes the same workbench in another process."""

    store: Any
    pid: int

    def workbench(self) -> TrialHost: ...
