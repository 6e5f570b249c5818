import json

import nbformat
import pytest
from nbclient import NotebookClient
from nbconvert import HTMLExporter

from tests.support.environment import isolated_environment
from tests.support.waiting import wait_until
from workbench import WorkbenchError
from workbench.widgets.cockpit import Cockpit

AGENT = """
answers = iter(["<To> " + "Oslo", "To " + "Bern"])
look = wb.effect("look")(lambda question: next(answers))
agent = wb.trace(lambda question: look(question), kind="agent")
with wb.record("asked") as run:
    agent("Where" + " to?")
wb.show()
"""


def span_names(cockpit):
    """What a view that mounts now would show, from the widget's state alone."""
    state = cockpit.get_state()
    frames = [json.loads(state[key]["data"]) for key in ("_keyframe", "_catch_up") if state[key]]
    return {name for frame in frames for name in frame["spans"].get("name", ())}


def test_the_state_has_the_rows_at_once_and_keeps_up(wb):
    with wb.span("first"):
        cockpit = wb.show()
        assert span_names(cockpit) == {"first"}
        with wb.span("second"):
            wait_until(lambda: span_names(cockpit) == {"first", "second"}, "the state to catch up")


def test_a_small_change_to_a_large_run_does_not_resend_it(wb):
    for _ in range(2_000):
        with wb.span("old"):
            pass
    cockpit = wb.show()
    keyframe = cockpit._keyframe
    with wb.span("new"):
        wait_until(lambda: "new" in span_names(cockpit), "the state to catch up")
    assert cockpit._keyframe is keyframe
    assert len(cockpit._catch_up["data"]) < 2_000


def test_a_cockpit_whose_host_closed_its_comm_lets_go(wb):
    cockpit = wb.show()
    thread = cockpit._stream.thread
    cockpit.comm.close()
    wait_until(lambda: not thread.is_alive(), "the thread to end")
    assert cockpit._keyframe is None


@pytest.mark.parametrize("closed", ["widget", "workbench"])
def test_the_thread_ends_on_closing(wb, closed):
    cockpit = wb.show()
    thread = cockpit._stream.thread
    with wb.span("last"):
        pass
    (cockpit if closed == "widget" else wb).close()
    wait_until(lambda: not thread.is_alive(), "the thread to end")
    assert closed == "widget" or span_names(cockpit) == {"last"}


def test_the_thread_ends_when_nothing_was_recorded(wb):
    cockpit = wb.show()
    thread = cockpit._stream.thread
    wb.close()
    wait_until(lambda: not thread.is_alive(), "the thread to end")
    assert repr(cockpit).endswith("No spans yet.")


def test_bad_arguments_are_named(wb):
    with pytest.raises(ValueError, match=r"no view 'span'.*'spans', 'transcript'"):
        wb.show("span")
    with pytest.raises(ValueError, match="buffer_size"):
        Cockpit(wb.journal, buffer_size=-1)
    with pytest.raises(WorkbenchError, match="'nowhere'"):
        Cockpit(wb.journal, "nowhere")


def test_the_static_forms_are_current(wb):
    cockpit = wb.show()
    assert repr(cockpit) == "Workbench\nNo spans yet."
    with wb.record("demo"), wb.span("plan"):
        frozen = cockpit.freeze()
        data, _ = cockpit._repr_mimebundle_()
    assert repr(frozen) == data["text/plain"] == "Run 'demo': running, 1 span\nplan (step, running)"
    assert ">plan<" in frozen._repr_html_()
    assert ">plan<" in data["text/html"]


def test_a_converted_notebook_shows_in_each_output_its_own_run_with_its_answer(tmp_path):
    sources = [
        "from workbench import Workbench\nwb = Workbench()\nwb.show()",
        "with wb.span('made' + '-later'): pass",
        AGENT,
        "with wb.replay(run, fork_at=run.spans().span_id.iloc[-1]): agent('Where' + ' to?')",
        "with wb.record('and' + '-another'), wb.span('step'): pass",
    ]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, sources)))
    NotebookClient(notebook, store_widget_state=False).execute(
        cwd=str(tmp_path), env=isolated_environment(tmp_path)
    )
    html, _ = HTMLExporter().from_notebook_node(notebook)
    assert html.count(">made-later<") == 1
    assert "No spans yet" not in html
    saved = notebook.cells[2].outputs[-1].data["text/html"]
    for text in (
        "<strong>asked</strong> · finished",
        "Where to?",
        "Answer:</strong> &lt;To&gt; Oslo",
    ):
        assert text in saved
    assert not any(later in html for later in ("To Bern", "and-another"))
