"""Running code, on each backend."""

import asyncio
import socket

import pytest

from tests.support.sandboxes import processes_with
from tests.support.waiting import wait_until
from tests.toolbox.support import SCHEMA, ids, run, spec, types_of
from workbench import DockerSandbox, DynamicToolFactory, ValidationError


async def test_a_body_reads_args_prints_and_returns_json(sandbox, events):
    args = {"text": "naïve ✓", "none": None, "big": 2**70, "list": [1.5, {"a": None}]}
    result = await run(sandbox, "print('hello', math.floor(2.5))\nreturn args", "math", args=args)
    assert (result.success, result.output, result.error) == (True, args, None)
    assert result.stdout == "hello 2\n"
    assert [(event.event_type, event.data) for event in events] == [
        ("tool.invocation_completed", {"tool_name": None, "duration_ms": result.duration_ms})
    ]


async def test_strings_and_imports_behave_as_in_normal_python(sandbox):
    code = (
        'text = """a\n  b\nc"""\n'
        "import os.path\nimport urllib.parse as p\n"
        "day = datetime.datetime.strptime('2020-02-03', '%Y-%m-%d').day\n"
        "return [text, os.path.basename('a/b'), p.quote('a b'), day, xml.dom.Node.TEXT_NODE]"
    )
    result = await run(sandbox, code, "os", "urllib", "datetime", "xml.dom")
    assert result.output == ["a\n  b\nc", "b", "a%20b", 3, 3], result.error


@pytest.mark.parametrize(
    ("code", "options", "error"),
    [
        ("import socket", {}, "line 1: import of 'socket' is not allowed"),
        ("x = 1\nraise KeyError", {}, "KeyError (line 2)"),
        ("return id(1)", {}, "NameError"),
        ("return {1}", {}, "not JSON"),
        ("return float('nan')", {}, "not JSON"),
        ("return 1", {"args": {"x": float("nan")}}, "arguments are not JSON"),
        ("return len('x' * 300_000_000)", {}, "memory limit of 128 MB"),
        ("x = []\nfor _ in range(400): x = [x]\nreturn x", {}, "nested"),
        ("os._exit(7)", {}, "code 7"),
        ("return 1", {"agent_id": "../other"}, "agent_id must be"),
        ("return 1", {"timeout_s": -1}, "timeout_s"),
        ("return 1", {"tool_name": "forget_tool"}, "built-in"),
        ("while True: pass", {"timeout_s": 0.2}, "timed out after 0.2 s"),
    ],
)
async def test_each_failure_is_a_result_that_says_why(sandbox, events, code, options, error):
    result = await run(sandbox, code, "os", **options)
    assert (result.success, result.output) == (False, None)
    assert error in result.error
    assert (events[-1].event_type, events[-1].data["error"]) == (
        "tool.invocation_failed",
        result.error,
    )


async def test_long_output_is_cut_and_a_large_result_is_whole(sandbox):
    result = await run(sandbox, "print('x' * 100_000)\nreturn 'y' * 2_000_000 + '\\ud83d'")
    assert result.stdout == "x" * 65536 + "\n[cut after 64 KiB]"
    assert result.output == "y" * 2_000_000 + "?"


async def test_a_request_or_a_result_past_its_limit_is_refused(sandbox):
    assert "32 MiB" in (await run(sandbox, "return 1", args={"text": "x" * (32 << 20)})).error
    assert "16 MiB" in (await run(sandbox, "return 'x' * (16 << 20)")).error


@pytest.mark.parametrize("shared", ["bubblewrap", "docker"], indirect=True)
async def test_cancelling_a_call_stops_the_tool(sandbox):
    marker = f"600.{id(sandbox)}"
    code = f"subprocess.run(['sleep', '{marker}'])"
    call = asyncio.create_task(run(sandbox, code, "subprocess", timeout_s=600))
    await asyncio.to_thread(wait_until, lambda: processes_with(marker), "the tool")
    call.cancel()
    await asyncio.to_thread(wait_until, lambda: not processes_with(marker), "the tool to stop")


async def test_use_before_entry_is_a_failed_result():
    result = await run(DockerSandbox(**ids()), "return 1")
    assert (result.success, "async with" in result.error) == (False, True)


async def test_each_agent_has_its_own_folder(sandbox):
    await run(sandbox, "os.mkdir('mine')", "os", agent_id="first")
    listed = [
        (await run(sandbox, "return os.listdir()", "os", agent_id=agent)).output
        for agent in ("first", "second")
    ]
    assert listed == [["mine"], []]


