"""`run.export(path)`: the formats by suffix, and writing a file whole or not at all."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import IO

from workbench.errors import WorkbenchError
from workbench.interop.bundle.writing import write_bundle
from workbench.interop.excerpt import Excerpt
from workbench.interop.otlp_export import write_otlp_json
from workbench.interop.parquet_export import write_parquet
from workbench.replay.ipynb.writing import write_notebook
from workbench.util.syncing import atomic_write
from workbench.values.paths import expanded
from workbench.widgets.html_export import write_html

Writer = Callable[[Excerpt, IO[bytes]], None]

WRITERS: dict[str, Writer] = {
    ".wbrun": write_bundle,
    ".otlp.json": write_otlp_json,
    ".html": write_html,
    ".ipynb": write_notebook,
    ".parquet": write_parquet,
}


class ExportError(WorkbenchError):
    """A run could not be exported. A file that was at that path is as it was."""


def export(excerpt: Excerpt, path: str | os.PathLike[str]) -> Path:
    file = expanded(path)
    write = next((w for suffix, w in WRITERS.items() if file.name.lower().endswith(suffix)), None)
    if write is None:
        raise ExportError(
            f"Cannot export to {file}: the suffix picks the format, and must be "
            f"{' or '.join(WRITERS)}."
        )
    try:
        file.resolve().parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(file.resolve(), private=False, durable=True) as stream:
            write(excerpt, stream)
    except OSError as error:
        raise ExportError(f"Cannot export to {file}: {error.strerror or error}.") from None
    return file
