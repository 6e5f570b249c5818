"""Where each error began, how far it spread, and whether the agent recovered."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from workbench.analysis.findings.model import Finding, brief, quoted, times
from workbench.analysis.span import SpanState
from workbench.analysis.state import RunState
from workbench.journal.records import Failure

_CANCELLATIONS = ("CancelledError", "GeneratorExit")
_REFUSAL = re.compile(r'HTTP ([45]\d\d): (?:.*?"message":\s*")?([^"\\\n]{12,})?', re.I | re.S)
_CHARACTERS = 300


class _Cause(NamedTuple):
    span: SpanState
    reached: SpanState
    """The outermost span that failed because of it."""

    @property
    def outlasted(self) -> bool:
        """Its parent ended first, as a message's sender does, so never saw it fail."""
        around = self.reached.parent
        return bool(around and around.ended_at and around.ended_at < (self.reached.ended_at or 0))

    @property
    def recovered(self) -> bool | None:
        around = self.reached.parent
        if around is not None and (around.end_status is None or self.outlasted):
            return None
        return around is not None and around.end_status == "ok"


def find_errors(state: RunState) -> Iterator[Finding]:
    """One for all the spans of a name that failed alike. Those not recovered from come first."""
    if not state.totals.errors:
        return
    alike: dict[tuple[str, str], list[_Cause]] = defaultdict(list)
    for root in state.spans.roots.values():
        for cause in _causes(root):
            alike[cause.span.name, _described(cause.span)].append(cause)
    last_success: dict[tuple[str, str], int] = {}
    for span in state.spans:
        # Steps of one name, such as GET, may have nothing else in common.
        if span.end_status == "ok" and span.kind != "step":
            key = span.trace, span.name
            last_success[key] = max(span.started_at, last_success.get(key, 0))
    findings = [_finding(causes, last_success) for causes in alike.values()]
    yield from sorted(findings, key=lambda each: (False, None, True).index(each.recovered))


def _causes(root: SpanState) -> list[_Cause]:
    failed_above: dict[SpanState, SpanState | None] = {root: None}
    reached: dict[SpanState, SpanState] = {}
    explained: set[SpanState] = set()
    last_start: dict[SpanState, int] = {}
    for span in root.subtree():
        above = failed_above[span]
        if span.end_status == "error":
            reached[span] = span
            last_start[span] = max((child.started_at for child in span.children), default=0)
            if above and _spread(span, above, last_start[above]):
                reached[span] = reached[above]
                explained.add(above)
            above = span
        failed_above.update(dict.fromkeys(span.children, above))
    causes = [_Cause(span, top) for span, top in reached.items() if span not in explained]
    real = [cause for cause in causes if not _cancelled(cause.span)]
    # A task that fails has its sibling tasks cancelled, which is no second fault.
    covered = {cause.reached for cause in real}
    return real + [
        cause
        for cause in causes
        if _cancelled(cause.span) and covered.isdisjoint((cause.reached, cause.reached.parent))
    ]


def _spread(inner: SpanState, outer: SpanState, last_start: int) -> bool:
    """Whether `outer` failed because of `inner`, rather than catching it and failing later."""
    ours, theirs = inner.error, outer.error
    direct = inner.parent is outer
    if direct and last_start > max(inner.ended_at or 0, inner.started_at):
        return False
    if ours and theirs and ours.text:
        if ours.message == theirs.message != "" or is_told_in(ours, theirs.traceback):
            return True
        if theirs.traceback:
            return False
    return direct


def is_told_in(error: Failure | None, traceback: str) -> bool:
    """Whether the traceback tells of it, or of what an SDK raised for that refused request."""
    said = (error.message.strip() or error.type) if error else ""
    if said and said.partition("\n")[0][:_CHARACTERS] in traceback:
        return True
    if not (refusal := _REFUSAL.match(said)):
        return False
    # SDKs word it themselves, from the status or from the reason in the body.
    status, reason = refusal.groups()
    has_status = re.search(rf"^[ |]*[\w.]+: .*\b{status}\b", traceback, re.MULTILINE)
    return bool(has_status or (reason and reason in traceback))


def _cancelled(span: SpanState) -> bool:
    return span.error is not None and span.error.type.endswith(_CANCELLATIONS)


def _described(span: SpanState) -> str:
    error = span.error
    return brief(error.text, 160) if error else ""


def _finding(causes: list[_Cause], last_success: dict[tuple[str, str], int]) -> Finding:
    causes.sort(key=lambda cause: cause.span.started_at)
    worst = min(causes, key=lambda cause: (cause.reached.parent is not None, _rank(cause)))
    span, around = worst.span, worst.reached.parent
    title = f"{quoted(span.name)} failed" + (f" {times(len(causes))}" if len(causes) > 1 else "")
    spread = "" if worst.reached is span else f"It spread up to {quoted(worst.reached.name)}. "
    retried_at = max(last_success.get((s.trace, s.name), -1) for s in (span, worst.reached))
    if around is None:
        outcome = "Not recovered: it ended the trace."
    elif worst.outlasted:
        outcome = f"Nothing waited for it: {quoted(around.name)} had already ended."
    elif worst.recovered is None:
        outcome = f"{quoted(around.name)} has not ended."
    elif not worst.recovered:
        outcome = f"{quoted(around.name)} went on, but failed later."
    elif retried_at >= (causes[-1].span.ended_at or 0):
        outcome = "Recovered: a later call succeeded."
    else:
        outcome = f"Recovered: {quoted(around.name)} ended without an error."
    return Finding(
        kind="error",
        title=": ".join(filter(None, (title, _described(span)))),
        detail=spread + outcome,
        span_id=span.id,
        span_ids=tuple(cause.span.id for cause in causes),
        recovered=worst.recovered,
    )


def _rank(cause: _Cause) -> int:
    return (False, None, True).index(cause.recovered)
