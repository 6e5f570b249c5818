"""Merging what a command changed into the manifest, and promoting what it was expected to make."""

from collections.abc import Mapping

from workbench.execution import manifest, paths
from workbench.execution.commands import QueuedCommand
from workbench.execution.database import Transaction
from workbench.execution.inputs import FILE_KIND
from workbench.execution.manifest import FileEntry, Space
from workbench.execution.results import (
    ChangedFile,
    CommandError,
    CommandOutcome,
    PromotedArtifact,
    SkippedFile,
)
from workbench.execution.working_copy import FileChanges

_MAX_SKIPPED = 100


def too_large(outcome: CommandOutcome, problem: str) -> CommandOutcome:
    error = CommandError.of("SIZE_LIMIT_EXCEEDED", f"{problem}. None of its changes were saved")
    return outcome.model_copy(update={"status": "failed", "error": error})


def save(
    tx: Transaction,
    space: Space,
    command: QueuedCommand,
    outcome: CommandOutcome,
    changes: FileChanges,
    base: Mapping[str, FileEntry],
) -> tuple[CommandOutcome, int]:
    """`base` is what the command began with. Returns its outcome, and the new revision."""
    limits, expected = command.request.limits, command.request.exec.expected_outputs
    empty = changes.empty_folders
    if empty is None and not (changes.written or changes.deleted or changes.skipped or expected):
        return outcome, space.revision
    files = manifest.entries(tx, space.id)
    changes = _reconciled(changes, base, files, command.id)
    files = manifest.merged(files, changes.written, changes.deleted)
    sizes = [each.size for each in files.values()]
    if problem := manifest.excess(sizes, limits.max_workspace_bytes, limits.max_workspace_files):
        return too_large(outcome, problem), space.revision
    written, deleted = changes.written, changes.deleted
    if empty is not None:
        known = manifest.empty_folders(tx, space.id)
        written = [*written, *map(manifest.folder_entry, empty - known)]
        deleted = [*deleted, *known - empty]
    revision = manifest.commit(tx, space, written, deleted, command.id)

    missing: list[str] = []
    chosen: dict[str, str] = {}
    for output in expected if outcome.status == "completed" else ():
        if output.kind == "directory":
            prefix = "" if output.path == "." else output.path + "/"
            found, kind = sorted(path for path in files if path.startswith(prefix)), FILE_KIND
        else:
            found, kind = [output.path] * (output.path in files), output.kind or FILE_KIND
        missing += [] if found else [output.path]
        chosen |= dict.fromkeys(found if output.promote else (), kind)
    promoted = {
        path: PromotedArtifact(
            artifact_id=manifest.promote(tx, space.id, files[path], kind).id, path=path, kind=kind
        )
        for path, kind in chosen.items()
        if not missing
    }
    ids = {path: each.artifact_id for path, each in promoted.items()}
    update = {
        "changed_files": [
            ChangedFile(**dict(each.file()), artifact_id=ids.get(each.path))
            for each in changes.written
        ],
        "deleted_files": changes.deleted,
        "skipped_files": changes.skipped[:_MAX_SKIPPED],
        "promoted_artifacts": list(promoted.values()),
        "missing_outputs": missing,
    }
    return outcome.model_copy(update=update), revision


def _reconciled(
    changes: FileChanges, base: Mapping[str, FileEntry], now: Mapping[str, FileEntry], command: str
) -> FileChanges:
    """A patch or an import that came meanwhile stands. The command's version goes beside it."""

    def untouched(path: str) -> bool:
        old, new = base.get(path), now.get(path)
        return (old and old.checksum) == (new and new.checksum)

    def conflict(path: str, what: str) -> None:
        message = f"Another tool changed it while the command ran, so {what}"
        kept.skipped.append(SkippedFile(path=path, code="WORKSPACE_FILE_CONFLICT", message=message))

    kept = FileChanges()
    for path in changes.deleted:
        if untouched(path):
            kept.deleted.append(path)
        elif path in now:
            conflict(path, "it was not deleted")
    remaining = now.keys() - set(kept.deleted)
    folders = paths.folders_of(remaining)
    for each in changes.written:
        path = each.path
        agreed = path in now and now[path].checksum == each.checksum
        if agreed or (untouched(path) and not paths.obstacle(path, remaining, folders)):
            kept.written.append(each)
        else:
            aside = f"tmp/conflicts/{command}/{path}"
            if len(aside) > paths.MAX_PATH or paths.obstacle(aside, remaining, folders):
                aside = f"tmp/{manifest.id_of('conflict', command, path)}"
            kept.written.append(each._replace(path=aside))
            conflict(path, f"the command's version is at {aside}")
    kept.skipped += changes.skipped
    return kept
