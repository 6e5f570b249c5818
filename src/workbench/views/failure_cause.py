"""Where a run's failure began, and the words that failures of one cause have in common."""

import re
from collections.abc import Collection

from workbench.analysis.findings.errors import is_told_in
from workbench.analysis.span import SpanState
from workbench.analysis.state import RunState
from workbench.journal.records import Failure
from workbench.views.clipping import shorten

_CHARACTERS = 300
_VARIABLE = re.compile(
    r"""
    (?P<kept>
        \b(?:status|code|http|error)(?:_code)?\W{1,3}[45]\d\d\b  # HTTP statuses tell causes apart,
        | (?:^|(?<=[('"]))[45]\d\d(?=:?\ [a-z])(?!\ (?:ms|s|sec\w*|tokens|bytes)\b)
        | \bhttps?://[\w.-]+                                    # and so do hosts.
    )(?P<route>[:/?][^\s'")]*[^\s'").,:])?
    | [\w.+-]+@[\w-]+(?:\.[\w-]+)+
    | \b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b
    | \b(?=\w*\d)\w+(?:[.,:-]\d\w*)*
    | (?<==)(?:'[^']*'|"[^"]*")
    """,
    re.IGNORECASE | re.VERBOSE,
)


def error_line(failure: Failure) -> str:
    return _one_line(failure.text) or "Error"


def origin_of(state: RunState, failure: Failure) -> SpanState | None:
    """The innermost span whose error spread up to the run's failure."""
    origin: SpanState | None = None
    spans: Collection[SpanState] = state.spans.roots.values()
    while spans:
        if failure.traceback:
            # It holds all that led to it, but neither a caught error nor a cancelled sibling.
            spans = [span for span in spans if is_told_in(span.error, failure.traceback)]
        last = max(spans, key=lambda span: span.ended_at or 0, default=None)
        if last is None or last.end_status != "error":
            break
        origin, spans = last, last.children
    return origin


def cause_of(failure: Failure, origin: SpanState | None) -> str:
    """The first error, without the numbers, ids and addresses that differ from run to run."""
    error = (origin and origin.error) or failure
    if error.message.strip() or origin is None:
        return ": ".join(filter(None, (error.type, _masked(error.message)))) or "Error"
    return f"{error.type or 'Error'} in {_masked(origin.name)}"


def _masked(text: str) -> str:
    def mask(found: re.Match[str]) -> str:
        return found["kept"] + "/…" * bool(found["route"]) if found["kept"] else "…"

    # Cut after masking too, since ids of different lengths would move the cut.
    return shorten(_VARIABLE.sub(mask, _one_line(text)), _CHARACTERS // 2)


def _one_line(text: str) -> str:
    return shorten(" ".join(text[: 2 * _CHARACTERS].split()), _CHARACTERS)
