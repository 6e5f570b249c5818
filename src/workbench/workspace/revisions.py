"""A workspace's history as the journal holds it."""

from functools import partial

from workbench.journal.listings import hashes_for
from workbench.journal.records import Content, Revision
from workbench.journal.runlog import RunLog
from workbench.workspace.content import ArtifactContent, payload_of
from workbench.workspace.history import Tables, Version
from workbench.workspace.storage import Storage


class Revisions:
    """Gives runs their versions. Content is read only if the store lacks it, or it is unscreened.

    To screen content is to search it for secrets. The history remembers each outcome.
    """

    def __init__(self, storage: Storage) -> None:
        self.storage = storage
        self._screened: dict[str, dict[str, str]] = {}
        """By rules, the outcomes that the history does not have yet."""

    def bring(self, version: Version, content: ArtifactContent, log: RunLog) -> Revision:
        kept = log.keep(payload_of(content, log.redactor))
        self._screened.setdefault(log.redactor.fingerprint, {})[kept.hash] = kept.shown
        return _revision(version, kept)

    def keep(self, log: RunLog) -> list[Revision]:
        """Synchronous, and safe in any thread: it never holds the history while it calls `log`."""
        rules = log.redactor.fingerprint
        found = self.storage.read(lambda tables: (tables.all_versions(), tables.screenings(rules)))
        versions, stored = found or ([], {})
        shown = stored | self._screened.get(rules, {})
        known = [_screened(version, shown) for version in versions]
        held = log.hold(hashes_for(list(filter(None, known))))
        revisions = []
        for version, revision in zip(versions, known, strict=True):
            key = version.hash
            is_held = key in held and shown.get(key) in held
            if is_held and (revision := revision or _screened(version, shown)):
                revisions.append(revision)
            elif (content := self.storage.read(partial(_unless_deleted, version))) is not None:
                revisions.append(self.bring(version, content, log))
                shown[key] = revisions[-1].content.shown
                held |= {key, shown[key]}
        if fresh := dict(self._screened.pop(rules, {})).items() - stored.items():
            self.storage.remember(lambda tables: tables.add_screenings(rules, dict(fresh)))
        return revisions


def _screened(version: Version, shown: dict[str, str]) -> Revision | None:
    if (key := version.hash) not in shown:
        return None
    return _revision(version, Content(key, version.size, None if shown[key] == key else shown[key]))


def _revision(version: Version, content: Content) -> Revision:
    return Revision(
        name=version.name,
        version=version.number,
        artifact_type=version.artifact_type.value,
        created_at=version.created_at,
        content=content,
        binary=version.binary,
        outside=version.origin == "outside",
    )


def _unless_deleted(version: Version, tables: Tables) -> ArtifactContent | None:
    still_there = tables.version(version.name, version.number) == version
    return tables.content(version) if still_there else None
