"""A finding, and the phrases that all kinds share."""

from dataclasses import dataclass
from typing import Literal

FindingKind = Literal["error", "repeated_call", "growing_context", "spoiled_cache", "critical_path"]


@dataclass(frozen=True, kw_only=True, repr=False)
class Finding:
    """`title` and `detail` hold no times or ids of their own, so they can be compared."""

    kind: FindingKind
    title: str
    detail: str
    span_id: str
    """The span to look at first."""
    span_ids: tuple[str, ...]
    """All that it is about, in the order of their starts."""
    recovered: bool | None = None
    """For an error: whether the code around it went on and succeeded. None until that is known."""
    duration_ms: float | None = None
    """The time that the repeats took, or that the slowest step has on the critical path."""

    def __repr__(self) -> str:
        return f"<Finding {self.kind}: {self.title}>"


def brief(text: str, room: int = 60) -> str:
    """One line, without the control characters that a terminal would obey."""
    line = " ".join(text[: room * 20].split())
    line = line if len(line) <= room else f"{line[: room - 1]}…"
    return "".join(char if char.isprintable() else "\ufffd" for char in line)


def quoted(name: str) -> str:
    return f"“{brief(name)}”"


def times(count: int) -> str:
    return {1: "once", 2: "twice"}.get(count, f"{count:,} times")
