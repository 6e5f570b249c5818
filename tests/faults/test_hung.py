"""A process that is killed while a span hangs."""

import re

from typer.testing import CliRunner

from tests.support.processes import running_python
from tests.support.waiting import wait_until
from workbench import Workbench
from workbench.cli.app import app

SCRIPT = """
    import sys, time
    from workbench import Workbench
    wb = Workbench(store=sys.argv[1])
    with wb.record("hangs"), wb.span("tool"):
        print(time.time_ns(), flush=True)
        time.sleep(600)
"""


def test_the_span_lasted_at_least_until_the_last_heartbeat(tmp_path):
    with Workbench(store=tmp_path / "store") as wb:
        with running_python(SCRIPT, tmp_path / "store") as process:
            began, runs = int(process.stdout.readline()), wb.journal.store.runs
            wait_until(lambda: any(r.alive_at - began > 2.5e9 for r in runs()), "two heartbeats")
        run = wb.get_run("hangs")
        run.export(tmp_path / "run.wbrun")
        for each in (run, wb.load(tmp_path / "run.wbrun")):
            [span] = each.spans().itertuples()
            assert span.status == "interrupted"
            assert span.duration_ms > 2000
    for command in (["runs"], ["show", run.id]):
        shown = CliRunner().invoke(app, [*command, "--store", str(tmp_path / "store")]).output
        assert re.search(r"at least\s+\d+\.\d+ s", shown), shown
