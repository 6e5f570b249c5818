from tests.support.kernel import Kernel
from workbench import Workbench

WIDGET = "application/vnd.jupyter.widget-view+json"

SHELL_STATE = """
def shell_state():
    shell = get_ipython()
    return (
        {event: len(callbacks) for event, callbacks in shell.events.callbacks.items()},
        {kind: set(magics) for kind, magics in shell.magics_manager.magics.items()},
        list(shell.input_transformers_cleanup),
        set(shell.display_formatter.ipython_display_formatter.type_printers),
    )
"""


def stored_events(store):
    wb = Workbench(store=store)
    try:
        return [list(run.events()["event_type"]) for run in wb.runs()]
    finally:
        wb.close()


def test_loading_is_silent_and_records_beside_the_notebook(kernel, tmp_path):
    assert kernel.run("%load_ext workbench").items == []
    kernel.run("import os; os.chdir('..'); wb.emit('hello'); wb.flush()")
    assert stored_events(tmp_path / ".workbench") == [["hello"]]


def test_the_environment_names_another_store(tmp_path):
    with Kernel(tmp_path, env={"WORKBENCH_STORE": "else where"}) as kernel:
        kernel.run("%load_ext workbench\nwb.emit('hello'); wb.flush()")
    assert stored_events(tmp_path / "else where") == [["hello"]]
    assert not (tmp_path / ".workbench").exists()


def test_loading_takes_neither_the_tracer_provider_nor_asyncio(loaded):
    loaded.run("""
        from opentelemetry import trace
        assert isinstance(trace.get_tracer_provider(), trace.ProxyTracerProvider)
        assert asyncio.run is asyncio.runners.run
    """)


def test_a_store_that_cannot_be_opened_is_one_line_and_leaves_nothing(kernel, tmp_path):
    (tmp_path / ".workbench").write_text("in the way")
    kernel.run(SHELL_STATE + "before = shell_state()")

    failed = kernel.run("%load_ext workbench", check=False)

    assert failed.status == "error"
    [line] = failed.text.splitlines()
    assert ".workbench" in line
    assert "WORKBENCH_STORE" in line
    assert kernel.evaluate("['wb' in dir(), shell_state() == before]") == [False, True]
    kernel.run("%env WORKBENCH_STORE=other\n%load_ext workbench\nwb.emit('works')")


def test_another_kind_of_wb_is_left_alone(kernel):
    loading = kernel.run("wb = 'my workbook'\n%load_ext workbench")
    assert "`wb_`" in loading.stderr
    kernel.run("%%trace step\npass")
    assert kernel.evaluate("list(wb_.run.spans().name)") == ["step"]
    kernel.run("%unload_ext workbench")
    assert kernel.evaluate("[wb, 'wb_' in dir()]") == ["my workbook", False]


def test_the_users_own_workbench_is_used_and_left_open(kernel, tmp_path, spans):
    kernel.run("from workbench import Workbench; wb = mine = Workbench()")
    kernel.run_all("%load_ext workbench", "%%trace step\npass", "%unload_ext workbench")
    assert kernel.evaluate("[wb is mine, wb.journal.closed]") == [True, False]
    assert list(spans()) == ["step"]
    assert not (tmp_path / ".workbench").exists()


def test_unloading_undoes_everything(kernel):
    kernel.run(SHELL_STATE + "before = shell_state()")
    cells = kernel.run_all("%load_ext workbench", "old = wb", "%unload_ext workbench")
    assert [cell.text for cell in cells] == ["", "", ""]
    kernel.run("""
        import threading
        from workbench import Workbench
        from workbench.journal.context import current_span
        from workbench.journal.cells import current_cell

        assert shell_state() == before
        assert "wb" not in dir() and old.run.status == "finished" and current_cell.get() is None
        seen = []
        with Workbench().span("outer"):
            thread = threading.Thread(target=lambda: seen.append(current_span()))
            thread.start(), thread.join()
        assert seen == [None]
    """)


def test_reloading_starts_a_new_run_in_the_same_store(loaded, records, tmp_path):
    loaded.run_all("wb.emit('one')", "%reload_ext workbench", "wb.emit('two'); wb.flush()")
    assert stored_events(tmp_path / ".workbench") == [["two"], ["one"]]
    assert [record["cell"] for record in records("cell.end")] == [4]


def test_cells_still_run_after_wb_is_closed(loaded):
    assert [cell.text for cell in loaded.run_all("wb.close()", "1 + 1")] == ["", "2"]


def test_things_display_as_live_views_with_stable_text(tmp_path):
    things = ["wb", "wb.run", "wb.memory", "wb.workspace", "Workspace()", "%workbench"]
    things += ["%workbench show events"]
    texts = []
    for folder in (tmp_path / "a", tmp_path / "b"):
        folder.mkdir()
        with Kernel(folder) as kernel:
            kernel.run("%load_ext workbench\nfrom workbench import Workspace")
            kernel.run("with wb.span('plan'): wb.workspace.write('notes.md', 'hi')")
            shown = kernel.run_all(*things)
        assert [(cell.stderr, WIDGET in cell.bundles[0]) for cell in shown] == [("", True)] * 7
        texts.append([cell.bundles[0]["text/plain"] for cell in shown])
    assert texts[0] == texts[1]
    assert ("plan" in texts[0][1], "notes.md" in texts[0][3]) == (True, True)


def test_the_line_magic_lists_runs_and_explains_itself(loaded):
    loaded.run("with wb.record('first try'): wb.emit('x')")
    assert "first try" in loaded.run("%workbench runs").bundles[0]["text/html"]
    assert "nest" in loaded.run("%workbench --help").stdout
    for line, cause in [("shwo", "'shwo'"), ("show spams", "'spams'"), ('show "', "quotation")]:
        failed = loaded.run(f"%workbench {line}", check=False)
        assert (failed.status, failed.traceback) == ("error", "")
        assert cause in failed.stderr
