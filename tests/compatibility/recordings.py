"""Agents of each framework, whose recordings must replay in every later release.

`python -m tests.compatibility.recordings NAME` records them all with the Workbench on the path.
"""

import asyncio
import contextlib
import functools
import itertools
import json
import os
import shutil
import sys
import tempfile
from pathlib import Path
from unittest.mock import Mock

import agents
from langchain_core.documents import Document
from langchain_core.embeddings import DeterministicFakeEmbedding
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.vectorstores import InMemoryVectorStore

from tests.frameworks import test_built_in_tools as built_in
from tests.frameworks.programs import OWN_LOOPS, PROGRAMS, weather_tool
from tests.support.model_server import ModelServer
from workbench import HealingConfig, Workbench

RECORDED = Path(__file__).with_name("recorded")


async def plain(name, stream, wb, during):
    tool = weather_tool(during)
    return await PROGRAMS[name](wb.effect(tool) if name in OWN_LOOPS else tool, stream)


async def failing(name, wb, during):
    return await PROGRAMS[name](weather_tool(lambda: during() or 1 / 0), False)


async def stalling(name, wb, during):
    async def weather(city: str) -> str:
        """Tell the weather."""
        during()
        return await asyncio.Future()

    async with wb.with_healing(HealingConfig(stall_timeout_s=0.2, poll_interval_s=0.01)):
        return await PROGRAMS[name](weather, False)


async def langchain_parts(wb, during):
    model = GenericFakeChatModel(messages=(during() or f"Answer {n}" for n in itertools.count()))
    library = InMemoryVectorStore(DeterministicFakeEmbedding(size=4))
    library.add_documents([Document("Rain in Oslo", id="1")])
    return [
        model.invoke("a").text,
        "".join([chunk.text async for chunk in model.astream("b")]),
        library.as_retriever().invoke("rain")[0].page_content,
    ]


async def built_in_tool(name, wb, during):
    code = Mock(side_effect=lambda *_: during() or "c2Vlbg==")
    return await built_in.outputs_of(name, built_in.tool_of(name, code))


AGENTS = {
    **{name: functools.partial(plain, name, False) for name in PROGRAMS},
    **{f"{name}-streamed": functools.partial(plain, name, True) for name in PROGRAMS},
    **{f"{n}-failing": functools.partial(failing, n) for n in ("agents-responses", "anthropic")},
    **{
        f"{name}-stalling": functools.partial(stalling, name)
        for name in ("pydantic-openai", "agents-responses", "langgraph-openai")
    },
    **{f"agents-{name}": functools.partial(built_in_tool, name) for name in built_in.CALLS},
    "langchain-parts": langchain_parts,
}
"""Each takes a workbench, and a function that its tools call when they really run."""


async def record(folder):
    answers = {}
    with Workbench(store=folder / "store") as wb:
        wb.instrument()
        for name, agent in AGENTS.items():
            with wb.record(name, http=True):
                answers[name] = await agent(wb, lambda: None)
    (folder / "answers.json").write_text(json.dumps(answers, indent=1))


if __name__ == "__main__":
    archive = RECORDED / sys.argv[1]
    # So that no path of this machine is recorded.
    sys.argv[0], sys.tracebacklimit = "agent.py", 0
    agents.set_trace_processors([])
    agents.set_tracing_disabled(True)
    with ModelServer() as server, tempfile.TemporaryDirectory() as scratch:
        os.environ.update(server.environment)
        with contextlib.chdir(scratch):
            asyncio.run(record(Path(scratch)))
        shutil.make_archive(str(archive), "zip", scratch)
