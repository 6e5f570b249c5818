"""Puts a healing policy's question to a person."""

from __future__ import annotations

from typing import TYPE_CHECKING

from workbench.components.catalog import TakeoverDialogComponent

if TYPE_CHECKING:
    from workbench.core.workbench import Workbench


async def ask_person(wb: Workbench, question: str, timeout: float | None) -> str | None:
    dialog = {
        "kind": "input",
        "title": "The agent needs your help",
        "message": question,
        "confirm_label": "Tell the agent",
        "cancel_label": "Stop the agent",
    }
    answer = await wb.ask(TakeoverDialogComponent.model_validate({"data": dialog}), timeout)
    return None if answer is None else str(answer)
