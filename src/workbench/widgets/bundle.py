"""The cockpit's JavaScript, sent once per kernel rather than with each widget."""

from functools import cache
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
            cls._shared = cls(source=bundle_source())
        return cls._shared


@cache
def bundle_source() -> str:
    return asset("cockpit.js")


def bundle_state(*, shared: bool) -> dict[str, str]:
    """Where a widget's loader finds the code: in the shared widget, or else right here."""
    source = bundle_source()
    place = {"model": f"anywidget:{Bundle.shared().model_id}"} if shared else {"source": source}
    return place | {"hash": sha256(source.encode()).hexdigest()}
