"""What `Run.findings` gives: a list that displays well."""

from __future__ import annotations

from dataclasses import asdict
from html import escape
from typing import TYPE_CHECKING, Any

from workbench.analysis.findings.model import Finding

if TYPE_CHECKING:
    import pandas as pd

_MOST_SHOWN = 20
_NOTHING = "No findings."
_LABELS = {
    "error": "Error",
    "repeated_call": "Repeat",
    "growing_context": "Context",
    "spoiled_cache": "Cache",
    "critical_path": "Time",
}
_COLUMNS = {
    "kind": "string",
    "title": "string",
    "detail": "string",
    "span_id": "string",
    "span_ids": "object",
    "recovered": "boolean",
    "duration_ms": "float64",
}
_CELL = 'style="text-align:left;vertical-align:top;padding:4px 8px;overflow-wrap:anywhere"'


class Findings(list[Finding]):
    """The most pressing first. It displays without ids or times, so the same on each run."""

    def to_frame(self) -> pd.DataFrame:
        from workbench.analysis.frames import typed_frame

        return typed_frame([asdict(finding) for finding in self], _COLUMNS)

    def __repr__(self) -> str:
        lines = [
            f"{_LABELS[each.kind]:8} {each.title}\n{'':8} {each.detail}".rstrip()
            for each in self[:_MOST_SHOWN]
        ]
        return "\n".join([*lines, *self._rest()]) or _NOTHING

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(repr(self))

    def _repr_html_(self) -> str:
        rows = "".join(
            f"<tr><th {_CELL} nowrap>{_LABELS[each.kind]}</th><td {_CELL}>{_text(each.title)}"
            f'<div style="opacity:.75">{_text(each.detail)}</div></td></tr>'
            for each in self[:_MOST_SHOWN]
        )
        table = f'<table style="table-layout:auto;margin-left:0">{rows}</table>'
        return table + "".join(self._rest()) if self else _NOTHING

    def _rest(self) -> list[str]:
        return [f"… and {len(self) - _MOST_SHOWN:,} more"] if len(self) > _MOST_SHOWN else []


def _text(text: str) -> str:
    """MathJax would typeset what stands between dollar signs, unless an element parts them."""
    return escape(text).replace("$", "<span>$</span>").replace("\\", "<span>\\</span>")
