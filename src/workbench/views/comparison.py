"""A comparison of two runs as rows, and as pairs of texts for a front end to mark."""

from itertools import islice

from workbench.analysis.diff.model import AlignedRuns, AlignedStep, ArtifactOutcome, Side, StepPair
from workbench.views.clipping import shorten
from workbench.views.protocol.replies import Compared, ComparedRun, StepDiff, StepSide, TextPair
from workbench.views.readable import readable, shared_start

_NAME = 300
_ROOM = 12_000
_LEAD = 300
_MEMORIES = 500
_ARTIFACTS = 100
_PUSHED_STEPS = 100
_PUSHED_CHARACTERS = 500_000


def compared(comparison: AlignedRuns) -> Compared:
    steps, first = comparison.steps, comparison.first_divergence
    return Compared(
        a=_run(comparison.a),
        b=_run(comparison.b),
        names=[shorten(pair.name, _NAME) for pair in steps],
        kinds=[pair.step.kind for pair in steps],
        parents=[pair.parent for pair in steps],
        statuses=[pair.status for pair in steps],
        notes=[", ".join(pair.changes) for pair in steps],
        first_divergence=first.index if first else None,
        answer=_values(
            "Answer", comparison.a.answer, comparison.b.answer, comparison.answer_changed
        ),
        memory=[
            _texts(change.action, change.a, change.b) for change in comparison.memory[:_MEMORIES]
        ],
        memory_changes=len(comparison.memory),
        artifacts=[
            _texts(change.name, _content(change.a), _content(change.b))
            for change in comparison.artifacts[:_ARTIFACTS]
        ],
        artifact_changes=len(comparison.artifacts),
        details=_likely_details(comparison),
    )


def step_diff(pair: StepPair) -> StepDiff:
    a, b = (step and step.contents() for step in (pair.a, pair.b))
    error_a, error_b = (step and step.error for step in (pair.a, pair.b))
    changes = pair.changes
    texts = [
        _values("Error", error_a, error_b, "status" in changes),
        _values("Input", a and a.input, b and b.input, "input" in changes),
        _values("Output", a and a.output, b and b.output, "output" in changes),
        _values(
            "Attributes",
            (a and a.attributes) or None,
            (b and b.attributes) or None,
            "attributes" in changes,
        ),
    ]
    shown = [text for text in texts if (text.a, text.b) != (None, None)]
    return StepDiff(pair.index, _side(pair.a), _side(pair.b), shown)


def _likely_details(comparison: AlignedRuns) -> list[StepDiff]:
    """Sent unasked, since a busy kernel cannot answer a click."""
    first = comparison.first_divergence
    likely = sorted(comparison.steps, key=lambda pair: (pair is not first, pair.status == "same"))
    details, left = [], _PUSHED_CHARACTERS
    for pair in islice(likely, _PUSHED_STEPS):
        details.append(step_diff(pair))
        left -= sum(len(text.a or "") + len(text.b or "") for text in details[-1].texts)
        if left < 0:
            break
    return details


def _run(side: Side) -> ComparedRun:
    summary = side.summary
    return ComparedRun(
        side.run_id,
        side.name,
        summary.spans,
        summary.errors,
        summary.input_tokens,
        summary.output_tokens,
        summary.cost_usd,
        summary.unpriced_calls,
        summary.duration_ms,
    )


def _side(step: AlignedStep | None) -> StepSide | None:
    if step is None:
        return None
    return StepSide(
        step.span_id,
        shorten(step.name, _NAME),
        step.status,
        step.model,
        step.duration_ms,
        step.input_tokens,
        step.output_tokens,
        step.cost_usd,
    )


def _content(outcome: ArtifactOutcome | None) -> str | None:
    if outcome is None:
        return None
    if outcome.deleted:
        return "[deleted]"
    content = outcome.content
    if content is None:
        return "[purged]"
    return "[binary]" if isinstance(content, bytes) or "\0" in content else content


def _values(title: str, a: object, b: object, changed: bool) -> TextPair:
    left, right = (None if value is None else readable(value) for value in (a, b))
    return _texts(title, left, right, changed=changed)


def _texts(title: str, a: str | None, b: str | None, *, changed: bool = True) -> TextPair:
    """Long texts are cut to where they begin to differ."""
    longest = max(len(a or ""), len(b or ""))
    start = 0
    if a and b and changed and longest > _ROOM:
        start = max(shared_start(a, b) - _LEAD, 0)
    end = start + _ROOM
    left, right = (text and text[start:end] for text in (a, b))
    return TextPair(shorten(title, _NAME), left, right, changed, start, max(longest - end, 0))
