"""A comparison of two runs as a notebook widget."""

import msgspec
import traitlets

from workbench.analysis.diff.model import AlignedRuns
from workbench.views.comparison import compared, step_diff
from workbench.views.protocol.replies import Answer, Refusal, Reply
from workbench.views.protocol.requests import Request, StepRequest
from workbench.widgets.bundled import BundledWidget
from workbench.widgets.diff_html import diff_html
from workbench.widgets.diff_text import diff_text


class CompareView(BundledWidget):
    """Two runs side by side, as they were when they were compared."""

    _compared = traitlets.Bytes().tag(sync=True)

    def __init__(self, comparison: AlignedRuns) -> None:
        self._comparison = comparison
        super().__init__(_compared=msgspec.json.encode(compared(comparison)))

    def __repr__(self) -> str:
        return diff_text(self._comparison)

    def _html(self) -> str:
        return diff_html(self._comparison)

    def _answer(self, request: object) -> None:
        asked, steps = msgspec.convert(request, Request), self._comparison.steps
        answer: Answer = Refusal("This is not part of the comparison.")
        if isinstance(asked.ask, StepRequest) and 0 <= asked.ask.index < len(steps):
            try:
                answer = step_diff(steps[asked.ask.index])
            except Exception as error:
                answer = Refusal(f"This cannot be read: {error}")
        self.send({"type": "reply"}, [msgspec.json.encode(Reply(asked.id, answer))])
