"""A real kernel that is interrupted, and restarted, while its agent writes."""

import json

from tests.faults.agent import assert_nothing_lost
from tests.support.kernel import Kernel
from tests.support.needs import ROOT

SETUP = f"""
    %load_ext workbench
    import itertools, json, os, sys
    sys.path.insert(0, {str(ROOT)!r})
    from tests.faults.agent import Agent

    said = os.open("acknowledged", os.O_WRONLY | os.O_APPEND | os.O_CREAT)

    def work(name, numbers):
        agent = Agent(wb, name, lambda what: os.write(said, json.dumps(what).encode() + b"\\n"))
        with wb.span("work"):
            for n in numbers:
                agent.step(n)
                assert agent.refusals == []
"""

AS_A_FLUSH_LETS_GO = """
    def interrupt(frame, event, _):
        names = frame.f_code.co_qualname, frame.f_back.f_code.co_qualname
        if names == ("_GeneratorContextManager.__exit__", "SqliteStore.append"):
            raise KeyboardInterrupt

    while True:  # Until this thread stores the record, and not the writer's.
        wb.emit("last")
        sys.setprofile(interrupt)
        wb.flush()
"""


def test_interrupts_and_a_restart_lose_nothing_and_the_next_cell_works(tmp_path):
    def acknowledged():
        return list(map(json.loads, (tmp_path / "acknowledged").read_text().split("\n")[:-1]))

    def start_work(name, until):
        cell = kernel.submit(f"work({name!r}, itertools.count())")
        kernel.wait_until(lambda: [until, name, 1] in acknowledged(), "the second step")
        return cell

    with Kernel(tmp_path) as kernel:
        kernel.run(SETUP)
        for name in ("memory", "artifact", "score", "flush"):
            cell = start_work(name, until=name)
            kernel.interrupt()
            assert "KeyboardInterrupt" in kernel.finish(cell, check=False).text
        assert (
            "KeyboardInterrupt"
            in kernel.finish(kernel.submit(AS_A_FLUSH_LETS_GO), check=False).text
        )
        kernel.run("from concurrent.futures import ThreadPoolExecutor as Pool")
        kernel.run("Pool().submit(wb.journal.store.rename, wb.run.id, 'free').result(30)")
        start_work("doomed", until="flush")
    with Kernel(tmp_path) as kernel:
        kernel.run(SETUP)
        kernel.run("work('restarted', range(2)); old = wb.runs()[-1]")
        assert kernel.evaluate("old.status") == "interrupted"
        statuses = kernel.evaluate("""list(old.spans().query("name == 'work'").status)""")
        assert statuses == ["error"] * 4 + ["interrupted"]
    assert_nothing_lost(tmp_path / ".workbench", acknowledged())
