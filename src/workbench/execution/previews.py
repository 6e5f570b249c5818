"""Pictures for a model to look at.

A document is a command's work and can't be trusted, so it is rendered by another command: in the
sandbox, in a workspace of its own, which also keeps the pages for the next call.
"""

import asyncio
import io
import zipfile
from contextlib import suppress
from dataclasses import replace
from xml.parsers.expat import ExpatError

from workbench.execution import cleanup, manifest, sheets
from workbench.execution.backend import ExecutionBackend
from workbench.execution.commands import CommandSpec
from workbench.execution.errors import failed
from workbench.execution.files import existing
from workbench.execution.inputs import Exec, PreviewImages
from workbench.execution.manifest import FileEntry, Pin, Space, WorkspaceAccess
from workbench.execution.paths import mime_type
from workbench.execution.results import (
    CommandLimits,
    CommandOutcome,
    PreviewImage,
    PreviewResult,
    PreviewWarning,
)
from workbench.execution.waiting import follow
from workbench.values.pictures import picture_type

MAX_IMAGE_BYTES = 5 * 1024 * 1024
MAX_TOTAL_BYTES = 10 * 1024 * 1024
_PICTURES = ("image/png", "image/jpeg", "image/webp", "image/gif")
_DOCUMENTS = {mime_type(f"file.{kind}"): kind for kind in ("pdf", "docx", "pptx", "xlsx")}
_SELECTORS = {"pdf": {"pages"}, "docx": {"pages"}, "pptx": {"pages", "slides"}}
_KEEP_SECONDS = 24 * 3600
_LIMITS = CommandLimits(
    timeout_seconds=180,
    idle_timeout_seconds=180,
    max_stdout_bytes=4096,
    max_stderr_bytes=4096,
    max_workspace_bytes=1024**3,
    max_workspace_files=100,
)
_MISSING = {
    90: "Previews of documents need Poppler (`pdftoppm`) in the sandbox. "
    "Install it with `sudo apt install poppler-utils`.",
    91: "Previews of Office files need LibreOffice (`soffice`) in the sandbox. Install it with "
    "`sudo apt install libreoffice-writer-nogui libreoffice-calc-nogui libreoffice-impress-nogui`.",
}
# With hidden slides too, or the numbers would shift.
_WITH_HIDDEN = 'pdf:impress_pdf_Export:{"ExportHiddenSlides":{"type":"boolean","value":"true"}}'


def _script(kind: str, pages: list[int]) -> str:
    lines = ["set -e", "command -v pdftoppm >/dev/null || exit 90", "pdf=source.pdf"]
    if kind != "pdf":
        lines += [
            "command -v soffice >/dev/null || exit 91",
            'soffice "-env:UserInstallation=file://$TMPDIR/profile" --headless --convert-to '
            f"'{_WITH_HIDDEN if kind == 'pptx' else 'pdf'}' --outdir \"$TMPDIR\" source.{kind}",
            'pdf="$TMPDIR/source.pdf"',
        ]
    return "\n".join(
        [
            *lines,
            "count=$(pdfinfo \"$pdf\" | sed -n 's/^Pages: *//p' | tail -n 1)",
            '[ "$count" -gt 0 ]',
            'echo "$count" > count',
            f"for page in {' '.join(map(str, pages))}; do",
            '  [ "$page" -gt "$count" ] ||',
            '    pdftoppm -png -scale-to 1400 -singlefile -f $page -l $page "$pdf" $page',
            "done",
        ]
    )


