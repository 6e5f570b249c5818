"""A memory as a file: JSON Lines, with a header and then one entry to a line, oldest first."""

import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from workbench.db.errors import NewerFormatError
from workbench.db.sql import Row
from workbench.memory.errors import MemoryStoreError
from workbench.memory.models import MemoryEntry
from workbench.memory.rows import to_entry, to_row
from workbench.util.syncing import atomic_write
from workbench.values.limits import DEFAULT_LIMITS
from workbench.values.redaction import Redactor

FORMAT = "workbench-memory"
VERSION = 1

_FREE_TEXT = ("content", "structured_content", "metadata")


def write_file(path: Path, rows: Sequence[Row], redactors: Iterable[Redactor]) -> int:
    """The file appears whole or not at all. Returns how many entries lost a secret."""
    redacted, head = 0, {"format": FORMAT, "version": VERSION, "entries": len(rows)}
    try:
        with atomic_write(path, private=False) as file:
            file.write(f"{json.dumps(head)}\n".encode())
            for row in rows:
                exact = fields = to_entry(row).model_dump(exclude_none=True)
                for redactor in redactors:
                    fields = fields | {
                        n: redactor.value(fields[n]) for n in _FREE_TEXT if n in fields
                    }
                if (line := _line(fields)) != _line(exact):
                    redacted += 1
                    line = _line({name: v for name, v in fields.items() if name != "embedding"})
                file.write(f"{line}\n".encode(errors="backslashreplace"))
    except OSError as error:
        raise MemoryStoreError(f"Can't write {path}: {error.strerror or error}") from error
    return redacted


def _line(fields: dict[str, Any]) -> str:
    return json.dumps(fields, ensure_ascii=False, default=lambda moment: moment.isoformat())


def read_file(path: Path, scope: str | None) -> list[dict[str, Any]]:
    """Rows for all of its entries, or an error that names the line. `scope` is for them all."""
    try:
        if path.stat().st_size > DEFAULT_LIMITS.import_bytes:
            raise ValueError(f"it is larger than {DEFAULT_LIMITS.import_bytes:,} bytes")
        with path.open(encoding="utf-8-sig") as file:
            return _rows(_objects(file), scope)
    except UnicodeDecodeError:
        cause = "it is not UTF-8 text"
    except OSError as error:
        cause = str(error.strerror or error)
    except ValueError as error:
        cause = str(error)
    raise MemoryStoreError(f"Nothing was imported from {path}: {cause}.")


def _objects(lines: Iterable[str]) -> Iterator[tuple[int, dict[str, Any]]]:
    for number, line in enumerate(lines, 1):
        if line.strip():
            try:
                value = json.loads(line)
            except (json.JSONDecodeError, RecursionError):
                value = None
            if not isinstance(value, dict):
                raise ValueError(f"line {number} is not one whole JSON object")
            yield number, value


def _rows(objects: Iterator[tuple[int, dict[str, Any]]], scope: str | None) -> list[dict[str, Any]]:
    _, header = next(objects, (0, {}))
    _check_header(header)
    rows: dict[str, dict[str, Any]] = {}
    for number, fields in objects:
        try:
            row = to_row(MemoryEntry.model_validate(fields))
        except ValidationError as error:
            problem = error.errors()[0]
            where = ".".join(map(str, problem["loc"]))
            raise ValueError(f"line {number}, {where}: {problem['msg']}") from None
        except (MemoryStoreError, OverflowError) as error:
            raise ValueError(f"line {number}: {error}") from None
        if scope is not None and row["scope"] not in ("", scope):
            raise ValueError(f"line {number} is of the scope {row['scope']!r}, not {scope!r}")
        if row["id"] in rows:
            raise ValueError(f"line {number} repeats the id {row['id']!r}")
        rows[row["id"]] = row if scope is None else {**row, "scope": scope}
    if header.get("entries", len(rows)) != len(rows):
        raise ValueError(
            f"its header counts {header['entries']!r} entries, but it holds {len(rows)}. If it was "
            'edited and not cut short, take "entries" out of the header'
        )
    return list(rows.values())


def _check_header(header: dict[str, Any]) -> None:
    version = header.get("version")
    if header.get("format") != FORMAT or type(version) is not int or version < 1:
        expected = json.dumps({"format": FORMAT, "version": VERSION})
        raise ValueError(f"it is not an exported memory, whose first line is {expected}")
    if version > VERSION:
        raise NewerFormatError(
            f"The file has format {version}, but this version of Workbench reads formats up to "
            f"{VERSION}. Upgrade Workbench to import it; nothing was changed."
        )
