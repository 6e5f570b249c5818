"""The result of one check."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Diagnosis:
    level: Literal["ok", "note", "warning", "problem"]
    """With a warning, an optional feature is missing. With a problem, a central one fails."""
    text: str
    cure: str = ""
