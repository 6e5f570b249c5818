"""The files that belong to the one being imported, such as those of its sub-agents."""

from collections.abc import Iterator
from pathlib import Path

from workbench.interop.formats.documents import split_documents
from workbench.interop.formats.model import TraceDocument
from workbench.interop.formats.source import TooLargeError, read_file, read_text, too_large


class Neighbours:
    """Only those in its folder or below. Each is found once, and all count against one limit."""

    def __init__(self, file: Path | None = None, limit: int = 0, size: int = 0) -> None:
        self.file = file
        self._limit, self._left = limit, limit - size
        self._found = {file.resolve()} if file else set()

    def find(self, pattern: str) -> list[Path]:
        if self.file is None or Path(pattern).is_absolute() or ".." in Path(pattern).parts:
            return []
        folder = self.file.parent.resolve()
        matches = {path.resolve() for path in folder.glob(pattern)} - self._found
        self._found |= matches
        return sorted(path for path in matches if path.is_relative_to(folder) and path.is_file())

    def documents(self, file: Path) -> Iterator[TraceDocument]:
        try:
            data = read_file(file, self._left)
        except TooLargeError:
            raise too_large(self._limit) from None
        except OSError as error:
            raise ValueError(error.strerror or error) from None
        self._left -= len(data)
        return split_documents(read_text(data)) if data.strip() else iter(())
