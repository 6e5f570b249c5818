"""How each type of memory ages."""

from dataclasses import dataclass
from os import PathLike

from workbench.memory.models import MemoryType


@dataclass(frozen=True)
class PerKindConfig:
    """The policy for one type of entry."""

    decay_on_failure: float = 0.7
    """What a failure multiplies the reliability by."""
    prune_below: float = 0.1
    """A failure that leaves the reliability under this deletes the entry."""
    ttl_days: float | None = None
    """The age past which `prune_expired()` deletes an entry. None keeps it forever."""
    version_on_edit: bool = False
    """Save an entry as the next version of its `name`, and keep the older ones."""

    def __post_init__(self) -> None:
        for name in ("decay_on_failure", "prune_below"):
            if not 0 <= getattr(self, name) <= 1:
                raise ValueError(f"{name} must be from 0 to 1, not {getattr(self, name)!r}")
        if self.ttl_days is not None and not self.ttl_days >= 0:
            raise ValueError(f"ttl_days must be 0 or more, or None, not {self.ttl_days!r}")


@dataclass(frozen=True)
class MemoryConfig:
    """Where a `LocalMemoryStore` lives by default, and the policy for each type of entry.

    Each type has a `PerKindConfig`:

    - A failure multiplies an entry's reliability by `decay_on_failure`: 0.7, or 0.5 for a tool.
    - One that ends under `prune_below` (0.1) deletes the entry: the 7th, or the 4th for a tool.
    - `prune_expired()` deletes the entries that are older than `ttl_days`, which is None by
      default.
    - With `version_on_edit`, the default only for a tool, an entry is saved as the highest
      `version` of its `structured_content["name"]` plus one. Older versions stay, under their own
      ids.

    Example:
        from workbench import LocalMemoryStore, MemoryConfig, PerKindConfig

        config = MemoryConfig(episodic=PerKindConfig(ttl_days=30))
        assert await LocalMemoryStore(":memory:", config=config).prune_expired() == 0
    """

    local_db_path: str | PathLike[str] = "~/.workbench/memory.db"
    semantic: PerKindConfig = PerKindConfig()
    episodic: PerKindConfig = PerKindConfig()
    procedural: PerKindConfig = PerKindConfig()
    tool: PerKindConfig = PerKindConfig(decay_on_failure=0.5, version_on_edit=True)

    def __post_init__(self) -> None:
        for kind, policy in policies(self).items():
            if not isinstance(policy, PerKindConfig):
                raise TypeError(f"{kind} must be a PerKindConfig, not {type(policy).__name__}")


def policies(config: MemoryConfig) -> dict[MemoryType, PerKindConfig]:
    return {
        "semantic": config.semantic,
        "episodic": config.episodic,
        "procedural": config.procedural,
        "tool": config.tool,
    }
