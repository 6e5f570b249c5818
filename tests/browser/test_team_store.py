"""A team on one PostgreSQL: four processes write, a fifth reads, and the panel follows."""

from contextlib import ExitStack

from playwright.sync_api import expect

from tests.support.panel import open_panel, span_row
from tests.support.processes import running_python
from tests.support.waiting import wait_until
from workbench import Workbench

WRITERS = ("ana", "bo", "cy", "di")
VERSIONS = 15
WRITER = f"""
    import pathlib, sys, time
    from workbench import Workbench
    url, name, signals = sys.argv[1:]

    def await_signal(signal):
        with wb.span(f"awaiting {{signal}}"):
            while not pathlib.Path(signals, signal).exists():
                time.sleep(0.05)

    with Workbench(store=url) as wb, wb.record(name):
        await_signal("start")
        with wb.span("writing"):
            for n in range({VERSIONS}):
                with wb.span(f"write {{n}}"):
                    wb.workspace.write("shared.md", f"{{name}} {{n}}")
        await_signal("stop")
"""


def test_four_processes_write_at_once_while_a_panel_follows_and_a_fifth_reads_all(
    postgres, postgres_url, open_notebook, jupyter, tmp_path
):
    # Only the kernel is told the URL, and not in a cell that the notebook would keep.
    (url_file := tmp_path / "url").write_text(postgres_url)
    notebook = open_notebook(
        [
            f"import os; os.environ['WORKBENCH_STORE'] = open({str(url_file)!r}).read()",
            "%load_ext workbench",
            "with wb.span('my own'): pass",
        ]
    )
    panel = open_panel(notebook, width=600)
    notebook.run_all()
    expect(span_row(panel, "my own")).to_be_visible()
    panel.get_by_title("Browse the runs in this store").click()
    with ExitStack() as stack:
        writers = [
            stack.enter_context(running_python(WRITER, postgres_url, name, tmp_path))
            for name in WRITERS
        ]
        expect(panel).to_contain_text("5 runs in postgresql://workbench@127.0.0.1", timeout=90_000)
        assert postgres.password not in notebook.page.content()
        panel.get_by_text("cy", exact=True).click()
        expect(span_row(panel, "awaiting start")).to_have_attribute("data-status", "running")
        (tmp_path / "start").touch()
        expect(span_row(panel, "awaiting stop")).to_have_attribute("data-status", "running")
        (tmp_path / "stop").touch()
        expect(span_row(panel, "awaiting stop")).to_have_attribute("data-status", "ok")
        assert [writer.wait(90) for writer in writers] == [0] * len(WRITERS)

    with Workbench(store=postgres_url) as fifth:
        history = fifth.workspace.version_history("shared.md")
        assert [each.version for each in history] == list(range(1, len(WRITERS) * VERSIONS + 1))
        for name in WRITERS:
            run = fifth.get_run(name)
            assert (run.status, run.summary().spans) == ("finished", VERSIONS + 3)
            own = [each.content for each in history if each.content.startswith(name)]
            assert own == [f"{name} {n}" for n in range(VERSIONS)]

    def holding_the_password():
        files = [jupyter.home / "server.log", *(jupyter.home / "runtime" / "workbench").iterdir()]
        return [path for path in files if postgres.password in path.read_text()]

    [login] = holding_the_password()
    assert (login.suffix, login.stat().st_mode & 0o077) == (".login", 0)
    jupyter.shut_down_kernels()
    wait_until(lambda: not login.exists(), "the kernel to take its password away")
