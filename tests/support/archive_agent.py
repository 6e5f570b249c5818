"""An agent whose action needs approval, and whose input has most kinds of field."""

from datetime import date
from typing import Any, Literal

from pydantic import BaseModel, Field

from workbench.harness import agent


class Author(BaseModel):
    name: str
    corresponding: bool = False


class Deposit(BaseModel):
    title: str = Field(description="As it is to be cited.")
    licence: Literal["CC0-1.0", "CC-BY-4.0"]
    copies: int = Field(1, ge=1)
    embargo_until: date | None = None
    keywords: list[str] = []
    authors: list[Author] = []
    extra: dict[str, Any] | None = None


class Receipt(BaseModel):
    receipt_text: str


@agent("archive.depositor", version="2.1.0", grounding="input_only", action_class="deposit")
def depositor(deposit: Deposit) -> Receipt:
    """Deposits a dataset in the archive."""
    return Receipt(receipt_text=f"Deposited {deposit.title}.")
