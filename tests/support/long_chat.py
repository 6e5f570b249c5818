"""A long conversation with an image in it, tools, a failure and a sub-agent."""

import base64
import io
import json
import random

from PIL import Image, ImageDraw

from workbench import ChatCall, ToolCall, Usage

EXACT = "edit __init__.py and compute 2*3*4\r\n\t<img src=x onerror='window.ran=1'>  "
NEEDLE = "the quokka sleeps at noon"
REMOTE = "http://127.0.0.1:9/tracker.png"
CITIES = ["Lisbon", "Osaka", "Quito", "Tromsø", "Nairobi", "Perth", "Oaxaca"]


class Model(ChatCall):
    def usage(self, result):
        return Usage(len(self.arguments["messages"]) * 60 + 300, 45)


def chart():
    """A PNG of about 1 MB."""
    noise = Image.frombytes("RGB", (900, 560), random.Random(0).randbytes(900 * 560 * 3))
    picture = noise.point(lambda value: 224 + value // 8)
    for at, height in enumerate((180, 300, 240, 440)):
        ImageDraw.Draw(picture).rectangle(
            (110 + at * 180, 520 - height, 230 + at * 180, 520), "teal"
        )
    picture.save(file := io.BytesIO(), "PNG")
    return "data:image/png;base64," + base64.b64encode(file.getvalue()).decode()


def ask(history, answer):
    Model("gpt-4o-mini", {"messages": history}).run(lambda: answer)
    history.append(answer)


def use(history, name, arguments, code):
    call = {
        "id": f"c{len(history)}",
        "function": {"name": name, "arguments": json.dumps(arguments)},
    }
    ask(history, {"role": "assistant", "tool_calls": [call]})
    try:
        result = ToolCall(name, arguments, id=call["id"]).run(code)
    except LookupError as error:
        result = f"Error: {error}"
    history.append({"role": "tool", "tool_call_id": call["id"], "content": result})


def research():
    history = [{"role": "user", "content": "Why did sales rise?"}]
    ask(history, {"role": "assistant", "content": "A **new shop** opened."})
    return "A new shop opened."


def converse(wb, turns=200):
    """Turn 25 has `EXACT` and the image, and the answer of turn 120 has `NEEDLE`."""
    history = [{"role": "system", "content": "You are a sales analyst. Cite your figures."}]
    with wb.span("analyst", kind="agent"):
        turn = 1
        while turn <= turns:
            city = CITIES[turn % len(CITIES)]
            asked = f"How did {city} do in week {turn}?"
            if turn == 25:
                pictures = [
                    {"type": "image_url", "image_url": {"url": u}} for u in (chart(), REMOTE)
                ]
                asked = [{"type": "text", "text": EXACT}, *pictures]
            history.append({"role": "user", "content": asked})
            if turn == 2:
                use(history, "sales", {"city": city}, lambda: '{"units": 412, "returns": 9}')
            elif turn == 4:
                use(history, "forecast", {"city": city}, lambda: {}["no model for Nairobi"])
            elif turn == 6:
                use(history, "research", {"topic": "sales"}, research)
            turn += {2: 1, 4: 1, 6: 2}.get(turn, 0)
            said = f"**{city}** sold {turn * 7} units.\n\n- Returns: {turn % 9}\n- ![a]({REMOTE})"
            ask(
                history,
                {"role": "assistant", "content": said + f"\n\nAlso, {NEEDLE}." * (turn == 120)},
            )
            turn += 1
    return history