class Preview:
    """One call of `preview_images`."""

    def __init__(
        self, backend: ExecutionBackend, visit: WorkspaceAccess, given: PreviewImages, sandbox: str
    ) -> None:
        self._backend = backend
        self._visit = visit
        self._given = given
        self._sandbox = sandbox
        self._images: list[PreviewImage] = []
        self._warnings: list[PreviewWarning] = []
        self._id = ""

    async def result(self) -> PreviewResult:
        space, sources = await asyncio.to_thread(self._sources)
        first = sources[0]
        self._id = first.id
        kind = _DOCUMENTS.get(first.mime_type) or _DOCUMENTS.get(mime_type(first.path or ""))
        if kind and self._given.artifact_id:
            return await self._render(space, first, kind)
        self._warn_of_selectors(set())
        if len(sources) > (most := self._given.max_images):
            self._warn("max_images", f"Only the first {most} of {len(sources)} files are shown")
        for source in sources[:most]:
            await asyncio.to_thread(self._add, space, source)
        if self._images:
            return self._ended("ready")
        return self._ended("unsupported", self._warnings[-1].code)

    def _ended(self, status: str, error: str | None = None) -> PreviewResult:
        fields = {"artifact_id": self._id, "status": status, "error_code": error}
        fields |= {"images": self._images, "warnings": self._warnings}  # type: ignore[dict-item]
        return PreviewResult.model_validate({**fields, "max_images": self._given.max_images})

    def _warn(self, code: str, message: str) -> None:
        self._warnings.append(PreviewWarning(code=code, message=message))

    def _warn_of_selectors(self, usable: set[str]) -> None:
        for name in ("pages", "slides", "sheets", "ranges"):
            if getattr(self._given, name) and name not in usable:
                self._warn("selector_ignored", f"This kind of file has no {name}")

    def _sources(self) -> tuple[Space, list[Pin]]:
        given = self._given
        with self._backend.database.write() as tx:
            space = self._visit.enter(tx)
            if given.artifact_id is None:
                wanted = dict.fromkeys(given.paths or [given.path or ""])
                return space, [_unpinned(existing(tx, space, path)) for path in wanted]
            pin = manifest.pinned(tx, space.id, given.artifact_id)
        if pin is None or pin.path is None:
            message = f"This conversation has no artifact {given.artifact_id}"
            raise failed(message, code="WORKSPACE_NOT_FOUND")
        return space, [pin]

    def _add(self, space: Space, source: Pin, page: int | None = None) -> None:
        name = f"Page {page}" if page else source.path
        if source.mime_type in _DOCUMENTS:
            self._warn("unsupported_type", f"Promote {name}, and preview it by its artifactId")
            return
        room = MAX_TOTAL_BYTES - sum(len(each.data) for each in self._images)
        if source.size > min(MAX_IMAGE_BYTES, room):
            self._warn("too_large", f"{name} is left out: 5 MiB an image, and 10 MiB a call")
            return
        data = self._backend.objects.get(space.area, source.stored)
        if (mime := picture_type(data)) not in _PICTURES:
            self._warn("unsupported_type", f"{name} is not a PNG, JPEG, WebP or GIF image")
            return
        ids = {
            "source_artifact_id": self._id if page else source.id,
            "image_artifact_id": source.id,
        }
        self._images.append(PreviewImage(**ids, mime_type=mime or "", page=page, data=data))

    async def _render(self, space: Space, source: Pin, kind: str) -> PreviewResult:
        given = self._given
        usable = _SELECTORS.get(kind, {"pages", "sheets", "ranges"})
        self._warn_of_selectors(usable)
        asked = list(dict.fromkeys(("slides" in usable and given.slides) or given.pages or []))
        pages = (asked or list(range(1, given.max_images + 1)))[: given.max_images]
        variant = manifest.id_of("preview", space.id, source.id, pages, given.sheets, given.ranges)
        visit = replace(self._visit, variant=variant, area=space.area, keep_seconds=_KEEP_SECONDS)
        command = await asyncio.to_thread(self._enqueue, visit, source, kind, pages)
        progress = await asyncio.to_thread(self._backend.commands.progress, command, 0)
        if not (progress and progress.outcome):
            with suppress(TimeoutError):
                async with asyncio.timeout(visit.limits.preview_wait_seconds):
                    progress = await follow(self._backend, visit, command, self._sandbox)
        if not (progress and progress.outcome):
            self._warn("rendering", "The pages are being rendered. Call again in a few seconds")
            return self._ended("pending")
        return await asyncio.to_thread(self._pages, visit, progress.outcome, asked, pages)

    def _enqueue(self, visit: WorkspaceAccess, source: Pin, kind: str, pages: list[int]) -> str:
        backend, given, stored = self._backend, self._given, source.stored
        with backend.database.write() as tx:
            space = visit.enter(tx)
            if earlier := backend.commands.of_workspace(tx, space.id):
                return earlier[-1].command_id
        if kind == "xlsx" and (given.sheets or given.ranges):
            whole = backend.objects.get(space.area, stored)
            try:
                narrowed = sheets.selected(whole, given.sheets or [], given.ranges or [])
            except (zipfile.BadZipFile, ExpatError, LookupError, ValueError):
                raise failed(f"{source.path} is not a workbook that can be read") from None
            stored = backend.objects.put(space.area, io.BytesIO(narrowed))
        script, command = Exec(command=_script(kind, pages)), manifest.new_id("cmd")
        request = CommandSpec(
            exec=script, limits=_LIMITS, conversation=visit.conversation, owner=visit.owner
        )
        with backend.database.write() as tx:
            space = visit.enter(tx)
            manifest.commit(tx, space, [FileEntry.of(f"source.{kind}", stored)])
            backend.commands.enqueue(tx, space, command, request, self._sandbox)
        return command

    def _pages(
        self, visit: WorkspaceAccess, outcome: CommandOutcome, asked: list[int], pages: list[int]
    ) -> PreviewResult:
        with self._backend.database.write() as tx:
            space = visit.enter(tx)
            files = manifest.entries(tx, space.id)
            if outcome.error or "count" not in files:
                # So that the next call tries again, say once the program is installed.
                cleanup.drop_workspace(self._backend, tx, space.id)
        if missing := _MISSING.get(outcome.exit_code or 0):
            self._warn("renderer_missing", missing)
            return self._ended("unsupported", "renderer_missing")
        if outcome.error or "count" not in files:
            stopped = outcome.error and outcome.error.code != "WORKSPACE_COMMAND_EXIT_NONZERO"
            why = outcome.error.message if outcome.error and stopped else "It may be damaged"
            self._warn("render_failed", f"The document could not be rendered. {why}")
            return self._ended("failed", "render_failed")
        count = int(self._backend.objects.get(space.area, files["count"].stored))
        for page in pages:
            if file := files.get(f"{page}.png"):
                self._add(space, _unpinned(file), page)
        if (total := len(asked) or count) > len(pages):
            self._warn("max_images", f"Only the first {len(pages)} of {total} pages are shown")
        if beyond := [str(page) for page in asked if page > count]:
            self._warn("page_out_of_range", f"Its last page is {count}, so no {', '.join(beyond)}")
        if self._images:
            return self._ended("ready")
        return self._ended("failed", self._warnings[-1].code)


def _unpinned(file: FileEntry) -> Pin:
    name = manifest.id_of("preview", file.path, file.checksum)
    return Pin(name, *file.stored, file.path, file.mime_type, file.path)
