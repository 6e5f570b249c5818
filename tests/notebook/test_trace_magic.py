import pytest

PAUSES = pytest.mark.parametrize("pause", ["time.sleep(0.01)", "await asyncio.sleep(0.01)"])


@PAUSES
def test_a_traced_cell_is_an_ordinary_cell_inside_a_span(loaded, spans, pause):
    traced, _ = loaded.run_all(
        f"%%trace load the data\n{pause}\nwith wb.span('inner'): x = 20\nprint('hi')\nx + 1",
        "with wb.span('next'): pass",
    )
    assert (traced.stdout, traced.stderr, traced.result) == ("hi\n", "", "21")
    assert loaded.evaluate("[x, Out[2]]") == [20, 21]
    assert spans() == {
        "load the data": (None, "ok", 2),
        "inner": ("load the data", "ok", 2),
        "next": (None, "ok", 3),
    }


@PAUSES
def test_an_error_fails_the_span_and_stops_run_all(loaded, spans, records, pause):
    failed, skipped = loaded.run_all(f"%%trace\n{pause}\n{{}}['gone']", "x = 1", check=False)
    assert (failed.error, skipped.status) == ("KeyError: 'gone'", "aborted")
    assert "----> 3 {}['gone']" in failed.traceback
    assert spans() == {"cell 2": (None, "error", 2)}
    assert records("span.end")[0]["error"]["type"] == "KeyError"


def test_it_goes_with_other_magics_and_a_semicolon(loaded, spans):
    cells = loaded.run_all(
        "\n%%trace 'a'\n%env A=1\n1;",
        "%%trace b\n%%capture caught\nwith wb.span('in b'): print('quiet')",
        "get_ipython().run_cell_magic('trace', 'c', 'await asyncio.sleep(0, 7)')",
        "name = 'd'",
        "%%trace {name}\n# only a comment",
    )
    assert [cell.text for cell in cells] == ["env: A=1\n", "", "7", "", ""]
    parents = {name: parent for name, (parent, _, _) in spans().items()}
    assert parents == {"a": None, "b": None, "in b": "b", "c": None, "d": None}


def test_a_bad_line_runs_nothing(loaded, spans):
    for line in ("--backgruond", "--as job", "--background --as 1x", "'open"):
        failed = loaded.run(f"%%trace {line}\nran = True", check=False)
        assert (failed.status, failed.traceback) == ("error", "")
        assert "usage: %%trace" in failed.stderr
    assert "--background" in loaded.run("%%trace --help\nran = True").stdout
    assert "SyntaxError" in loaded.run("%%trace --background\nran = True\n1 +", check=False).error
    assert (loaded.evaluate("'ran' in dir()"), spans()) == (False, {})


@pytest.mark.parametrize("wait", ["go.wait()", "await asyncio.to_thread(go.wait)"])
def test_a_background_cell_frees_the_kernel_and_keeps_its_output(loaded, spans, wait):
    loaded.run("go = threading.Event()")
    cell = loaded.run(f"""
        %%trace slow --background --as job
        {wait}
        with wb.span("inner"):
            print("printed")
            display("displayed")
        answer = 6 * 7
        answer
    """)
    assert cell.result == "<background cell 'slow'>"
    assert loaded.evaluate("job.status") == "running"
    assert "TimeoutError" in loaded.run("job.wait(0.01)", check=False).error

    later = loaded.run("go.set(); job.wait(), await job, answer, job.status")

    assert later.text == "(42, 42, 42, 'ok')"
    assert cell.stdout == "printed\n"
    assert [bundle["text/plain"] for bundle in cell.bundles[1:]] == ["'displayed'", "42"]
    assert spans() == {"slow": (None, "ok", 3), "inner": ("slow", "ok", 3)}


def test_a_background_error_shows_in_its_own_cell(loaded, spans):
    loaded.run("go = threading.Event()")
    cell = loaded.run("%%trace --background\ngo.wait()\nraise ValueError('no good')")
    later = loaded.run("job = _; go.set(); job.wait()", check=False)
    assert (later.error, later.stderr) == ("ValueError: no good", "")
    assert "no good" in cell.stderr
    assert "background.py" not in cell.stderr
    assert (loaded.evaluate("job.status"), spans()) == ("error", {"cell 3": (None, "error", 3)})


@PAUSES
@pytest.mark.parametrize("stop", ["job.cancel()", "%unload_ext workbench"])
def test_a_background_cell_can_be_cancelled(loaded, pause, stop):
    loaded.run("began = threading.Event()")
    cell = loaded.run(f"""
        %%trace endless --background --as job
        try:
            while True:
                began.set()
                {pause}
        finally:
            cleaned_up = True
    """)
    stopping = loaded.run(f"began.wait()\n{stop}\njob.wait()", check=False)
    assert stopping.error.startswith("CancelledError")
    assert loaded.evaluate("[job.status, cleaned_up]") == ["cancelled", True]
    assert cell.stderr == "endless was cancelled.\n"
