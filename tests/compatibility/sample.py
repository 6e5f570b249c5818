"""One of everything that Workbench stores, and all that can be read from it.

`python -m tests.compatibility.sample NAME` keeps both in `stored/NAME.zip`, as written and read by
the Workbench that is installed.
"""

import asyncio
import json
import os
import shutil
import sys
import tempfile
from dataclasses import asdict, is_dataclass
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path

import pandas as pd

from tests.support.processes import run_python
from workbench import LocalMemoryStore, MemoryEntry, Workbench, set_price

STORED = Path(__file__).with_name("stored")
USAGE = {"gen_ai.request.model": "own-model", "gen_ai.usage.input_tokens": 2000}

KILLED_WHILE_SPOOLING = """
import os, sqlite3, sys
from pathlib import Path
from tests.support.waiting import wait_until
from workbench import Workbench

wb = Workbench(store=sys.argv[1])
with wb.record("killed"), wb.span("open"):
    wb.flush()
    other = sqlite3.connect(Path(sys.argv[1], "journal.db"))
    other.execute("BEGIN EXCLUSIVE")
    wb.emit("spooled")
    files = Path(sys.argv[1], "spool").rglob
    wait_until(lambda: any(f.is_file() and f.stat().st_size for f in files("*")), "the spool")
    os._exit(0)
"""


def lookup(wb, body):
    return wb.effect("lookup")(lambda city: body(city))


def answer(city):
    return {"city": city, "at": datetime(2026, 1, 2, tzinfo=UTC), "price": Decimal("1.10")}


async def write(folder):
    set_price("own-model", input=2, output=8)
    with Workbench(store=folder / "store") as wb:
        await wb.memory.store(MemoryEntry(content="Before the run", metadata={"tags": ["a"]}))
        await wb.memory.scope("ana").store(MemoryEntry(content="Café au lait, C++ and 東京"))
        wb.workspace.write("notes.md", "# One\r\n", "markdown")
        for number in range(40):
            wb.workspace.write("count.txt", str(number))
        numbered = {f"llm.input_messages.{n}.message.content": f"{n} " * 500 for n in range(12)}
        with wb.record("sample") as run, wb.span("agent", kind="agent"):
            lookup(wb, answer)("Lima")
            with wb.span("chat", kind="llm", attributes=USAGE | numbered | {"long": "x" * 40_000}):
                wb.emit("thought", agent_name="a", key="sk-" + "a" * 40, nan=float("nan"))
                wb.score("right", 0.5, comment="half")
            gone = await wb.memory.store(MemoryEntry(content="To forget", memory_type="episodic"))
            await wb.memory.recall("before")
            await wb.memory.forget(gone)
            wb.workspace.write("notes.md", "# Two, with sk-" + "b" * 40)
            wb.workspace.revert_to_version("notes.md", 1)
            wb.workspace.write("data/raw.bin", bytes(range(256)))
            wb.workspace.write("table.csv", pd.DataFrame({"a": [1, 2]}))
            wb.note("A note")
        run.export(folder / "sample.wbrun")
        await wb.memory.export_file(folder / "memory.jsonl")
    run_python(KILLED_WHILE_SPOOLING, folder / "store")


def read_run(run):
    moments = [run.at(seq) for seq in range(run.last_seq + 1)]
    return {
        "status": run.status,
        "spans": run.spans(),
        "events": run.events(),
        "memories": [moment.memories() for moment in moments],
        "artifacts": [dict(moment.artifacts()) for moment in moments],
    }


async def read(folder):
    imported = LocalMemoryStore(":memory:")
    await imported.import_file(folder / "memory.jsonl")
    with Workbench(store=folder / "store") as wb, Workbench() as elsewhere:
        bundle, workspace = elsewhere.load(folder / "sample.wbrun"), wb.workspace
        found = {
            "runs": {name: read_run(wb.get_run(name)) for name in ("sample", "killed")},
            "bundle": read_run(bundle),
            "annotations": [wb.annotations(), elsewhere.annotations().drop(columns="run_id")],
            "memory": await wb.memory.list_recent(),
            "memory export": await imported.list_recent(),
            "found": [[m.entry.id for m in await wb.memory.search(q)] for q in ("cafe", "東京")],
            "workspace": {name: workspace.version_history(name) for name in workspace.list()},
        }
        for name, bench, run in ("store", wb, wb.get_run("sample")), ("bundle", elsewhere, bundle):
            with bench.replay(run, tools=["own-model"]):
                found[f"served from the {name}"] = repr(lookup(bench, None)("Lima"))
    await imported.close()
    return json.loads(json.dumps(found, default=plain))


def plain(value):
    if isinstance(value, pd.DataFrame):
        return json.loads(value.to_json(orient="records", date_format="iso", date_unit="us"))
    if hasattr(value, "model_dump"):
        return value.model_dump()
    return asdict(value) if is_dataclass(value) else str(value)


def keep(name):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "written")
        os.environ["WORKBENCH_PRICES"] = str(folder / "prices.jsonl")
        asyncio.run(write(folder))
        # Reading changes a store, so it is done on a copy.
        expected = asyncio.run(read(shutil.copytree(folder, Path(scratch, "read"))))
        (folder / "expected.json").write_text(json.dumps(expected))
        shutil.make_archive(str(STORED / name), "zip", folder)


if __name__ == "__main__":
    sys.argv[0] = "agent.py"  # Runs record it, and this machine's paths don't belong in them.
    keep(sys.argv[1])
