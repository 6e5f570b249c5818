"""The tools that work on the manifest itself, with no command. They block."""

import codecs
import io
from collections import defaultdict
from collections.abc import Collection, Mapping
from datetime import UTC, datetime

from workbench.execution import inputs, manifest, patch, paths, results
from workbench.execution.backend import ExecutionBackend
from workbench.execution.database import Transaction
from workbench.execution.errors import ExecutionError, failed, invalid
from workbench.execution.manifest import FileEntry, Pin, Space, WorkspaceAccess

PREVIEW_BYTES = 16 * 1024
MAX_READ_BYTES = 128 * 1024


class _Overtaken(Exception):
    """A file changed between reading it and committing its patch."""


def existing(tx: Transaction, space: Space, path: str) -> FileEntry:
    if found := manifest.entry(tx, space.id, path):
        return found
    raise failed(f"The workspace has no file {path}", code="WORKSPACE_NOT_FOUND", path=path)


def _commit(
    tx: Transaction,
    visit: WorkspaceAccess,
    space: Space,
    files: Mapping[str, FileEntry],
    written: Collection[FileEntry],
    deleted: Collection[str] = (),
) -> None:
    files, limits = manifest.merged(files, written, deleted), visit.limits
    folders = paths.folders_of(files)
    for each in written:
        if problem := paths.obstacle(each.path, files, folders):
            raise failed(problem, code="WORKSPACE_FILE_PATH_REJECTED", path=each.path)
    sizes = [each.size for each in files.values()]
    if problem := manifest.excess(sizes, limits.max_workspace_bytes, limits.max_workspace_files):
        raise failed(problem, code="WORKSPACE_SIZE_LIMIT_EXCEEDED")
    visit.after = manifest.commit(tx, space, written, deleted)


def apply_patch(
    backend: ExecutionBackend, visit: WorkspaceAccess, given: inputs.ApplyPatch
) -> results.PatchResult:
    patches = patch.parse(given.patch)
    while True:
        try:
            return _apply(backend, visit, patches)
        except _Overtaken:
            continue


def _apply(
    backend: ExecutionBackend, visit: WorkspaceAccess, patches: list[patch.FilePatch]
) -> results.PatchResult:
    objects = backend.objects
    with backend.database.write() as tx:
        space = visit.enter(tx)
        before = {each.path: manifest.entry(tx, space.id, each.path) for each in patches}
    contents = {}
    for each in patches:
        old = before[each.path]
        contents[each.path] = patch.apply(each, old and objects.get(space.area, old.stored))
    deleted = [path for path, data in contents.items() if data is None]
    written = []
    for path, data in contents.items():
        if data is not None:
            stored, old = objects.put(space.area, io.BytesIO(data)), before[path]
            kept = (old.executable, old.mime_type) if old else (0, None)
            written.append(FileEntry.of(path, stored, *kept))
    try:
        with backend.database.write() as tx:
            now = visit.enter(tx)
            files = manifest.entries(tx, now.id)
            if now.id != space.id or any(files.get(path) != old for path, old in before.items()):
                raise _Overtaken
            _commit(tx, visit, now, files, written, deleted)
    except (ExecutionError, _Overtaken):
        objects.discard(space.area, [each.key for each in written])
        raise
    changed = [each.file() for each in written]
    return results.PatchResult(workspace_id=space.id, changed_files=changed, deleted_files=deleted)


def upload(
    backend: ExecutionBackend, visit: WorkspaceAccess, given: inputs.Upload, data: bytes
) -> results.UploadResult:
    mime = given.mime_type or paths.mime_type(given.filename)
    name = manifest.id_of("file", given.filename, given.checksum, mime)
    with backend.database.write() as tx:
        space = visit.enter(tx)
        known = manifest.pinned(tx, space.id, name)
    if not known:
        stored = backend.objects.put(space.area, io.BytesIO(data))
        with backend.database.write() as tx:
            if visit.enter(tx).id != space.id:
                raise ExecutionError("cancelled", "The conversation was deleted during the upload")
            manifest.pin(tx, space.id, Pin(name, *stored, given.filename, mime))
    return results.UploadResult(
        file_id=name,
        filename=given.filename,
        byte_size=len(data),
        checksum=given.checksum,
        mime_type=mime,
    )


