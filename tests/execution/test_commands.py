"""Commands in real bubblewrap, through the embedded worker."""

import asyncio
import hashlib
import re
import socket

import pytest

from tests.execution.helpers import Sleeper, creating, paths, refusal, statuses, text, until
from tests.support.docker_engine import DockerEngine
from workbench import ExecutionLimits, Workbench
from workbench.sandbox import SandboxUnavailableError, choose_provider


async def test_files_last_and_nothing_else_does(ws):
    first = await ws.exec("mkdir -p empty/deep src; echo hi > src/a.txt; export X=1; cd src; cat")
    assert (first.status, first.exit_code, first.error) == ("completed", 0, None)
    assert first.as_json()["changedFiles"] == [
        {
            "path": "src/a.txt",
            "byteSize": 3,
            "checksum": hashlib.sha256(b"hi\n").hexdigest(),
            "mimeType": "text/plain",
        }
    ]
    second = await ws.exec('echo $PWD "[$X]" *; touch src/a.txt')
    assert second.stdout_preview == "/workspace [] artifacts empty previews scripts src tmp\n"
    assert second.changed_files == []
    assert (await ws.exec("cat a.txt", cwd="/workspace/src")).stdout_preview == "hi\n"
    assert (await ws.exec("true", cwd="nowhere")).error.code == "WORKSPACE_CWD_REJECTED"
    assert (await ws.list_files()).files[0].last_command_id == first.command_id


async def test_a_command_sees_no_host_file_variable_listener_or_other_conversation(
    wb, ws, tmp_path, monkeypatch
):
    (tmp_path / "private").write_text("on the host")
    monkeypatch.setenv("ON_THE_HOST", "1")
    await wb.execution("other").exec("echo x > theirs")
    assert (await ws.exec(f"cat {tmp_path}/private")).exit_code == 1
    assert (await ws.exec("cat theirs")).exit_code == 1
    names = {line.split("=")[0] for line in (await ws.exec("env")).stdout_preview.split()}
    assert names - {"PWD", "SHLVL", "_"} == {
        "HOME",
        "PATH",
        "PYTHONUNBUFFERED",
        "TMPDIR",
        "WORKSPACE_DIR",
    }
    with socket.create_server(("127.0.0.1", 0)) as listener:
        connect = f"echo > /dev/tcp/127.0.0.1/{listener.getsockname()[1]}"
        assert (await ws.exec(connect)).exit_code == 1
        assert (await wb.execution("chat", sandbox="local").exec(connect)).exit_code == 0


async def test_a_timeout_keeps_both_streams_and_leaves_no_process(ws):
    sleeper = Sleeper()
    script = f"echo out; echo err >&2; echo kept > f; {sleeper.command} & {sleeper.command}"
    running = asyncio.create_task(ws.exec(script, timeout_seconds=3))
    await until(lambda: sleeper.processes() or running.done(), "the command")
    result = await running
    assert (result.timed_out, result.exit_code, result.status) == (True, 124, "failed")
    assert (result.error.code, result.error.category) == ("WORKSPACE_COMMAND_TIMEOUT", "timeout")
    assert (result.stdout_preview, result.stderr_preview) == ("out\n", "err\n")
    assert 3000 <= result.duration_ms < 30_000
    assert sleeper.processes() == []
    assert await text(ws, "f") == "kept\n"
    assert (await ws.audit())[-1]["event"] == "workspace_command.timed_out"


async def test_silence_is_a_timeout(wb):
    ws = wb.execution("chat", limits=ExecutionLimits(idle_timeout_seconds=0.2))
    assert (await ws.exec("sleep 100")).error.code == "WORKSPACE_COMMAND_IDLE_TIMEOUT"


async def test_a_failure_names_its_code_and_its_deleted_files_and_promotes_nothing(wb, ws):
    await ws.exec("touch old")
    promote = [{"path": "new", "promote": True}, "absent"]
    result = await ws.exec("rm old; touch new; exit 3", expected_outputs=promote)
    assert (result.status, result.exit_code, result.deleted_files) == ("failed", 3, ["old"])
    assert result.error.as_json() == {
        "code": "WORKSPACE_COMMAND_EXIT_NONZERO",
        "message": "The command exited with code 3",
        "category": "runner_error",
    }
    assert (result.promoted_artifacts, wb.workspace.list(), await paths(ws)) == ([], [], ["new"])


