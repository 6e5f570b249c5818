"""The cockpit's JavaScript, sent once per kernel rather than with each widget."""

from hashlib import sha256
from importlib.resources import files
from typing import ClassVar, Self

import ipywidgets
import traitlets


def asset(name: str) -> str:
    return files("workbench.widgets").joinpath("static", name).read_text("utf-8")


class Bundle(ipywidgets.Widget):  # type: ignore[misc]
    """A widget with no view, whose state is the code."""

    source = traitlets.Unicode().tag(sync=True)
    _shared: ClassVar[Self | None] = None

    @classmethod
    def shared(cls) -> Self:
        if cls._shared is None or cls._shared.comm is None:
            cls._shared = cls(source=asset("cockpit.js"))
        return cls._shared

    def reference(self) -> dict[str, str]:
        digest = sha256(self.source.encode()).hexdigest()
        return {"model": f"anywidget:{self.model_id}", "hash": digest}
