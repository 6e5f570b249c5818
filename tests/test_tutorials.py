import nbformat
import pytest

from tests.support.kernel import Kernel
from tests.support.needs import program
from tests.support.refresh_tutorials import TUTORIALS, WIDGET
from tests.support.validation import validate
from workbench.cli.demo import copy_tutorials

each_tutorial = pytest.mark.parametrize("tutorial", TUTORIALS, ids=lambda path: path.stem)

# Refuses each look-up or connection before it is made, and notes it.
NO_NETWORK = """
import os, sys
os.environ.pop("CI", None), os.environ.pop("PYDANTIC_AI_NO_VERSION_CHECK")
attempts = []
def refuse(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.sendto"):
        attempts.append(arguments)
        raise OSError("The tutorial must work offline")
sys.addaudithook(refuse)
"""


def code_cells(path):
    return [cell for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]


@each_tutorial
def test_it_gives_its_saved_outputs(tutorial, tmp_path):
    if "wb.execution(" in tutorial.read_text(encoding="utf-8"):
        program("bwrap")
    copy_tutorials(tmp_path)
    # Only these two plugins, by their entry points: the others take seconds to import.
    plugins = ["--disable-plugin-autoload", "-p", "nbval", "-p", "workbench-nbval"]
    # The first ones are those that people run again, on what the last run has left.
    passes = 2 if tutorial in TUTORIALS[:3] else 1
    names, cells = [tutorial.name] * passes, passes * len(code_cells(tutorial))
    validate(tmp_path, *plugins, "--keep-duplicates", *names, cells=cells)


@each_tutorial
def test_it_is_saved_with_outputs_but_no_dead_widget(tutorial):
    # nbval compares nothing in a cell that was saved without having run.
    assert all(cell.execution_count for cell in code_cells(tutorial))
    assert WIDGET not in tutorial.read_text(encoding="utf-8")


def test_the_agent_does_all_that_the_tutorial_promises_offline(tmp_path):
    sources = [cell.source for cell in code_cells(copy_tutorials(tmp_path))]
    with Kernel(tmp_path) as kernel:
        kernel.run_all(NO_NETWORK, *sources)
        assert kernel.evaluate("attempts") == []
        spans = kernel.evaluate("wb.run.spans()[['kind', 'status']].values.tolist()")
        summary = kernel.evaluate("[(s := wb.run.summary()).input_tokens, s.output_tokens]")
        usage = kernel.evaluate("[result.usage.input_tokens, result.usage.output_tokens]")
        draft, report = kernel.evaluate(
            "[v.content for v in wb.workspace.version_history('report.md')]"
        )
        recalls = kernel.evaluate(
            "[len(r.hits) for r in wb.journal.read(wb.run.id) if hasattr(r, 'hits')]"
        )

    assert [span for span in spans if span[1] != "ok"] == [["tool", "error"]]
    assert {kind for kind, _ in spans} == {"agent", "llm", "tool"}
    assert summary == usage
    assert recalls == [2, 2]
    assert "| Oman | 37.6 → 75.6 | +38.1 years | 12.2-fold |" in report
    assert "|" not in draft
