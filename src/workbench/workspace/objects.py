"""Turns tables, figures and pictures into files, in the format that their name's suffix asks for.

No library is imported here: an object can only be of a class whose module is already loaded.
"""

import io
import json
import sys
from collections.abc import Callable
from datetime import datetime
from decimal import Decimal
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from workbench.values.pictures import picture_type
from workbench.workspace.artifacts import ArtifactType
from workbench.workspace.content import ArtifactContent
from workbench.workspace.errors import WorkspaceError


class Rendered(NamedTuple):
    content: ArtifactContent
    artifact_type: ArtifactType | None
    """None if the content does not tell."""


def rendered(name: str, value: object) -> Rendered:
    if isinstance(value, str):
        return Rendered(value, None)
    if isinstance(value, bytes | bytearray | memoryview):
        data = bytes(value)
        return Rendered(data, ArtifactType.IMAGE if picture_type(data) else None)
    kind = type(value).__name__
    for module, class_name, render in _RENDERERS:
        if isinstance(value, getattr(sys.modules.get(module), class_name, ())):
            try:
                return render(value, PurePosixPath(name).suffix[1:].lower())
            except Exception as error:
                cause = str(error).strip()
                raise WorkspaceError(f"Can't write this {kind} as {name!r}: {cause}") from error
    raise WorkspaceError(
        f"The content of {name!r} must be text, bytes, a DataFrame, a figure or a PIL image, "
        f"not {kind}"
    )


def _table(frame: Any, suffix: str) -> Rendered:
    if suffix == "parquet":
        return Rendered(frame.to_parquet(), None)
    # Any numbers but 0, 1, 2… may be years or ids.
    index = frame.index
    counts_rows = index.dtype.kind == "i" and index.equals(
        sys.modules["pandas"].RangeIndex(len(index))
    )
    labelled = any(name is not None for name in index.names) or not counts_rows
    if suffix == "json":
        return Rendered(_records(frame.reset_index() if labelled else frame), ArtifactType.JSON)
    _check_suffix(suffix, "csv", "tsv", "txt", "json", "parquet")
    separator = "\t" if suffix == "tsv" else ","
    text = frame.to_csv(index=labelled, sep=separator, lineterminator="\n")
    return Rendered(text, ArtifactType.CSV)


def _records(frame: Any) -> str:
    records = json.loads(frame.to_json(orient="records", date_format="iso", double_precision=15))
    for position, key in enumerate(records[0] if records else ()):
        column = frame.iloc[:, position]
        if column.dtype.kind not in "iub":
            for record, cell in zip(records, column.array, strict=True):
                record[key] = _unrounded(record[key], cell)
    return json.dumps(records, ensure_ascii=False, indent=1, separators=(",", ":"))


def _unrounded(written: Any, value: Any) -> Any:
    """pandas writes at most 15 decimal places, and times to the millisecond."""
    match written:
        case float() if isinstance(value, float | Decimal | sys.modules["numpy"].floating):
            return float(str(value))  # By way of text, so that a float32's 0.1 stays 0.1.
        case str() if isinstance(value, datetime):
            finer = value.microsecond % 1000 or getattr(value, "nanosecond", 0)
            return value.isoformat() if finer else written
        case list() if hasattr(value, "__len__") and len(value) == len(written):
            return list(map(_unrounded, written, value))
        case dict() if isinstance(value, dict) and len(value) == len(written):
            return dict(
                zip(written, map(_unrounded, written.values(), value.values()), strict=True)
            )
    return written


def _plotly(figure: Any, suffix: str) -> Rendered:
    if suffix in ("", "json"):
        return Rendered(figure.to_json(), ArtifactType.JSON)
    if suffix == "html":
        return Rendered(figure.to_html(div_id="figure"), ArtifactType.CODE)
    _check_suffix(suffix, "json", "html", "png", "jpg", "jpeg", "webp", "svg", "pdf")
    return _picture(figure.to_image(format=suffix), suffix)


def _matplotlib(figure: Any, suffix: str) -> Rendered:
    # Without dates and random ids, an equal figure is equal content.
    undated = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(suffix)
    file = io.BytesIO()
    with sys.modules["matplotlib"].rc_context({"svg.hashsalt": "artifact"}):
        figure.savefig(file, format=suffix or "png", bbox_inches="tight", metadata=undated)
    return _picture(file.getvalue(), suffix)


def _pillow(image: Any, suffix: str) -> Rendered:
    formats = sys.modules["PIL.Image"].registered_extensions()
    if suffix and f".{suffix}" not in formats:
        raise ValueError(f"Pillow has no format for .{suffix}")
    file = io.BytesIO()
    image.save(file, formats[f".{suffix or 'png'}"])
    return _picture(file.getvalue(), suffix)


def _picture(data: bytes, suffix: str) -> Rendered:
    return Rendered(data.decode() if suffix == "svg" else data, ArtifactType.IMAGE)


def _check_suffix(suffix: str, *known: str) -> None:
    if suffix and suffix not in known:
        raise ValueError(f"end the name in one of .{', .'.join(known)}")


_RENDERERS: tuple[tuple[str, str, Callable[[Any, str], Rendered]], ...] = (
    ("pandas", "DataFrame", _table),
    ("pandas", "Series", lambda series, suffix: _table(series.to_frame(), suffix)),
    ("plotly.basedatatypes", "BaseFigure", _plotly),
    ("matplotlib.figure", "Figure", _matplotlib),
    ("matplotlib.axes", "Axes", lambda axes, suffix: _matplotlib(axes.figure.figure, suffix)),
    ("PIL.Image", "Image", _pillow),
)
