"""The cockpit as a notebook widget."""

import functools
import threading
import weakref
from typing import Any

import traitlets
from IPython.display import display

from workbench.analysis.moments import MomentNotFoundError, checked_seq
from workbench.journal.cells import Cell, current_cell
from workbench.journal.reader import Reader
from workbench.views.feed import Feed
from workbench.views.outline import Outline, checked_view, outline
from workbench.widgets import html_form, text_form
from workbench.widgets.bundled import BundledWidget
from workbench.widgets.comm_bypass import let_past_cells
from workbench.widgets.frozen import Frozen
from workbench.widgets.pacing import Paced
from workbench.widgets.saved_copy import OwnRun
from workbench.widgets.stream import Stream

_SAVED_COPY_SECONDS = 2.0


class Cockpit(BundledWidget):
    """A live view of one run or, without `run_id`, of whichever is the latest.

    `view` names one of its views, such as "spans" or "ui", to show that alone. The events view
    shows the newest `buffer_size` events at first.
    """

    selection = traitlets.Unicode(None, allow_none=True).tag(sync=True)
    """The id of the selected span. Set it to select one."""
    moment = traitlets.Any(None).tag(sync=True)
    """The `seq` that the run is shown at, as for `run.at`, or None for the present."""
    view = traitlets.Any(read_only=True).tag(sync=True)
    buffer_size = traitlets.Int(read_only=True).tag(sync=True)
    _keyframe = traitlets.Any().tag(sync=True)
    _catch_up = traitlets.Any().tag(sync=True)

    def __init__(
        self,
        reader: Reader,
        run_id: str | None = None,
        *,
        view: str | None = None,
        buffer_size: int = 200,
        owner: object = None,
    ) -> None:
        if buffer_size < 0:
            raise ValueError(f"buffer_size cannot be negative, but is {buffer_size}")
        self.set_trait("view", checked_view(view))
        self.set_trait("buffer_size", buffer_size)
        feed = Feed(reader, run_id and reader.find(run_id).id, gradual=True)
        self._displayed = False
        self._displayed_in: Cell | None = None
        self._owner = owner
        """The workbench, which is not to be released while this shows it."""
        self._weak_owner = weakref.ref(owner) if owner else lambda: None
        self._cells: set[str] = set()
        """The ids of the cells whose output holds it."""
        self._stream = Stream(feed, self)
        self._stream.step()
        super().__init__(_view_count=0)
        self._own_run = OwnRun(feed, self.view)
        # Through a proxy, or the stream's thread would keep the widget.
        weak = weakref.proxy(self)
        self._stream.jobs.append(Paced(lambda: weak.saved.update(), _SAVED_COPY_SECONDS))
        let_past_cells(self)
        self.observe(self._on_view_count, "_view_count")
        self._hold(False)
        _follow_cells(self._shell)
        _cockpits.add(self)
        self._stream.park(False)

    @property
    def run_id(self) -> str | None:
        """The id of the run that is shown."""
        run = self._stream.feed.head.run
        return run.id if run else None

    def freeze(self) -> Frozen:
        """The cockpit as it is now, as HTML that needs no kernel and holds no script."""
        self._refresh()
        if not (self._displayed or self._view_count):
            self._stream.park(True)
        return Frozen(self._html(), self._text())

    def close(self) -> None:
        if hasattr(self, "_stream"):  # A constructor that raised is followed by this too.
            self._stream.stop()
        super().close()

    def __repr__(self) -> str:
        # Displaying the widget calls this too, and must not wait for a large run.
        if not self._stream.feed.head.loading:
            self._refresh()
        return self._text()

    def _repr_mimebundle_(self, **_: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        self._displayed, self._displayed_in = True, current_cell.get()
        running = self._shell.displayhook.exec_result if self._shell else None
        if running and running.info.cell_id:
            self._cells.add(running.info.cell_id)
        self._activate()
        return super()._repr_mimebundle_()

    def _show_saved_copy(self) -> None:
        with self._stream.lock:
            super()._show_saved_copy()

    def _answer(self, request: object) -> None:
        self._stream.answer(request)

    @traitlets.validate("moment")
    def _check_moment(self, proposal: Any) -> int | None:
        if proposal.value is None:
            return None
        self._refresh()
        info = self._stream.feed.reader.info(self.run_id) if self.run_id else None
        # A browser may still be on the run before this one.
        if "moment" in self._property_lock and not (info and proposal.value <= info.last_seq):
            return None
        if info is None:
            raise MomentNotFoundError("The cockpit shows no run.")
        return checked_seq(info, proposal.value)

    def _on_view_count(self, change: Any) -> None:
        if change.new:
            self._activate()
        elif self._cells:
            # The notebook may only have been closed, and be opened again.
            self._stream.park(True)
        else:
            self._retire()

    def _activate(self) -> None:
        self._owner = self._weak_owner()
        self._hold(True)
        if self._stream.feed.run is None:
            self._stream.step()
        self._stream.park(False)

    def _retire(self) -> None:
        """Nothing shows it. `Out` may still hold it, so it lets go of all that is large."""
        self._stream.park(True)
        self._owner = None
        self._hold(False)
        with self._stream.lock:
            self._stream.feed.unload()
            self.set_trait("_keyframe", None)
            self.set_trait("_catch_up", None)

    def retire_if_disconnected(self) -> None:
        """When its cell is run again, marimo closes the comm but keeps the widget."""
        if getattr(self.comm, "_closed", False) and not self._stream.parked:
            self._retire()

    def is_shown_in(self, cell: Cell | None, reader: Reader) -> bool:
        feed = self._stream.feed
        return self._displayed_in is cell and feed.reader is reader and feed.pinned is None

    def before_cell(self, replaced: set[str]) -> None:
        if self._cells & replaced:
            self._cells -= replaced
            if not (self._cells or self._view_count):
                self._retire()

    def after_cell(self) -> None:
        # A notebook may be saved, or its kernel stopped, as soon as its last cell ends.
        if not self._stream.parked and self.comm is not None:
            with self._stream.lock:
                self._stream.step(early=True)
                self._own_run.settle()

    def _refresh(self) -> None:
        feed = self._stream.feed
        with self._stream.lock:
            self._stream.step()
            info = feed.reader.info(self.run_id) if self.run_id else None
            while info and feed.head.last_seq < info.last_seq and not feed.head.page:
                if not self._stream.step():
                    break

    def _outline(self, limit: int) -> Outline:
        with self._stream.lock:
            return outline(self._stream.feed.run, limit, self.view)

    def _html(self) -> str:
        return html_form.as_html(self._outline(html_form.ROWS), self.view)

    def _saved_html(self) -> str:
        with self._stream.lock:
            return self._own_run.html() or self._html()

    def _text(self) -> str:
        return text_form.as_text(self._outline(text_form.ROWS), self.view)


_cockpits: weakref.WeakSet[Cockpit] = weakref.WeakSet()


_showing = threading.Lock()


def show_in_this_cell(reader: Reader) -> None:
    """Unless it shows the latest run already."""
    with _showing:
        cell = current_cell.get()
        if cell and not any(each.is_shown_in(cell, reader) for each in list(_cockpits)):
            display(Cockpit(reader))


@functools.cache
def _follow_cells(shell: Any) -> None:
    def before(info: Any) -> None:
        request = shell.kernel.get_parent() if hasattr(shell, "kernel") else {}
        replaced = {info.cell_id, *request.get("metadata", {}).get("deletedCells", ())}
        for cockpit in list(_cockpits):
            cockpit.before_cell(replaced)

    def after(_result: object) -> None:
        for cockpit in list(_cockpits):
            cockpit.after_cell()

    if shell is not None:
        shell.events.register("pre_run_cell", before)
        shell.events.register("post_run_cell", after)
