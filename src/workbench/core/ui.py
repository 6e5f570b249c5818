"""Connects a workbench's components to the notebook and to the views' commands."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, cast

from workbench.components.errors import NobodyToAskError, RefusedInputError
from workbench.components.surface import Live, Surface
from workbench.events.event import AgentEvent

if TYPE_CHECKING:
    from workbench.components.registry import ComponentRegistry
    from workbench.components.spec import UIComponentSpec
    from workbench.journal.journal import Journal
    from workbench.widgets.component import ComponentView


def registry(given: Any, with_built_in: bool) -> ComponentRegistry:
    from workbench.components.registry import ComponentRegistry, default_registry

    if given is not None:
        return cast("ComponentRegistry", given)
    return default_registry() if with_built_in else ComponentRegistry()


def show(surface: Surface, component: UIComponentSpec[Any]) -> ComponentView:
    """A component that the run already has is shown as it is now, with its deltas."""
    from workbench.widgets.component import ComponentView

    live = surface.find(component.component_id)
    if live is None or live.run != surface.journal.log_here().id:
        kind, spec = component.component_type, component.to_event_data()
        surface.bus.emit_nowait(AgentEvent(f"ui.{kind}.init", "ui", data=spec))
        live = surface.find(component.component_id)
    if live is None:
        raise RefusedInputError("The workbench has closed, so it can't show a component.")
    return ComponentView(surface, live)


def present(surface: Surface, live: Live) -> bool:
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if kernel := getattr(shell, "kernel", None):
        # As for `input()`: nbconvert, papermill and nbval say that nobody is at the keyboard.
        if not getattr(kernel, "_allow_stdin", True):
            raise NobodyToAskError(
                "Nobody can answer: this notebook is running without a front end. "
                "Run it in Jupyter, or replay a run that has the answer."
            )
        from IPython.display import display

        from workbench.widgets.component import ComponentView

        display(ComponentView(surface, live))
        return True
    if surface.journal.store.location is None:
        raise NobodyToAskError(
            "Nobody can answer: this is no notebook, and the workbench has no store for "
            "`workbench serve` to show."
        )
    return False


def present_pause(journal: Journal) -> bool:
    """A cell that pauses shows the cockpit, as no other cell can until it goes on."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if not hasattr(shell, "kernel"):
        return False
    from workbench.widgets.cockpit import show_in_this_cell

    show_in_this_cell(journal)
    return True


async def ask_person(ask: Callable[..., Any], question: str, timeout: float | None) -> str | None:
    """For a healing policy."""
    from workbench.components.catalog import TakeoverDialogComponent

    labels = {"confirm_label": "Tell the agent", "cancel_label": "Stop the agent"}
    dialog = {"kind": "input", "title": "The agent needs your help", "message": question, **labels}
    answer = await ask(TakeoverDialogComponent.model_validate({"data": dialog}), timeout)
    return None if answer is None else str(answer)
