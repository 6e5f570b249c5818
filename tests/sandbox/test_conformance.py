"""What every provider must do."""

import asyncio
import random
import socket
import threading

import pytest

from tests.support.sandboxes import REAL_ENGINE, processes_with
from workbench.sandbox import Command

MIB = 1024 * 1024


def on(*names):
    names += ("real-docker",) * bool(REAL_ENGINE)
    return pytest.mark.parametrize("provider", names, indirect=True)


every = on("bubblewrap", "local", "docker")
isolated = on("bubblewrap", "docker")
# The stand-in for Docker has no control groups.
limiting = on("bubblewrap", "local")


@pytest.fixture
def forever():
    """An argument for `sleep` by which this test's processes can be found."""
    return f"600.{random.SystemRandom().randrange(10**9)}"


@every
def test_streams_exit_code_and_files(run, folder):
    (folder / "sub dir").mkdir()
    (folder / "sub dir" / "in").write_bytes(b"\xff\0caf\xc3\xa9")
    outcome = run('cat in; echo oops >&2; echo made > "$WORKSPACE_DIR/out"; exit 3', cwd="sub dir")
    assert (outcome.ending, outcome.exit_code) == ("exited", 3)
    assert (outcome.stdout, outcome.stderr) == (b"\xff\0caf\xc3\xa9", b"oops\n")
    assert (folder / "out").read_text() == "made\n"


@every
def test_only_its_own_variables_are_set(run, monkeypatch):
    monkeypatch.setenv("HOST_ONLY", "private")
    outcome = run("env -0", env={"GIVEN": "a b\n$c"})
    found = dict(entry.split("=", 1) for entry in outcome.stdout.decode().split("\0") if entry)
    set_by_bash = {"PWD", "SHLVL", "_"}
    assert found.keys() - set_by_bash == {
        "HOME",
        "PATH",
        "PYTHONUNBUFFERED",
        "TMPDIR",
        "WORKSPACE_DIR",
        "GIVEN",
    }
    assert found["GIVEN"] == "a b\n$c"


@every
def test_stdin_is_closed_unless_given(run):
    assert run("cat; echo end").stdout == b"end\n"
    assert run("wc -c", stdin=b"x" * MIB).stdout.strip() == b"1048576"


@every
@pytest.mark.parametrize("number", [9, 15])
def test_death_by_a_signal_is_128_plus_its_number(run, number):
    outcome = run(f"kill -{number} $$")
    assert (outcome.ending, outcome.exit_code, outcome.stderr) == ("exited", 128 + number, b"")


@every
def test_what_cannot_start_is_127(run, provider, folder):
    (folder / "outside").symlink_to(folder.parent)
    for cwd in ("missing", "..", "outside", "/etc"):
        outcome = run("touch ran", cwd=cwd)
        assert (outcome.ending, outcome.exit_code) == ("spawn_failed", 127)
        assert cwd in outcome.stderr.decode()
    assert provider.run(Command(["no-such-program"], folder)).exit_code == 127


@every
def test_the_start_of_each_stream_is_kept_and_all_is_streamed(run):
    chunks = []
    outcome = run(
        "head -c 300000 /dev/zero; printf 0123456789 >&2",
        output_bytes=10,
        on_output=lambda *chunk: chunks.append(chunk),
    )
    assert (outcome.stdout, outcome.stdout_truncated) == (bytes(10), True)
    assert (outcome.stderr, outcome.stderr_truncated) == (b"0123456789", False)
    assert sum(len(data) for stream, data in chunks if stream == "stdout") == 300_000


@every
def test_output_comes_while_it_runs(run, folder):
    outcome = run(
        "echo ready; until [ -e go ]; do sleep 0.02; done",
        on_output=lambda *_: (folder / "go").touch(),
    )
    assert outcome.exit_code == 0


@every
def test_a_timeout_keeps_both_lines_and_leaves_no_process(run, forever):
    outcome = run(f"echo out; echo err >&2; sleep {forever} & sleep {forever}", wall_seconds=3)
    assert (outcome.ending, outcome.exit_code) == ("timeout", 124)
    assert (outcome.stdout, outcome.stderr) == (b"out\n", b"err\n")
    assert outcome.duration_ms >= 3000
    assert processes_with(forever) == []


@every
def test_silence_is_a_timeout_and_output_puts_it_off(run):
    outcome = run("for n in {1..32}; do printf .; sleep 0.1; done; sleep 600", idle_seconds=3)
    assert (outcome.ending, outcome.exit_code, outcome.stdout) == ("idle_timeout", 124, b"." * 32)


@every
def test_cancelling_sends_sigterm_and_then_sigkill(run, forever):
    cancel = threading.Event()
    outcome = run(
        f"trap 'echo asked' TERM; echo ready; while :; do sleep {forever} & wait; done",
        cancel=cancel,
        on_output=lambda *_: cancel.set(),
    )
    assert (outcome.ending, outcome.exit_code) == ("cancelled", 130)
    assert outcome.stdout.startswith(b"ready\nasked\n")
    assert processes_with(forever) == []


