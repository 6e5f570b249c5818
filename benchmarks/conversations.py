"""A long conversation, and one with an image: recorded, beside the same agent untraced."""

import argparse
import asyncio
import base64
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from pydoc_data.topics import topics

WORDS = " ".join(topics.values()).split()
MESSAGE_BYTES, IMAGE_BYTES = 1500, 1_000_000
MODEL = "gpt-4o-mini"


def prose(seed):
    """Words in random order, which compress less than real text does."""
    return " ".join(random.Random(seed).choices(WORDS, k=400))[:MESSAGE_BYTES]


class Model(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_POST(self):
        size = len(self.rfile.read(int(self.headers["content-length"])))
        message = {"role": "assistant", "content": prose(size)}
        answer = {"id": f"c{size}", "object": "chat.completion", "created": 1, "model": MODEL}
        answer["choices"] = [{"index": 0, "message": message, "finish_reason": "stop"}]
        answer["usage"] = {"prompt_tokens": size // 4, "completion_tokens": 375, "total_tokens": 0}
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(body := json.dumps(answer).encode())))
        self.end_headers()
        self.wfile.write(body)


def content(text, image):
    if not image:
        return text
    url = "data:image/png;base64," + base64.b64encode(image).decode()
    return [{"type": "text", "text": text}, {"type": "image_url", "image_url": {"url": url}}]


def on_openai():
    import openai

    client = openai.OpenAI()

    def turn(history, text, image):
        history = [*history, {"role": "user", "content": content(text, image)}]
        answer = client.chat.completions.create(model=MODEL, messages=history)
        return [*history, {"role": "assistant", "content": answer.choices[0].message.content}]

    return turn


def on_pydantic_ai():
    from pydantic_ai import Agent, BinaryContent

    agent, loop = Agent(f"openai-chat:{MODEL}"), asyncio.new_event_loop()

    def turn(history, text, image):
        asked = [text, BinaryContent(image, media_type="image/png")] if image else text
        return loop.run_until_complete(agent.run(asked, message_history=history)).all_messages()

    return turn


def on_langgraph():
    from langchain_openai import ChatOpenAI
    from langgraph.graph import START, MessagesState, StateGraph

    model, builder = ChatOpenAI(model=MODEL), StateGraph(MessagesState)
    builder.add_node("answer", lambda state: {"messages": [model.invoke(state["messages"])]})
    graph = builder.add_edge(START, "answer").compile()

    def turn(history, text, image):
        return graph.invoke({"messages": [*history, ("user", content(text, image))]})["messages"]

    return turn


AGENTS = {"openai": on_openai, "pydantic-ai": on_pydantic_ai, "langgraph": on_langgraph}


def converse(turn, turns, has_image):
    image = b"\x89PNG\r\n\x1a\n" + random.Random(0).randbytes(IMAGE_BYTES) if has_image else None
    history = []
    for number in range(turns):
        history = turn(history, prose(-number - 1), None if number else image)


def measure(agent, turns, has_image, is_recorded):
    """In a process of its own. The CPU is that of all its threads, until all is on disk."""
    turn = AGENTS[agent]()
    if not is_recorded:
        converse(turn, 2, False)
        began = time.process_time()
        converse(turn, turns, has_image)
        return {"cpu": time.process_time() - began}
    from workbench import Workbench

    with tempfile.TemporaryDirectory() as folder:
        wb = Workbench(store=Path(folder, "store"))
        wb.instrument()
        with wb.record("warm-up"):
            converse(turn, 2, False)
        wb.flush()
        before, began = wb.journal.store.footprint().total, time.process_time()
        with wb.record("conversation") as run:
            converse(turn, turns, has_image)
        wb.flush()
        cpu, stored = time.process_time() - began, wb.journal.store.footprint().total - before
        bundle = run.export(Path(folder, "run.wbrun")).stat().st_size
        wb.close()
    return {"cpu": cpu, "store": stored, "bundle": bundle}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=200, help="a tenth as many with the image")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--agents", nargs="+", choices=AGENTS, default=list(AGENTS))
    parser.add_argument("--child", type=json.loads, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.child:
        print(json.dumps(measure(*options.child)))
        return
    server = ThreadingHTTPServer(("127.0.0.1", 0), Model)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    environment = os.environ | {
        "OPENAI_BASE_URL": f"http://127.0.0.1:{server.server_port}/v1",
        "OPENAI_API_KEY": "for-the-loopback-server",
        "LANGSMITH_TRACING": "false",
        "PYDANTIC_AI_NO_VERSION_CHECK": "1",
    }

    def child(*arguments):
        command = [sys.executable, __file__, "--child", json.dumps(arguments)]
        return json.loads(subprocess.check_output(command, env=environment).splitlines()[-1])

    print(f"{'':32} untraced      CPU    store   bundle")
    for agent in options.agents:
        for turns, has_image in ((options.turns, False), (options.turns // 10, True)):
            pairs = [
                [child(agent, turns, has_image, is_recorded) for is_recorded in (False, True)]
                for _ in range(options.rounds)
            ]
            size, last = turns * 2 * MESSAGE_BYTES + has_image * IMAGE_BYTES, pairs[-1][1]
            bare = statistics.median(bare["cpu"] for bare, _ in pairs)
            ratio = statistics.median(traced["cpu"] / bare["cpu"] for bare, traced in pairs)
            name = f"{agent}, {turns} turns{', image' * has_image}"
            sizes = f"{last['store'] / size:7.2f}x {last['bundle'] / size:7.2f}x"
            print(f"{name:32} {bare:6.2f} s {ratio:7.2f}x {sizes}", flush=True)


if __name__ == "__main__":
    main()