async def test_expected_outputs_are_checked_and_promoted_even_if_unchanged(wb, ws):
    await ws.exec("mkdir out; echo 1 > out/a.csv; echo 2 > out/b.md; echo 3 > c")
    expected = [{"path": "c", "promote": True}, {"path": "previews", "kind": "directory"}]
    error = await refusal(ws.exec("echo said; echo warned >&2", expected_outputs=expected))
    assert (error.code, error.details["missingOutputs"]) == ("handler_failed", ["previews"])
    assert (error.details["stdoutPreview"], error.details["stderrPreview"]) == (
        "said\n",
        "warned\n",
    )
    assert wb.workspace.list() == []

    expected[1] = {"path": "out", "kind": "directory", "promote": True}
    result = await ws.exec("echo 4 > out/b.md", expected_outputs=expected)
    assert [each.path for each in result.promoted_artifacts] == ["c", "out/a.csv", "out/b.md"]
    assert result.changed_files[0].artifact_id == result.promoted_artifacts[2].artifact_id
    assert wb.workspace.read("chat/out/b.md") == "4\n"
    assert wb.workspace.get("chat/out/a.csv").artifact_type == "csv"


async def test_shell_text_is_not_judged_and_signals_give_their_codes(ws):
    strict = await ws.exec("set -euo pipefail\nrm -rf tmp; echo '$(x)' | cat")
    assert strict.stdout_preview == "$(x)\n"
    assert (await ws.exec("kill -SEGV $$")).exit_code == 139
    assert (await ws.exec("kill -KILL $$")).exit_code == 137
    longest = await ws.exec(f"printf {'語' * 65_000} | wc -c; ls -d tmp")
    assert longest.stdout_preview == "195000\ntmp\n"


async def test_each_stream_keeps_its_start_and_end(ws):
    result = await ws.exec(r"yes 語 | tr -d '\n' | head -c 300000; printf 'a\0\xffb\xe2' >&2")
    start, note, end = result.stdout_preview.splitlines()
    assert set(start) == set(end) == {"語"}
    assert note == "[… 234,514 bytes are left out …]"
    assert 65_000 < len(result.stdout_preview.encode()) <= 65_536
    assert result.stderr_preview == "a\0\ufffdb\ufffd"
    assert result.as_json()["truncated"] == {"stdout": True, "stderr": False}


async def test_links_special_files_and_bad_names_are_skipped_and_the_rest_is_saved(ws, tmp_path):
    (tmp_path / "private").write_text("on the host")
    await ws.exec("echo old > replaced")
    result = await ws.exec(
        f"ln -s {tmp_path}/private link; ln -s {tmp_path} folder; ln -sf link replaced;"
        "mkfifo pipe;"
        r"touch 'back\slash' $'\xff'; echo ok > good; mkdir locked; touch locked/f; chmod 0 locked"
    )
    assert result.status == "completed"
    assert {each.path: each.code.removeprefix("WORKSPACE_") for each in result.skipped_files} == {
        "link": "SYMLINK_REJECTED",
        "folder": "SYMLINK_REJECTED",
        "replaced": "SYMLINK_REJECTED",
        "pipe": "FILE_TYPE_REJECTED",
        "back\\slash": "FILE_PATH_REJECTED",
        "\ufffd": "FILE_PATH_REJECTED",
    }
    assert await paths(ws) == ["good", "locked/f", "replaced"]
    await ws.apply_patch(creating("folder/planted", "x"))
    assert (await ws.exec("cat replaced folder/planted")).stdout_preview == "old\nx\n"
    assert not (tmp_path / "planted").exists()


async def test_a_change_that_keeps_size_and_time_is_seen_and_files_swap_with_folders(ws):
    await ws.exec("echo a > f; touch -d 2020-01-01 f; mkdir d; touch d/x g")
    result = await ws.exec("echo b > f; touch -d 2020-01-01 f; rm -r d g; mkdir g; touch d g/y")
    assert [each.path for each in result.changed_files] == ["d", "f", "g/y"]
    assert result.deleted_files == ["d/x", "g"]


async def test_files_and_the_executable_bit_survive_a_cold_restore(wb, ws):
    await ws.exec("printf '#!/bin/bash\\necho ran' > scripts/go; seq 20 | xargs touch")
    assert len((await ws.exec("chmod +x scripts/go")).changed_files) == 1
    wb.close()
    with Workbench(store=wb.store_path) as later:
        result = await later.execution("chat").exec("scripts/go; test ! -x 20 -a -f 20")
    assert (result.stdout_preview, result.exit_code) == ("ran\n", 0)


