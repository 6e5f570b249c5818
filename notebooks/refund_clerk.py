"""A shop's clerk, on a scripted stand-in for a language model, with tools that move no money.

Like a real model it does not always answer alike: unless its instructions say which price to
refund, one time in four it takes the whole order's.
"""

import random

import pydantic_ai
from pydantic_ai import Agent
from pydantic_ai.messages import ModelMessage, ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import AgentInfo, FunctionModel

# Pydantic AI's greeting also starts a check for updates, and the tutorial contacts nothing.
pydantic_ai.BANNER_ENABLED = False

luck = random.Random()


def look_up_order(number: int) -> dict:
    """The prices in an order."""
    return {"kettle": 40, "espresso machine": 460, "total": 500}


def read_policy() -> str:
    """The shop's rules for returns."""
    return "Returns are refunded, less a tenth if the box was opened."


def deduct_fee(price: float) -> float:
    """What is left of a price if the box was opened."""
    return price * 0.9


def check_customer(order: int) -> str:
    """Whether a customer may be refunded."""
    return "In good standing."


def refund(order: int, amount: float) -> str:
    """Pay the customer."""
    return f"Refunded ${amount:g}."


def decide(messages: list[ModelMessage], info: AgentInfo) -> ModelResponse:
    parts = [part for message in messages for part in message.parts]
    known = {part.tool_name: part.content for part in parts if part.part_kind == "tool-return"}
    if "look_up_order" not in known:
        part = ToolCallPart("look_up_order", {"number": 1042})
    elif "read_policy" not in known:
        part = ToolCallPart("read_policy", {})
    elif "deduct_fee" not in known:
        slips = "item" not in info.instructions and luck.random() < 0.25
        price = known["look_up_order"]["total" if slips else "kettle"]
        part = ToolCallPart("deduct_fee", {"price": price})
    elif "check_customer" not in known:
        part = ToolCallPart("check_customer", {"order": 1042})
    elif "refund" not in known:
        part = ToolCallPart("refund", {"order": 1042, "amount": known["deduct_fee"]})
    else:
        part = TextPart(f"Thank you for the kettle. {known['refund']}")
    return ModelResponse([part])


def make_clerk(instructions: str) -> Agent:
    tools = [look_up_order, read_policy, deduct_fee, check_customer, refund]
    model = FunctionModel(decide, model_name="scripted-clerk")
    return Agent(model, name="clerk", instructions=instructions, tools=tools)
