"""A notebook file in the making."""

import base64
import json
import re
from io import BytesIO
from typing import IO, Any

from workbench.interop.bundle.writing import write_bundle
from workbench.interop.excerpt import Excerpt
from workbench.values.redaction import Redactor

_CELL_ID = re.compile(r"[\w-]{1,64}", re.ASCII)
_LONGEST_QUOTE = 200


def quoted(text: str) -> str:
    """Recorded text as a Markdown code span, where it can be no markup, link or formula."""
    line = " ".join(text.replace("`", "'").split())
    shown = "".join(char if char.isprintable() else "\ufffd" for char in line[:_LONGEST_QUOTE])
    return f"`{shown or ' '}{'…' if len(line) > _LONGEST_QUOTE else ''}`"


class NotebookDocument:
    def __init__(self, redactor: Redactor) -> None:
        self.redactor = redactor
        self._cells: dict[str, dict[str, Any]] = {}

    def text(self, markdown: str) -> None:
        self._add(None, cell_type="markdown", metadata={}, source=markdown)

    def code(self, source: str, cell_id: str | None = None, **metadata: object) -> None:
        unrun: dict[str, object] = {"execution_count": None, "outputs": []}
        self._add(cell_id, cell_type="code", metadata=metadata, source=source, **unrun)

    def bundle(self, excerpt: Excerpt, variable: str) -> None:
        """A collapsed cell that loads the run into the variable."""
        packed = BytesIO()
        write_bundle(excerpt, packed)
        text = base64.encodebytes(packed.getvalue()).decode()
        self.code(
            f"# Loads `{variable}` from the .wbrun bundle in this cell.\n"
            f'_bundle = """\n{text}"""\n'
            f"%workbench load --base64 _bundle --as {variable}",
            jupyter={"source_hidden": True},
        )

    def _add(self, cell_id: str | None, *, source: str, **fields: object) -> None:
        if not (cell_id and _CELL_ID.fullmatch(cell_id)):
            cell_id = f"exported-{len(self._cells)}"
        while cell_id in self._cells:
            cell_id = f"{cell_id[-50:]}-{len(self._cells)}"
        self._cells[cell_id] = {"id": cell_id, **fields, "source": source.splitlines(keepends=True)}

    def write(self, stream: IO[bytes]) -> None:
        kernel = {"display_name": "Python 3", "language": "python", "name": "python3"}
        notebook = {
            "cells": list(self._cells.values()),
            "metadata": {"kernelspec": kernel, "language_info": {"name": "python"}},
            "nbformat": 4,
            "nbformat_minor": 5,
        }
        stream.write(json.dumps(notebook, ensure_ascii=False, indent=1).encode() + b"\n")