async def test_tool_code_is_kept_from_the_secret_the_library_and_the_network(shared):
    sandbox, _, library = shared
    code = """
        def works(attempt):
            try:
                attempt()
            except OSError:
                return False
            return True

        server, library = pathlib.Path(f"/proc/{os.getppid()}/environ"), pathlib.Path(args["db"])
        seen = str(os.environ) + (server.read_text() if works(server.read_text) else "")
        return {
            "secret": "HMAC" in seen,
            "read": works(library.read_bytes),
            "write": works(lambda: os.truncate(library, 0)),
            "chmod": works(lambda: library.chmod(0)),
            "delete": works(library.unlink),
            "network": works(lambda: socket.create_connection(("127.0.0.1", args["port"]))),
            "own file": works(lambda: pathlib.Path("own").write_text("x")),
        }
    """
    with socket.create_server(("127.0.0.1", 0)) as listener:
        args = {"db": str(library), "port": listener.getsockname()[1]}
        result = await run(sandbox, code, "os", "pathlib", "socket", args=args)
    assert result.success, result.error
    assert sandbox.unenforced == ()
    assert [what for what, worked in result.output.items() if worked] == ["own file"]


async def test_one_refused_dependency_installs_nothing(sandbox, events):
    result = await run(sandbox, "return 1", dependencies=["tiny-units", "Other>1"], tool_name="t")
    assert "'Other' is not in allowed_packages" in result.error
    assert types_of(events) == ["dependency.rejected", "tool.invocation_failed"]
    assert events[0].data == {"tool_name": "t", "package": "Other"}
    assert "No module named" in (await run(sandbox, "return tiny_units.INCH", "tiny_units")).error


@pytest.mark.parametrize("shared", ["bubblewrap", "docker"], indirect=True)
async def test_an_allowed_dependency_is_installed_for_its_agent_alone(sandbox):
    code, needs = "import tiny_units\nreturn tiny_units.INCH", {"dependencies": ["tiny.units==1.0"]}
    result = await run(sandbox, code, "tiny_units", agent_id="maker", **needs)
    assert result.output == 2.54, result.error
    assert "not allowed" in (await run(sandbox, code, agent_id="maker", **needs)).error
    assert "No module named" in (await run(sandbox, code, "tiny_units", agent_id="other")).error


async def test_a_spawned_tool_shows_its_schema_and_gives_its_output_or_an_error(sandbox, events):
    tool = await DynamicToolFactory(sandbox).spawn(spec("spawned"), agent_id="maker")
    assert (tool.__name__, tool.description, tool.parameters) == ("spawned", "Doubles n.", SCHEMA)
    assert await tool(n=4, self="a keyword like any other") == 8
    assert await tool() == {
        "error": "args does not fit the tool's parameters: 'n' is a required property",
        "stage": "sandbox.execute",
        "tool_name": "spawned",
    }
    assert types_of(events) == [
        "tool.spawned",
        "tool.invocation_completed",
        "tool.invocation_failed",
    ]
    assert {(e.agent_name, e.data["tool_name"]) for e in events} == {("maker", "spawned")}


async def test_a_refused_spec_is_not_spawned(sandbox, events):
    with pytest.raises(ValidationError) as caught:
        await DynamicToolFactory(sandbox).spawn(spec(implementation="import os"))
    data = {"tool_name": "double", "reason": caught.value.reason}
    assert [(event.event_type, event.data) for event in events] == [
        ("sandbox.validation_rejected", data),
        ("tool.spawn_failed", data),
    ]


@pytest.mark.parametrize(
    "code",
    [
        "def add(a, b):\n    return a + b",
        "import math\ndef add(a, b):\n    return a + b\nprint('ready')",
        "def add(a, b):\n    return a + b\nadd(**args)",
        "result = args['a'] + args['b']",
    ],
)
async def test_code_that_would_drop_its_result_is_refused(sandbox, code):
    result = await run(sandbox, code, args={"a": 1, "b": 2}, tool_name="add")
    assert not result.success
    assert "must `return` its result" in result.error


@pytest.mark.parametrize(
    ("args", "error"),
    [({"a": "1"}, "args.a does not fit"), ({}, "'a' is a required"), ({"a": 1}, "")],
)
async def test_arguments_are_checked_against_the_schema(sandbox, args, error):
    schema = {"properties": {"a": {"type": "integer"}}, "required": ["a"]}
    result = await run(sandbox, "return 1", args=args, parameters=schema)
    assert result.success == (not error)
    assert error in (result.error or "")
