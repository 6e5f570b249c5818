"""An answer reaches a cell that is still running. These run on ipykernel 6 too."""

import time

import ipykernel

from tests.support.refresh_tutorials import WIDGET


def answer(kernel, source, value):
    execution = kernel.submit(source, allow_stdin=True)
    queued = kernel.submit("'next'")

    def widgets():
        return [item["data"][WIDGET] for item in execution.items if WIDGET in item.get("data", {})]

    kernel.wait_until(widgets, "the question")
    command = {"type": "ui.interact", "component": "", "path": [], "control": "", "value": value}
    request = {"id": "1", "ask": {"type": "command", "run": "", "command": command}}
    content = {
        "comm_id": widgets()[0]["model_id"],
        "data": {"method": "custom", "content": request},
    }
    kernel.client.shell_channel.send(kernel.client.session.msg("comm_msg", content))
    assert kernel.finish(queued).result == "'next'"
    return kernel.finish(execution).result


def test_a_cell_gets_its_answer_and_one_with_no_front_end_fails(kernel):
    kernel.run("%load_ext workbench\nimport asyncio, concurrent.futures, workbench as w")
    assert "NobodyToAskError" in kernel.run("await wb.ask('Go?')", check=False).traceback
    assert answer(kernel, "await wb.ask(w.InputComponent(name='n'))", "Ada") == "'Ada'"
    if ipykernel.version_info >= (7,):
        blocked = "concurrent.futures.ThreadPoolExecutor().submit(asyncio.run, wb.ask('Go?'))"
        assert answer(kernel, f"{blocked}.result()", True) == "True"

    waiting = kernel.submit("await wb.ask('Go?')", allow_stdin=True)
    kernel.wait_until(lambda: waiting.items, "the question")
    time.sleep(0.3)  # The kernel's loop has to be idle, which nothing outside it can tell.
    kernel.interrupt()
    assert "CancelledError" in kernel.finish(waiting, check=False).traceback
