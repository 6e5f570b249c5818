"""What the widgets share: their code, their static forms, and the copy that a notebook saves."""

from typing import Any
from uuid import uuid4
from weakref import WeakMethod

import anywidget
import traitlets
from IPython.core.getipython import get_ipython
from IPython.display import publish_display_data
from ipywidgets.widgets import widget as registry

from workbench.widgets.bundle import asset, bundle_source, bundle_state
from workbench.widgets.saved_copy import SavedCopy

_OPEN_WIDGETS: dict[str, Any] = (
    registry._instances if hasattr(registry, "_instances") else registry.Widget.widgets  # noqa: SLF001
)
"""ipywidgets 8 moved it."""


class BundledWidget(anywidget.AnyWidget):
    _esm = asset("loader.js")
    _bundle = traitlets.Any().tag(sync=True)
    _own_id = traitlets.Unicode().tag(sync=True)

    def __init__(self, **traits: Any) -> None:
        self._shell: Any = get_ipython()
        own_id = uuid4().hex
        self.saved = SavedCopy(own_id, self._saved_html)
        # marimo closes a widget with the cell that made it, and serves many pages from one process.
        bundle = bundle_state(shared=hasattr(self._shell, "kernel"))
        super().__init__(model_id=own_id, _own_id=own_id, _bundle=bundle, **traits)
        self.on_msg(self._on_request)

    def _hold(self, strongly: bool) -> None:
        """ipywidgets keeps each widget until it is closed, whether anything shows it or not."""
        if self.comm is None:
            return
        if strongly:
            _OPEN_WIDGETS[self.model_id] = self
        else:
            _OPEN_WIDGETS.pop(self.model_id, None)
        handler = WeakMethod(self._handle_msg)
        self.comm.on_msg(lambda message: (handle := handler()) and handle(message))

    def _html(self) -> str:
        raise NotImplementedError

    def _saved_html(self) -> str:
        return self._html()

    def _answer(self, request: object) -> None:
        raise NotImplementedError

    def _repr_mimebundle_(self, **_: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        data, metadata = super()._repr_mimebundle_() or ({}, {})
        return data | {"text/html": self._html()}, metadata

    def _ipython_display_(self) -> None:
        metadata: dict[str, Any]
        if self.comm is None:
            data, metadata = {"text/plain": repr(self), "text/html": self._html()}, {}
        else:
            data, metadata = self._repr_mimebundle_()
        keeps_copy = self.comm is not None and hasattr(self._shell, "kernel")
        publish_display_data(
            data | {"text/html": "<span></span>"} if keeps_copy else data, metadata
        )
        if keeps_copy:
            self._show_saved_copy()

    def _show_saved_copy(self) -> None:
        # As for `input()`: nbconvert, papermill and nbval say that nobody is at the keyboard.
        attended = getattr(self._shell.kernel, "_allow_stdin", False)
        self.saved.show(self._shell.display_pub, attended=attended)

    def _on_request(self, _widget: object, content: object, _buffers: object) -> None:
        if content == "bundle":
            self.send({"type": "bundle"}, [bundle_source().encode()])
        else:
            self._answer(content)
