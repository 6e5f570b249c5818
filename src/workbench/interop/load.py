"""Imports a trace file, a transcript, a dataframe of spans or a bundle as one run."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from io import IOBase
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from workbench.interop.bundle.archive import is_bundle
from workbench.interop.bundle.reading import load_bundle
from workbench.interop.formats.detect import read_bytes, read_documents
from workbench.interop.formats.model import ImportedSpan, TraceFileError
from workbench.interop.formats.source import read_file
from workbench.interop.formats.tables import frame_documents
from workbench.interop.formats.transcripts.inspect_archive import archive_documents, is_eval_file
from workbench.interop.formats.values import value_documents
from workbench.interop.progress import Progress, Stages
from workbench.interop.timeline import timeline
from workbench.journal.journal import Journal
from workbench.values.paths import expanded
from workbench.values.snapshot import valid_text

if TYPE_CHECKING:
    import pandas as pd

# Roughly the share of an import's time that has passed when each stage ends.
_OPENED, _READ, _ORDERED = 0.1, 0.5, 0.7
_LONGEST_PATH = 4096


def load(
    journal: Journal,
    source: str | os.PathLike[str] | pd.DataFrame | Iterable[Any],
    *,
    progress: Progress | None = None,
) -> str:
    """Returns the new run's id. A trace is named after its file. Stores all of it or nothing."""
    stages = Stages(progress)
    stages.reach(0)
    if isinstance(source, str) and len(source) > _LONGEST_PATH:
        raise TraceFileError("load() takes a file's path, not its text. Save the text to a file.")
    if isinstance(source, str | os.PathLike):
        run_id = _load_file(journal, expanded(source), stages)
    elif hasattr(source, "itertuples"):
        with _explained("the DataFrame"):
            spans = read_documents(
                frame_documents(cast("pd.DataFrame", source)), stages.between(_OPENED, _READ)
            )
            run_id = _store(journal, spans, stages, "dataframe", "")
    elif isinstance(source, list | tuple | dict | Iterator) and not isinstance(source, IOBase):
        # What an iterator raises is not about the content.
        value = source if isinstance(source, dict) else list(source)
        with _explained(f"the {type(value).__name__}"):
            spans = read_documents(value_documents(value), stages.between(_OPENED, _READ))
            run_id = _store(journal, spans, stages, "messages", "")
    else:
        raise TypeError(f"load() takes a path, a list or a DataFrame, not {type(source).__name__}")
    stages.reach(1)
    return run_id


def _load_file(journal: Journal, file: Path, stages: Stages) -> str:
    limit = journal.limits.import_bytes
    with _explained(str(file)):
        reached = stages.between(_OPENED, _READ)
        if not is_bundle(file):
            spans = read_bytes(read_file(file, limit), limit, reached, file)
        elif is_eval_file(file):
            size, documents = archive_documents(file, limit)
            spans = read_documents(documents, reached, size)
        else:
            return load_bundle(journal, file)
        return _store(journal, spans, stages, _run_name(file), valid_text(file.name))


def _run_name(file: Path) -> str:
    """`shop` for `shop.otlp.json.gz`."""
    unpacked = Path(file.stem) if file.suffix.lower() in (".gz", ".zst") else file
    return valid_text(unpacked.stem.removesuffix(".otlp") or file.name)


def _store(
    journal: Journal, spans: Iterable[ImportedSpan], stages: Stages, name: str, origin: str
) -> str:
    records = timeline(spans, journal.limits, stages.between(_READ, _ORDERED))
    if not records:
        raise ValueError("it holds no spans")
    return journal.ingest(name, records, origin=origin)


@contextmanager
def _explained(source: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise TraceFileError(f"Cannot import {source}: {error.strerror or error}.") from None
    except RecursionError:
        raise TraceFileError(f"Cannot import {source}: its JSON is nested too deeply.") from None
    except ValueError as error:
        raise TraceFileError(f"Cannot import {source}: {str(error).rstrip('.')}.") from None
