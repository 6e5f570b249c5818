"""Imports a file that a page sends: its name and size, and then a piece after each report."""

import os
import re
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec

from workbench.errors import WorkbenchError
from workbench.interop.formats.source import too_large
from workbench.interop.staging import load_into
from workbench.journal.stores.open import open_store
from workbench.server.locating import Locator
from workbench.server.messages import ImportReport
from workbench.server.target import Target, inside
from workbench.values.limits import Limits
from workbench.values.redaction import Redactor

_NOT_IN_A_NAME = re.compile(r'[\x00-\x1f/\\:*?"<>|]')


class _Offer(msgspec.Struct):
    name: str
    size: int


class TraceUpload:
    pause = 0.1
    wake: Callable[[], None] | None = None

    def __init__(self, target: Target, redactor: Redactor, limits: Limits, *, allowed: bool):
        self._target = target
        self._redactor = redactor
        self._limits = limits
        self._allowed = allowed
        self._cleanup = ExitStack()
        self._file: Path | None = None
        self._size = self._received = 0
        self._share = 0.0
        self._loading: Future[str] | None = None
        self._over = False

    def answer(self, request: str | bytes) -> Iterator[bytes]:
        if self._over or self._loading:
            return
        try:
            file = self._add(request) if self._file else self._begin(request)
        except (WorkbenchError, OSError, ValueError) as error:
            yield self._failure(error)
            return
        if self._received < self._size:
            yield msgspec.json.encode(ImportReport("sending", self._received / self._size))
        else:
            worker = self._cleanup.enter_context(ThreadPoolExecutor(1, "workbench-import"))
            self._loading = worker.submit(self._load, file)

    def poll(self) -> Iterator[bytes]:
        if self._over or not self._loading:
            return
        if not self._loading.done():
            yield msgspec.json.encode(ImportReport("reading", self._share))
        elif error := self._loading.exception():
            yield self._failure(error)
        else:
            self._over = True
            yield msgspec.json.encode(ImportReport("done", 1, run=self._loading.result()))

    def close(self) -> None:
        self._cleanup.close()

    def _begin(self, request: str | bytes) -> Path:
        if not self._allowed:
            raise WorkbenchError("This Jupyter server lets you look, but not import.")
        offer = msgspec.json.decode(request, type=_Offer)
        name = _NOT_IN_A_NAME.sub("_", offer.name).encode()[-200:].decode(errors="ignore")
        if offer.size > self._limits.import_bytes:
            raise WorkbenchError(f"Cannot import {name}: {too_large(self._limits.import_bytes)}.")
        folder = self._cleanup.enter_context(TemporaryDirectory(prefix="workbench-import-"))
        self._file, self._size = Path(folder, name.strip(". ") or "trace"), offer.size
        self._file.touch()
        return self._file

    def _add(self, piece: str | bytes) -> Path:
        assert self._file
        self._received += len(piece)
        if isinstance(piece, str) or self._received > self._size:
            raise WorkbenchError(f"{self._file.name} changed while it was being sent.")
        with self._file.open("ab") as stream:
            stream.write(piece)
        return self._file

    def _load(self, file: Path) -> str:
        location = Locator(self._target).locate()
        store, announcement = location.store, location.announcement
        if isinstance(store, Path) and not (announcement and announcement.store):
            inside(self._target.root, store)
        with ExitStack() as opened:
            return load_into(
                lambda: opened.enter_context(closing(open_store(store))),
                file,
                self._note,
                self._redactor,
                self._limits,
            ).id

    def _note(self, done: int, total: int) -> None:
        self._share = done / total

    def _failure(self, error: BaseException) -> bytes:
        self._over = True
        message = str(error) or type(error).__name__
        if self._file:
            message = message.replace(f"{self._file.parent}{os.sep}", "")
        return msgspec.json.encode(ImportReport("failed", 0, problem=message))
