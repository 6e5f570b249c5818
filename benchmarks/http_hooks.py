"""A request that is no model's, in a recording with the hooks on, beside the same without them."""

import argparse
import asyncio
import contextlib
import socket
import statistics
import subprocess
import sys
import time

import aiohttp
import httpx
import httpx2
import requests
import urllib3

from workbench import Workbench
from workbench.integrations.base import integrations
from workbench.integrations.http import Aiohttp, Httpx, Httpx2, Urllib3

# It answers at once, so that the client's own time is nearly all that is measured.
SERVER = """
import socket, sys, threading
def answer(connection):
    while data := connection.recv(65536):
        if data.endswith(b"}"):
            connection.sendall(b"HTTP/1.1 200 OK\\r\\ncontent-length: 2\\r\\n\\r\\n{}")
listener = socket.socket(fileno=int(sys.argv[1]))
while True:
    threading.Thread(target=answer, args=listener.accept()[:1], daemon=True).start()
"""


@contextlib.contextmanager
def hooks_off():
    kinds = (Httpx, Httpx2, Aiohttp, Urllib3)
    for kind in kinds:
        integrations[kind.name].remove()
    yield
    for kind in kinds:
        kind.register()


async def compare(wb, name, post, rounds, count):
    async def timed():
        began = time.perf_counter()
        for _ in range(count):
            if asyncio.iscoroutine(sent := post()):
                await sent
        return (time.perf_counter() - began) / count * 1e6

    pairs = []
    with wb.record("traffic"):
        for _ in range(rounds):
            with hooks_off():
                await timed()  # Each change of the hooks leaves the caches cold.
                bare = await timed()
            await timed()
            pairs.append((bare, await timed()))
    ratio = statistics.median(hooked / bare for bare, hooked in pairs)
    print(f"{name:10} {statistics.median(bare for bare, _ in pairs):5.0f} µs   {ratio:.3f}x")


async def main(url, rounds, count):
    wb, body = Workbench(), {"order": 7}
    wb.instrument()
    first, second, session, pool = (
        httpx.Client(),
        httpx2.Client(),
        requests.Session(),
        urllib3.PoolManager(),
    )
    async with aiohttp.ClientSession() as awaited:

        async def by_aiohttp():
            async with awaited.post(url, json=body) as response:
                await response.read()

        ways = {
            "httpx": lambda: first.post(url, json=body),
            "httpx2": lambda: second.post(url, json=body),
            "requests": lambda: session.post(url, json=body),
            "urllib3": lambda: pool.request("POST", url, json=body),
            "aiohttp": by_aiohttp,
        }
        for name, post in ways.items():
            await compare(wb, name, post, rounds, count)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=61)
    parser.add_argument("--requests", type=int, default=50)
    options = parser.parse_args()
    with socket.create_server(("127.0.0.1", 0)) as listener:
        command = [sys.executable, "-c", SERVER, str(listener.fileno())]
        server = subprocess.Popen(command, pass_fds=[listener.fileno()])
        try:
            address = f"http://127.0.0.1:{listener.getsockname()[1]}/api/orders"
            asyncio.run(main(address, options.rounds, options.requests))
        finally:
            server.kill()
