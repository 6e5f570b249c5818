"""What the commands about runs print in the same way."""

import json
import time
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import Any, TypeVar

import msgspec
from rich.progress import Progress

from workbench.cli.console import err, out
from workbench.views.run_list import ListedRun

T = TypeVar("T")

MARKS = {"ok": "✓", "finished": "✓", "error": "✗", "running": "●", "interrupted": "■"}
MARKS["failed"] = MARKS["error"]
COLOURS = {
    "ok": "green",
    "finished": "green",
    "error": "red",
    "failed": "red",
    "running": "cyan",
    "interrupted": "yellow",
}
SHORT_ID = 8

_EPOCH = datetime.fromtimestamp(0, UTC)
_SECONDS_BEFORE_BAR = 0.5


def money(usd: float | None, unpriced_calls: int = 0) -> str:
    if usd is None:
        return ""
    amount = f"{usd:,.2f}" if usd >= 0.1 else f"{Decimal(f'{usd:.2g}'):f}"
    return f"{'≥' * bool(unpriced_calls)}${amount}"


def size(count: int) -> str:
    unit, step = next(
        pair for pair in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3), ("B", 0)) if count >= pair[1]
    )
    return f"{count / step:,.1f} {unit}" if step else f"{count} B"


def local_time(ms: float, form: str = "%Y-%m-%d %H:%M") -> str:
    return (_EPOCH + timedelta(milliseconds=ms)).astimezone().strftime(form)


def iso_time(ms: float) -> str:
    return (_EPOCH + timedelta(milliseconds=ms)).isoformat(timespec="milliseconds")


def run_json(row: ListedRun) -> dict[str, Any]:
    first = {"id": row.id, "name": row.name, "origin": row.origin, "status": row.status}
    return first | msgspec.structs.asdict(row) | {"started_at": iso_time(row.started_at)}


def print_json(value: object, *, indent: int | None = 2) -> None:
    # As ASCII, since JSON lets through some characters that a terminal obeys.
    print(json.dumps(value, indent=indent).replace("\x7f", "\\u007f"), flush=True)


def print_lines(lines: Iterable[str]) -> None:
    """On a terminal, those without an indent are bold."""
    for line in lines:
        if out.is_terminal and line[:1].strip():
            out.print(line, style="bold")
        else:
            print(line)


def progress_bar() -> Progress:
    return Progress(console=err, transient=True, disable=not err.is_terminal, redirect_stdout=False)


def with_progress(items: Sequence[T], doing: str) -> Iterator[T]:
    """A bar appears on a terminal once the loop has taken a while."""
    late = time.monotonic() + _SECONDS_BEFORE_BAR
    for done, item in enumerate(items):
        if time.monotonic() > late:
            with progress_bar() as bar:
                yield from bar.track(items[done:], len(items), done, description=doing)
            return
        yield item
