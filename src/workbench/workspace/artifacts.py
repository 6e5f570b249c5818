"""Artifacts and their versions, as a workspace hands them out."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import StrEnum


class ArtifactType(StrEnum):
    CODE = "code"
    CSV = "csv"
    IMAGE = "image"
    JSON = "json"
    MARKDOWN = "markdown"
    TEXT = "text"


@dataclass(frozen=True)
class ArtifactVersion:
    version: int
    content: str | bytes
    artifact_type: ArtifactType
    created_at: str
    """ISO 8601, in UTC."""


@dataclass(frozen=True)
class Artifact:
    """An artifact as it was when the workspace returned it.

    It is a read-only snapshot, with `name`, `artifact_type`, `content`, `current_version`,
    `version_count` and `versions`, which is read from the history when you ask for it.
    """

    name: str
    artifact_type: ArtifactType
    current_version: int
    content: str | bytes = field(repr=False)
    _load_versions: Callable[[], list[ArtifactVersion]] = field(repr=False, compare=False)

    @property
    def version_count(self) -> int:
        return self.current_version

    @property
    def versions(self) -> list[ArtifactVersion]:
        """Oldest first. Read from the history on each use."""
        return self._load_versions()
