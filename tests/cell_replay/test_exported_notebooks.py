import base64
import json

import nbformat
import pytest

from tests.support.kernel import Kernel
from tests.support.model_server import ModelServer
from tests.support.validation import validate
from workbench import Workbench
from workbench.journal.cells import Cell, current_cell

KEY = "sk-proj-" + "a1B2c3D4" * 6
NAME = "x`\n{open('made', 'w')} $y <img src=x>\n!touch made"


def sources(path, kind="code"):
    notebook = nbformat.read(path, 4)
    nbformat.validate(notebook)
    return [cell.source for cell in notebook.cells if cell.cell_type == kind]


def run_as_cells(wb, *cells):
    """Each is a source to record, and what to do in its place."""
    for count, (source, action) in enumerate(cells, 1):
        cell = Cell(count, source)
        token = current_cell.set(cell)
        wb.journal.current.note_cell(cell)
        action()
        cell.end()
        current_cell.reset(token)


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    """A folder with just a notebook's export and a script's. The model server is gone."""
    here, there = tmp_path_factory.mktemp("here"), tmp_path_factory.mktemp("there")
    with ModelServer() as server, Kernel(here) as kernel:
        for source in (
            "from pydantic_ai import Agent",
            "%load_ext workbench\nwb.instrument()\nfrom workbench import MemoryEntry",
            "from pydantic_ai.models.openai import OpenAIChatModel\n"
            "from pydantic_ai.providers.openai import OpenAIProvider\n"
            f"provider = OpenAIProvider('{server.url}/v1', '{KEY}')",
            "agent = Agnet()",
            "agent = Agent(OpenAIChatModel('gpt-4o', provider=provider))",
            "@agent.tool_plain\nasync def look_up(topic: str):\n"
            "    return (await wb.memory.recall(topic))[0].content",
            "await wb.memory.store(MemoryEntry(content='owls hunt at night'))",
            "diary = (await agent.run('owls, and my diary')).output",
            "opening = await agent.run('owls')",
            "%workbench record owls --as run",
            "%%trace\nreply = await agent.run('owls?', message_history=opening.all_messages())\n"
            "wb.workspace.write('report.md', reply.output)",
            "await agent.run('owls again')\n1 / 0",
            "assert wb.workspace.read('report.md') == 'Answer 6 to owls hunt at night'",
            "%workbench stop",
            f"run.export({str(there / 'cells.ipynb')!r})",
        ):
            kernel.run(source, check="Agnet" not in source and "1 / 0" not in source)

    wb = Workbench()

    @wb.effect(NAME)
    def write(text):
        wb.workspace.write("report.md", text)
        return len(text)

    with wb.record(NAME) as run:
        for step, text in ((NAME, "draft"), ("revise", "final")):
            with wb.span(step):
                wb.emit("wrote", length=write(text))
    run.export(there / "steps.ipynb")
    return there


def test_they_pass_under_nbval_in_another_folder_and_store(exported, tmp_path):
    checks = {
        "cells.ipynb": "assert list(wb.effects(replayed_run)['mode'].unique()) == ['served']\n"
        "assert len(wb.effects(replayed_run)) == len(wb.effects(recorded_run)) == 8\n"
        "assert wb.workspace.list() == [] and await wb.memory.count() == 0",
        "steps.ipynb": "assert recorded_run.diff(replayed_run).same\n"
        "assert len(replayed_run.spans()) == 4 and len(replayed_run.events()) == 2\n"
        "assert replayed_run.at().artifacts() == {'report.md': 'final'}\n"
        "assert wb.workspace.list() == []",
    }
    for name, check in checks.items():
        notebook = nbformat.read(exported / name, 4)
        notebook.cells.append(nbformat.v4.new_code_cell(check))
        nbformat.write(notebook, tmp_path / name)
    validate(tmp_path, *checks, cells=sum(len(sources(tmp_path / name)) for name in checks))
    assert not (tmp_path / "made").exists()


def test_only_the_needed_set_up_leaves_the_store(exported, tmp_path):
    code = sources(exported / "cells.ipynb")
    assert "from pydantic_ai import Agent" in code
    assert not [source for source in code if "Agnet" in source or "my diary" in source]

    [packed] = [source for source in code if source.endswith("--as recorded_set_up")]
    bundle = tmp_path / "set-up.wbrun"
    bundle.write_bytes(base64.b64decode(packed.split('"""')[1]))
    run = Workbench().load(bundle)
    assert list(run.cells().source) == ["opening = await agent.run('owls')"]
    assert "diary" not in repr(list(run.reader.read(run.id)))


def test_a_redacted_source_is_pointed_out(exported):
    text = (exported / "cells.ipynb").read_text()
    cells = json.loads(text)["cells"]
    [index] = [i for i, cell in enumerate(cells) if "OpenAIProvider(" in "".join(cell["source"])]
    assert "A secret was removed" in cells[index - 1]["source"][0]
    assert KEY not in text


def test_names_stay_text(exported):
    assert not [source for source in sources(exported / "steps.ipynb") if "touch made" in source]
    title = sources(exported / "steps.ipynb", "markdown")[0].splitlines()[0]
    assert title == "# Replay of `x' {open('made', 'w')} $y <img src=x> !touch made`"


def test_a_name_that_no_cell_defines_is_pointed_out(tmp_path):
    wb = Workbench()
    run_as_cells(wb, ("import os\nagent.run(os.sep, len(wb.runs()))", lambda: wb.emit("ran")))
    notes = sources(wb.run.export(tmp_path / "x.ipynb"), "markdown")
    assert [note for note in notes if note.startswith("**Define `agent` here.**")]


def test_loading_viewing_and_exporting_never_execute_a_runs_code(tmp_path):
    mark = tmp_path / "executed"
    code = f"open({str(mark)!r}, 'w').close()"
    wb = Workbench()

    def act():
        wb.effect(code)(lambda text: text)(code)
        wb.workspace.write("setup.py", code)

    run_as_cells(wb, (code, act), (f"%time {{{code}}}\n!touch {mark}", act))
    wb.run.export(tmp_path / "run.wbrun")
    with Kernel(tmp_path) as kernel:
        kernel.run_all(
            "%load_ext workbench",
            "%workbench load run.wbrun --as run",
            "display(run, wb.runs(), run.cells(), run.spans(), run.at(cell=1), run.diff(run))",
            "run.show().freeze(), wb.effects(run), run.export('run.ipynb')",
            "%workbench replay run",
            "%workbench step 1 --play",
            "%workbench stop",
        )
        assert not mark.exists()
        kernel.run(sources(tmp_path / "run.ipynb")[3])
    assert mark.exists()