def import_files(
    backend: ExecutionBackend, visit: WorkspaceAccess, given: inputs.ImportFiles
) -> results.ImportResult:
    with backend.database.write() as tx:
        space = visit.enter(tx)
        written: dict[str, FileEntry] = {}
        imported = []
        for each in given.files:
            source = manifest.pinned(tx, space.id, each.file_id)
            if source is None or source.path is not None:
                message = f"This conversation has no upload {each.file_id}"
                raise failed(message, code="WORKSPACE_NOT_FOUND", fileId=each.file_id)
            path = each.path or paths.import_path(source.filename)
            if path in written:
                raise invalid(f"Two of the files would go to {path}; give one a path", path=path)
            written[path] = file = FileEntry.of(path, source.stored, mime=source.mime_type)
            imported.append(
                results.ImportedFile(
                    **dict(file.file()), file_id=source.id, filename=source.filename
                )
            )
        _commit(tx, visit, space, manifest.entries(tx, space.id), written.values())
    return results.ImportResult(workspace_id=space.id, imported_files=imported)


def list_files(
    backend: ExecutionBackend, visit: WorkspaceAccess, given: inputs.ListFiles
) -> results.ListResult:
    with backend.database.write() as tx:
        space = visit.enter(tx)
        files, artifacts = manifest.entries(tx, space.id), manifest.artifacts(tx, space.id)
    promoted = defaultdict(list)
    for pin in artifacts:
        promoted[pin.path, pin.checksum].append(
            results.PromotedArtifact(artifact_id=pin.id, path=pin.path or "", kind=pin.kind or "")
        )
    listed = [
        results.ListedFile(
            **dict(each.file()),
            updated_at=datetime.fromtimestamp(each.updated_at, UTC).isoformat(),
            last_command_id=each.command,
            promoted_artifacts=promoted.get((path, each.checksum)),
        )
        for path, each in sorted(files.items())
    ]
    return results.ListResult(workspace_id=space.id, files=listed)


def read_file(
    backend: ExecutionBackend, visit: WorkspaceAccess, given: inputs.ReadFile
) -> results.ReadResult:
    with backend.database.write() as tx:
        space = visit.enter(tx)
        file = existing(tx, space, given.path)

    def refused(why: str) -> ExecutionError:
        return failed(f"{file.path} {why}. Look into it with a command", path=file.path)

    if file.size > MAX_READ_BYTES:
        raise refused(f"has {file.size:,} bytes, and the limit for reading is {MAX_READ_BYTES:,}")
    if not paths.is_text(file.mime_type):
        raise refused(f"is {file.mime_type}, not text")
    data = backend.objects.get(space.area, file.stored)
    if b"\0" in data:
        raise refused("holds NUL bytes, so it is not UTF-8 text")
    try:
        data.decode()
    except UnicodeDecodeError as error:
        raise refused(f"is not UTF-8, at byte {error.start}") from None
    return results.ReadResult(
        workspace_id=space.id,
        path=file.path,
        byte_size=file.size,
        mime_type=file.mime_type,
        # Incrementally, which leaves out a character that the cut has split.
        content_preview=codecs.getincrementaldecoder("utf-8-sig")().decode(data[:PREVIEW_BYTES]),
        truncated=file.size > PREVIEW_BYTES,
    )


def promote_artifact(
    backend: ExecutionBackend, visit: WorkspaceAccess, given: inputs.PromoteArtifact
) -> results.PromoteResult:
    with backend.database.write() as tx:
        space = visit.enter(tx)
        file = existing(tx, space, given.path)
        pin = manifest.promote(tx, space.id, file, given.kind, given.filename, given.mime_type)
    return results.PromoteResult(
        **dict(file._replace(mime_type=pin.mime_type).file()),
        artifact_id=pin.id,
        kind=given.kind,
        filename=pin.filename,
    )
