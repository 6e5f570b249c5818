"""Twenty returns, and a clerk for them on a scripted stand-in for a language model.

It sends nothing anywhere, and nothing is paid. It takes the name of a small hosted model, and makes
up token counts, so that its calls have a list price. Unless its instructions say which price to
refund, it takes the whole order's for some tickets, and always for the same ones.
"""

import re

from pydantic_ai import Agent
from pydantic_ai.messages import ModelMessage, ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import AgentInfo, FunctionModel
from pydantic_ai.usage import RequestUsage
from refund_clerk import refund

ITEMS = {"kettle": 40, "toaster": 35, "blender": 80, "grinder": 55}
POLICY = "Handle returns by the policy."
FIXED = f"{POLICY} Refund only the price of the returned item."


def ticket(order: int) -> dict:
    item, price = list(ITEMS.items())[order % len(ITEMS)]
    said = f"I am returning the {item} from order {order}."
    return {"id": f"order-{order}", "input": said, "expected": f"${price}."}


TICKETS = [
    *map(ticket, range(1001, 1020)),
    {"id": "order-1020", "input": "I am returning all of order 1020.", "expected": "$210."},
]


def look_up_order(number: int) -> dict:
    """The prices in an order."""
    return {**ITEMS, "total": sum(ITEMS.values())}


async def decide(messages: list[ModelMessage], info: AgentInfo) -> ModelResponse:
    parts = [part for message in messages for part in message.parts]
    said = next(part.content for part in parts if part.part_kind == "user-prompt")
    known = {part.tool_name: part.content for part in parts if part.part_kind == "tool-return"}
    order = int(re.search(r"\d+", said)[0])
    if "look_up_order" not in known:
        part = ToolCallPart("look_up_order", {"number": order})
    elif "refund" not in known:
        named = next((item for item in ITEMS if item in said), None)
        if "item" in info.instructions:
            line = named or "kettle"  # It takes the instruction too literally.
        else:
            line = named if named and order % 5 < 2 else "total"
        part = ToolCallPart("refund", {"order": order, "amount": known["look_up_order"][line]})
    else:
        part = TextPart(f"Thank you. {known['refund']}")
    sent = 1500 + 40 * len(info.instructions.split()) + 200 * len(known)
    return ModelResponse([part], usage=RequestUsage(input_tokens=sent, output_tokens=60))


def make_clerk(instructions: str) -> Agent:
    model = FunctionModel(decide, model_name="gpt-4o-mini")
    return Agent(model, name="clerk", instructions=instructions, tools=[look_up_order, refund])
