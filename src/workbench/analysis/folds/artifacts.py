"""The workspace: the versions that the run began with, and each write and delete since."""

from bisect import bisect_left
from typing import NamedTuple

from workbench.journal.records import ArtifactDeleted, ArtifactWritten, Revision


class RecordedVersion(NamedTuple):
    revision: Revision
    written: ArtifactWritten | None = None
    """None if the run began with it."""


class ArtifactFold:
    def __init__(self) -> None:
        self.versions: dict[str, list[RecordedVersion]] = {}
        """The artifacts that exist, in creation order, each with its versions oldest first."""
        self.changes: list[ArtifactWritten | ArtifactDeleted] = []
        self.changed_seq = -1
        self.withheld: dict[str, int] = {}
        """As in the starting state, for those that have not been deleted since."""

    def __len__(self) -> int:
        return len(self.versions)

    def begin(self, revisions: list[Revision], withheld: dict[str, int]) -> None:
        self.withheld = withheld.copy()
        for revision in revisions:
            self._put(RecordedVersion(revision))
        self.changed_seq = max(self.changed_seq, 0)

    def apply(self, record: ArtifactWritten | ArtifactDeleted) -> None:
        self.changes.append(record)
        self.changed_seq = record.seq
        if isinstance(record, ArtifactWritten):
            self._put(RecordedVersion(record.revision, record))
        else:
            self.versions.pop(record.name, None)
            self.withheld.pop(record.name, None)

    def _put(self, new: RecordedVersion) -> None:
        """A version may come twice, or after its successor when writers race."""
        versions = self.versions.setdefault(new.revision.name, [])
        number = new.revision.version
        at = bisect_left(versions, number, key=lambda each: each.revision.version)
        known = at < len(versions) and versions[at].revision.version == number
        versions[at : at + known] = [new]
