"""The interface of a format that is read as a whole, and not document by document."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from pathlib import Path
from typing import ClassVar

from workbench.interop.formats.drafts import SpanDraft
from workbench.interop.formats.model import ImportedSpan, TraceDocument, located
from workbench.interop.formats.neighbours import Neighbours


class Reader(ABC):
    """Of a format whose documents make sense only together, such as the lines of a session.

    One is made for each file. Its methods raise `ValueError` if a document is malformed.
    """

    name: ClassVar[str]

    def __init__(self, neighbours: Neighbours) -> None:
        self.neighbours = neighbours
        self.roots: list[SpanDraft] = []

    @abstractmethod
    def recognises(self, document: TraceDocument) -> bool: ...

    @abstractmethod
    def add(self, document: TraceDocument) -> None: ...

    def finish(self) -> Iterable[ImportedSpan | SpanDraft]:
        return self.roots

    def add_file(self, file: Path) -> None:
        """One of its neighbours."""
        with located(file.name):
            for document in self.neighbours.documents(file):
                with located(document.place):
                    self.add(document)