async def test_a_workspace_works_the_same_in_containers(wb, ws, tmp_path):
    await ws.apply_patch(creating("scripts/go", "echo $1 >> log; id -u"))
    with DockerEngine(tmp_path) as engine:
        boxed = wb.execution("chat", sandbox=choose_provider("docker", client=engine.client))
        first = await boxed.exec("chmod +x scripts/go; scripts/go one; ln -s log link")
        assert (first.error, first.stdout_preview != "0\n") == (None, True)
        assert [each.path for each in first.changed_files] == ["log", "scripts/go"]
        assert [each.path for each in first.skipped_files] == ["link"]
        await boxed.apply_patch("--- log\n+++ log\n@@ -1 +1 @@\n-one\n+two\n")
        long = await boxed.exec(f"scripts/go three # {'語' * 60_000}")
        assert [each.path for each in long.changed_files] == ["log"]
        sleeper = Sleeper()
        running = asyncio.create_task(boxed.exec(f"echo four >> log; {sleeper.command}"))
        await sleeper.started()
        await boxed.cancel((await boxed.commands())[-1].command_id)
        assert ((await running).exit_code, engine.containers) == (130, {})
    back = await ws.exec("echo five >> log; scripts/go six > tmp/id; cat log")
    assert back.stdout_preview.split() == ["two", "three", "four", "five", "six"]


async def test_a_warm_copy_is_checked_before_it_is_used(wb):
    ws = wb.execution("chat", sandbox="local")
    folder = (await ws.exec("echo true > a; echo true > b; pwd")).stdout_preview.strip()
    await wb.execution("other", sandbox="local").exec(f"cd {folder}; echo lie > a; rm b; touch c")
    result = await ws.exec("pwd; cat a b; test ! -e c")
    assert (result.stdout_preview, result.exit_code) == (f"{folder}\ntrue\ntrue\n", 0)
    assert result.changed_files == []


async def test_commands_are_not_root_and_the_size_cap_stops_them_while_they_run(wb):
    limits = ExecutionLimits(max_workspace_bytes=100_000, max_workspace_files=5)
    ws = wb.execution("chat", limits=limits)
    assert (await ws.exec("id -u | tee before")).stdout_preview != "0\n"
    for script in (
        "for n in 1 2 3; do head -c 60000 /dev/zero > $n; done; sleep 200",
        "truncate -s 60000 a b",
        "touch 1 2 3 4 5 6",
    ):
        result = await ws.exec(script)
        assert (result.status, result.error.code) == ("failed", "WORKSPACE_SIZE_LIMIT_EXCEEDED")
        assert result.duration_ms < 25_000
        assert await paths(ws) == ["before"]
    assert (await ws.exec("ls before 1 a")).stdout_preview == "before\n"


async def test_commands_of_a_workspace_run_in_the_order_of_their_calls(ws):
    await asyncio.gather(*(ws.exec(f"echo {n} >> log") for n in range(8)))
    assert (await text(ws, "log")).split() == list("01234567")


async def test_a_patch_and_an_import_during_a_command_are_not_lost(ws):
    await ws.exec("echo 0 > both; echo 0 > doomed")
    sleeper = Sleeper()
    script = f"{sleeper.command}; echo command > both; echo mine > own; rm doomed"
    running = asyncio.create_task(ws.exec(script))
    await sleeper.started()
    edit = "--- {0}\n+++ {0}\n@@ -1 +1 @@\n-0\n+patch\n"
    await ws.apply_patch(creating("new", "patch") + edit.format("both") + edit.format("doomed"))
    await ws.import_files([await ws.upload(b"import\n", filename="up.txt")])
    sleeper.wake()
    result = await running
    assert {each.path for each in result.skipped_files} == {"both", "doomed"}
    after = await ws.exec("cat new both doomed inputs/up.txt own tmp/conflicts/*/both")
    assert after.stdout_preview.split() == ["patch"] * 3 + ["import", "mine", "command"]


