"""One component as a notebook widget."""

import threading
import time

import msgspec
import traitlets

from workbench.components.projections import for_browser
from workbench.components.shown import Shown
from workbench.components.static import shown_html, shown_text
from workbench.components.surface import Live, Surface, Watcher
from workbench.components.view_commands import Interact
from workbench.errors import WorkbenchError
from workbench.journal.context import in_standing_scopes
from workbench.values.snapshot import snapshot
from workbench.views.files import renderer_script
from workbench.views.protocol.replies import Answer, Done, Refusal, Reply
from workbench.views.protocol.requests import CommandRequest, RendererRequest, Request
from workbench.widgets import html_form, wording
from workbench.widgets.bundled import BundledWidget
from workbench.widgets.comm_bypass import in_turn, let_past_cells

_PAUSE_SECONDS = 0.1
_BYTES_PER_SECOND = 500_000
"""Well under the rate at which a Jupyter server stops passing output on."""


class ComponentView(BundledWidget, Watcher):
    """It follows the component's deltas, and sends the user's input to the bus."""

    _component = traitlets.Bytes().tag(sync=True)

    def __init__(self, surface: Surface, live: Live) -> None:
        self._surface, self._live = surface, live
        self._due = False
        self._quiet_until = 0.0
        with surface.lock:
            self._shown = self._copy()
            super().__init__(_component=msgspec.json.encode(self._shown))
            live.watchers.add(self)
        let_past_cells(self)

    def __repr__(self) -> str:
        return wording.one_line(shown_text(self._shown))

    def changed(self) -> None:
        if self._live.shown.question != self._shown.question:
            # At once: the notebook may be saved as soon as the cell that asked has ended.
            self._refresh()
        elif not self._due:
            self._due = True
            timer = threading.Timer(self._quiet_until - time.monotonic(), self._refresh)
            timer.daemon = True
            timer.start()

    def _refresh(self) -> None:
        with self._surface.lock:
            self._due = False
            self._shown = self._copy()
            self._component = data = msgspec.json.encode(self._shown)
            size = len(data) + self.saved.update()
            self._quiet_until = time.monotonic() + max(_PAUSE_SECONDS, size / _BYTES_PER_SECOND)

    def _copy(self) -> Shown:
        """As the cockpit would get it: within the limits, and redacted."""
        journal, lost = self._surface.journal, list[str]()
        shown = self._live.shown
        fields = snapshot(vars(shown), journal.limits)
        fields = for_browser({k: journal.redactor.value(v) for k, v in fields.items()}, lost)
        if lost:
            return Shown({"component_type": shown.spec["component_type"], "problem": lost[0]})
        return Shown(**fields)

    def _html(self) -> str:
        return html_form.box(shown_html(self._shown))

    def _answer(self, request: object) -> None:
        in_turn(in_standing_scopes()(self._reply), msgspec.convert(request, Request))

    def _reply(self, request: Request) -> None:
        answer: Answer = Refusal("This is not part of the component.")
        try:
            match request.ask:
                case RendererRequest(name=name):
                    answer = renderer_script(name)
                case CommandRequest(command={"type": "ui.interact"} as command):
                    act = msgspec.convert(command, Interact)
                    self._surface.act(self._live, act.path, act.control, act.value)
                    answer = Done()
        except (WorkbenchError, OSError, msgspec.ValidationError) as error:
            answer = Refusal(self._surface.journal.redactor.text(str(error)))
        self.send({"type": "reply"}, [msgspec.json.encode(Reply(request.id, answer))])
