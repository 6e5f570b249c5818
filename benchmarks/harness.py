"""An invocation through the harness, beside a direct A2A call to the same agent's process."""

import argparse
import asyncio
import os
import secrets
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import httpx2
from a2a.client.transports.jsonrpc import JsonRpcTransport
from a2a.helpers import new_data_message
from a2a.types import AgentCard, Role, SendMessageRequest

from workbench import Workbench
from workbench.harness import Conductor, init_site
from workbench.harness.runtime.requests import new_request

AGENT = "example.hello"
INPUT = {"schema_class": "Salutation", "greeted_name": "Mira"}
SERVE = "from workbench.harness.demo.hello import hello; hello.serve()"


async def compare(site: Path, url: str, token: str, rounds: int) -> None:
    headers = {"Authorization": f"Bearer {token}", "A2A-Version": "1.0"}
    async with (
        Workbench(store=site / ".workbench") as wb,
        Conductor(site, workbench=wb, write_crate=False) as plain,
        Conductor(site, workbench=wb) as crated,
        httpx2.AsyncClient(headers=headers, trust_env=False) as http,
    ):
        transport = JsonRpcTransport(http, AgentCard(), f"{url}/a2a")

        async def direct() -> None:
            message = new_data_message(new_request(AGENT, INPUT), role=Role.ROLE_USER)
            reply = await transport.send_message(SendMessageRequest(message=message))
            assert reply.task.artifacts

        async def through(conductor: Conductor) -> None:
            assert (await conductor.invoke(AGENT, INPUT)).status == "succeeded"
            # So that the journal's commit counts here, and not against the next call.
            wb.flush()

        for conductor in (plain, crated):
            await conductor.add(url, token=token)
        ways = {
            "direct A2A call": direct,
            "harness": lambda: through(plain),
            "harness with crate": lambda: through(crated),
        }
        times: dict[str, list[float]] = {way: [] for way in ways}
        for _ in range(rounds + 3):
            for way, call in ways.items():
                began = time.perf_counter()
                await call()
                times[way].append((time.perf_counter() - began) * 1000)

    base = statistics.median(times["direct A2A call"][3:])
    for way, taken in times.items():
        median, p95 = statistics.median(taken[3:]), statistics.quantiles(taken[3:], n=20)[-1]
        print(
            f"{way:19} median {median:5.1f} ms   p95 {p95:5.1f} ms   "
            f"adds {median - base:4.1f} ms   {median / base:.2f}x"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=300)
    rounds, token = parser.parse_args().rounds, secrets.token_hex(24)
    environment = os.environ | {"DD_AGENT_TOKEN": token}
    command = [sys.executable, "-c", SERVE]
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as agent,
    ):
        try:
            site = init_site(folder)
            (site / "agents.yaml").write_text("agents: []")
            url = next(line.split()[-1] for line in agent.stderr if line.startswith(AGENT))
            asyncio.run(compare(site, url, token, rounds))
        finally:
            agent.kill()


if __name__ == "__main__":
    main()