async def test_cancelling_a_queued_a_running_and_a_finished_command(wb, ws):
    sleeper = Sleeper()
    running = asyncio.create_task(ws.exec(f"touch before; {sleeper.command}"))
    queued = asyncio.create_task(ws.exec("touch never"))
    await sleeper.started()
    first, second = [each.command_id for each in await ws.commands()]
    assert (await refusal(wb.execution("other").cancel(first))).details["reason"] == "not_found"
    assert (await ws.cancel(second), await ws.cancel(first)) == ("cancelled", "cancelling")
    for result in (await running, await queued):
        assert (result.status, result.exit_code) == ("cancelled", 130)
        assert result.error.code == "WORKSPACE_COMMAND_CANCELLED"
    assert (await refusal(ws.cancel(first))).details["reason"] == "conflict"
    assert (await paths(ws), sleeper.processes()) == (["before"], [])


async def test_an_abort_a_deadline_and_leaving_the_block_each_cancel(wb):
    sleeper = Sleeper()
    async with wb.execution("chat") as ws:
        aborted = asyncio.create_task(ws.exec(sleeper.command))
        await sleeper.started()
        aborted.cancel()
        await until(lambda: not sleeper.processes(), "its end")
        late = ws.call("workspace.exec", {"command": "sleep 200"}, deadline_seconds=0.3)
        assert (await refusal(late)).code == "timed_out"
        left = asyncio.create_task(ws.exec(sleeper.command))
        await sleeper.started()
    assert (await left).status == "cancelled"
    assert set(await statuses(ws)) == {"cancelled"}


async def test_closing_the_workbench_ends_its_commands(wb, ws):
    sleeper = Sleeper()
    running = asyncio.create_task(ws.exec(sleeper.command))
    await sleeper.started()
    wb.close()
    assert (await refusal(running)).code == "cancelled"
    assert sleeper.processes() == []


async def test_deleting_removes_bytes_manifest_and_commands_and_stops_what_runs(wb, ws):
    await ws.exec("echo very-private > f")
    await wb.execution("other").exec("touch kept")
    sleeper = Sleeper()
    running = asyncio.create_task(ws.exec(sleeper.command))
    await sleeper.started()
    assert await ws.delete()
    assert (await refusal(running)).code == "cancelled"
    await until(lambda: not sleeper.processes(), "its end")
    assert not await ws.delete()
    assert (await ws.commands(), await paths(ws)) == ([], [])
    assert (await ws.audit())[-1]["event"] == "execution_workspace.cleaned_up"
    assert await paths(wb.execution("other")) == ["kept"]
    wb.close()
    stored = [p.read_bytes() for p in (wb.store_path / "execution").rglob("*") if p.is_file()]
    assert b"very-private" not in b"".join(stored)


async def test_a_missing_sandbox_is_named_and_never_replaced(wb, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(SandboxUnavailableError, match="apt install bubblewrap"):
        async with wb.execution("chat"):
            pass


async def test_empty_folders_last_also_for_another_worker(wb, ws):
    await ws.exec("git init -q repo; mkdir -p a/b gone c; touch c/file")
    assert (await ws.exec("git -C repo status; rmdir gone; rm c/file")).exit_code == 0
    with Workbench(store=wb.store_path) as other:
        async with other.execution("chat") as cold:
            result = await cold.exec("git -C repo status >&2 && ls -d a/b c gone; rmdir a/b")
    assert result.stdout_preview == "a/b\nc\n"
    assert (await ws.exec("find a")).stdout_preview == "a\n"


async def test_a_file_can_take_the_place_of_an_empty_folder(ws):
    await ws.exec("mkdir -p a/b")
    await ws.apply_patch(creating("a", "text"))
    assert (await ws.exec("test -f a")).exit_code == 0


async def test_a_slow_python_script_is_not_taken_for_idle(wb):
    async with wb.execution("chat", limits=ExecutionLimits(idle_timeout_seconds=4)) as ws:
        script = "import time\nfor n in range(50): print(n); time.sleep(0.1)"
        assert (await ws.exec(f"python3 -S -c '{script}'")).status == "completed"


async def test_long_output_keeps_its_start_and_its_end(ws):
    result = await ws.exec("seq 1 30000; echo RESULT")
    start, left_out, end = re.split(
        r"\n\[… ([\d,]+) bytes are left out …\]\n", result.stdout_preview
    )
    whole = "".join(f"{n}\n" for n in range(1, 30001)) + "RESULT\n"
    assert (whole.startswith(start), whole.endswith(end), result.truncated.stdout) == (True,) * 3
    assert len(start) + int(left_out.replace(",", "")) + len(end) == len(whole)
    assert 60_000 < len(result.stdout_preview.encode()) <= 64 * 1024
