"""What `run.diff(other)` gives: a comparison that can show itself."""

from __future__ import annotations

from typing import TYPE_CHECKING

from workbench.analysis.diff.model import AlignedRuns

if TYPE_CHECKING:
    import pandas as pd

    from workbench.widgets.compare_view import CompareView


class RunDiff(AlignedRuns):
    """How the run `b` differs from the run `a`.

    A notebook shows it with the answers side by side. Its text form leaves out times and costs, so
    it is the same on each run.

    A step is a pair of spans. It has a `name`, `index`, `depth`, `parent` (an index) and `status`:
    `same`, `changed`, `added` (only in `b`) or `removed`. Its `changes` are any of `order`,
    `input`, `output`, `status`, `attributes`, `model` and `name`. Its sides `a` and `b` have
    `span_id`, `name`, `kind`, `status`, `error`, `model`, `seq`, `input`, `output`, `attributes`
    and `duration_ms`; and `input_tokens`, `output_tokens` and `cost_usd`, which include their
    descendants', each counted once.

    Attributes:
        steps: The aligned trees, each step before its children. `added`, `removed` and `changed`
            are those of one status.
        first_divergence: The step at which the runs first did something different, or None. A child
            that differs wins over the parent that passes its result on. Another model or name alone
            doesn't count.
        a, b: Each run's `run_id`, `name`, `summary` and `answer`, which is the output of the last
            span to end with one. `answer_changed` says whether those differ.
        input_tokens, output_tokens, cost_usd, duration_ms: Each has `a`, `b` and `change`, which
            are None where unknown.
        memory: The entries that only one run `stored`, `recalled`, `weakened` or `forgot`, each
            with `action`, `status`, and the content in `a` and `b`.
        artifacts: Those that the runs left differently, each with `name`, `status`, `a` and `b`. A
            side has `content` and `deleted`, or is None if that run didn't touch it.
    """

    def to_frame(self) -> pd.DataFrame:
        """A row per aligned step. Columns that end in `_a` and `_b` are each run's side."""
        from workbench.analysis.diff.frame import steps_frame

        return steps_frame(self)

    def show(self) -> CompareView:
        """A widget with the aligned trees, and what differs side by side."""
        from workbench.widgets.compare_view import CompareView

        return CompareView(self)

    def __repr__(self) -> str:
        from workbench.widgets.diff_text import diff_text

        return diff_text(self)

    def _repr_html_(self) -> str:
        from workbench.widgets.diff_html import diff_html

        return diff_html(self)