@every
def test_background_processes_end_with_the_command(run, forever):
    outcome = run(f"sleep {forever} & (set -m; sleep {forever} &); echo done")
    assert (outcome.ending, outcome.stdout) == ("exited", b"done\n")
    assert processes_with(forever) == []


@every
def test_nothing_runs_if_it_is_cancelled_or_refused_before_its_start(run, folder):
    cancel = threading.Event()
    cancel.set()
    assert run("touch ran", cancel=cancel, on_start=pytest.fail).ending == "cancelled"
    with pytest.raises(ZeroDivisionError):
        run("touch ran", on_start=lambda: 1 / 0)
    assert not (folder / "ran").exists()
    assert run("cat before", on_start=lambda: (folder / "before").write_text("x")).stdout == b"x"


@every
def test_a_failing_listener_stops_the_command(run, forever):
    with pytest.raises(ZeroDivisionError):
        run(f"echo ready; sleep {forever}", on_output=lambda *_: 1 / 0)
    assert processes_with(forever) == []


@every
async def test_cancelling_the_task_stops_the_command(provider, folder, forever):
    loop, ready = asyncio.get_running_loop(), asyncio.Event()
    task = asyncio.create_task(
        provider.arun(
            Command.bash(f"echo ready; sleep {forever}", folder),
            on_output=lambda *_: loop.call_soon_threadsafe(ready.set),
        )
    )
    await ready.wait()
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert processes_with(forever) == []


@every
@pytest.mark.parametrize(
    "script",
    [
        "head -c 50M /dev/zero > one",
        "mkdir -p a/b; for n in 1 2 3; do head -c 500K /dev/zero > a/b/$n; done; sleep 600",
    ],
    ids=["one file", "many files"],
)
def test_the_disk_cap_holds_while_it_runs(run, folder, script):
    assert run(script, disk_bytes=MIB).ending == "disk"
    assert sum(path.stat().st_size for path in folder.rglob("*")) < 2 * MIB


@limiting
def test_the_memory_cap_holds_for_one_process_and_for_all_together(run):
    hold = "python3 -S -c 'import time; held = b\"x\" * ({} << 20); time.sleep({})'"
    assert run(hold.format(30, 0.1), memory_bytes=64 * MIB).exit_code == 0
    assert run(hold.format(100, 600), memory_bytes=64 * MIB).exit_code in (1, 137)
    together = run(" & ".join([hold.format(30, 600)] * 3) + " & wait -n", memory_bytes=64 * MIB)
    assert together.exit_code == 137


@limiting
def test_the_process_cap_holds(run, forever):
    assert run("for n in {1..5}; do sleep 0.1 & done; wait", processes=10).exit_code == 0
    outcome = run(f"for n in {{1..30}}; do sleep {forever} & done; wait", processes=10)
    assert outcome.ending == "processes" or b"fork" in outcome.stderr
    assert processes_with(forever) == []


@isolated
def test_it_sees_no_file_of_the_host_and_changes_only_its_folder(run, tmp_path):
    private, shown = tmp_path / "private", tmp_path / "shown"
    private.write_text("private")
    shown.write_text("shown\n")
    outcome = run(
        f"pwd; id -u; cat {private} {shown} {__file__}; "
        f"for path in {shown} /new; do echo x > $path && echo wrote $path; done",
        readable=[shown],
    )
    where, user, *rest = outcome.stdout.decode().splitlines()
    assert (where, rest) == ("/workspace", ["shown"])
    assert user != "0"


@isolated
def test_it_cannot_reach_a_listener_of_the_host(run):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        outcome = run(f"echo hello > /dev/tcp/127.0.0.1/{listener.getsockname()[1]}")
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
    assert outcome.exit_code == 1
    assert b"connect" in outcome.stderr


@isolated
def test_temp_files_are_capped_and_do_not_last(run):
    assert b"No space" in run("head -c 2M /dev/zero > /tmp/big", temp_bytes=MIB).stderr
    assert run("test -e /tmp/big").exit_code == 1


HOARD = """
import mmap, os, time
held = []
for n in range(40):
    with open("f", "w+b") as file:
        os.remove("f")
        file.write(b"x" * 500_000)
        file.flush()
        held.append({keep})
time.sleep(600)
"""


@every
@pytest.mark.parametrize("keep", ["os.dup(file.fileno())", "mmap.mmap(file.fileno(), 0)"])
def test_the_disk_cap_counts_files_without_a_name(run, keep):
    script = f"python3 -S -c '{HOARD.format(keep=keep)}'"
    assert run(script, disk_bytes=5 * MIB).ending == "disk"


@every
def test_a_process_pool_works(run):
    pool = "import multiprocessing as m; print(m.Pool(2).map(abs, [-1]))"
    assert run(f"python3 -S -c '{pool}'").stdout == b"[1]\n"
