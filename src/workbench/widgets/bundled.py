"""What the widgets share: their code, their static forms, and the copy that a notebook saves."""

from typing import Any
from uuid import uuid4
from weakref import WeakMethod

import anywidget
import traitlets
from IPython.core.getipython import get_ipython
from IPython.display import publish_display_data
from ipywidgets.widgets import widget as registry

from workbench.widgets.bundle import Bundle, asset
from workbench.widgets.saved_copy import SavedCopy


class BundledWidget(anywidget.AnyWidget):
    _esm = asset("loader.js")
    _bundle = traitlets.Any().tag(sync=True)
    _own_id = traitlets.Unicode().tag(sync=True)

    def __init__(self, **traits: Any) -> None:
        self._shell: Any = get_ipython()
        self.saved = SavedCopy(self._saved_html)
        own_id, bundle = uuid4().hex, Bundle.shared().reference()
        super().__init__(model_id=own_id, _own_id=own_id, _bundle=bundle, **traits)
        self.on_msg(self._on_request)

    def _hold(self, strongly: bool) -> None:
        """ipywidgets keeps each widget until it is closed, whether anything shows it or not."""
        if self.comm is None:
            return
        if strongly:
            registry._instances[self.model_id] = self  # noqa: SLF001
        else:
            registry._instances.pop(self.model_id, None)  # noqa: SLF001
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
        self.saved.show(self._shell.display_pub)

    def _on_request(self, _widget: object, content: object, _buffers: object) -> None:
        if content == "bundle":
            self.send({"type": "bundle"}, [Bundle.shared().source.encode()])
        else:
            self._answer(content)
