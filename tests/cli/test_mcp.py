import asyncio
import base64
import json
import random
import re
import shutil
from contextlib import closing, nullcontext, suppress
from functools import partial

import openai
import pytest
from mcp import Client, StdioServerParameters

from tests.cli.stores import COMMAND, HOSTILE, add_run, span
from tests.support.long_chat import NEEDLE, ask, converse, use
from tests.support.model_server import ModelServer
from workbench import Workbench
from workbench.cli.mcp import tools
from workbench.cli.mcp.redacted_store import RedactedStore
from workbench.cli.mcp.server import answer
from workbench.cli.text.plain import without_base64
from workbench.journal.records import Failure
from workbench.values.redaction import Redactor

KEY = "sk-proj-" + "Zq3xWv6yUt9sRp2oNm5lKj8iHg1fEd4cBa7zYx0w"
ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT {} FROM n"


def refund():
    raise PermissionError("900 is over the limit of 500")


@pytest.fixture(scope="module")
def long_chat(tmp_path_factory):
    with Workbench(store=(folder := tmp_path_factory.mktemp("long"))) as wb:
        with suppress(PermissionError), wb.record("support"), wb.span("app", kind="agent"):
            history = [*converse(wb), {"role": "user", "content": "Pay back order 7"}]
            use(history, "refund", {"amount": 900}, refund)
        with wb.record("later"), wb.span("fine"):
            pass
    return folder


def client(store, *options):
    command, *arguments = [*COMMAND, "mcp", "--store", str(store), *options]
    return Client(StdioServerParameters(command=command, args=arguments))


@pytest.fixture
def serve():
    """The tools without the transport, which takes seconds to start."""
    opened = []

    def call(store, tool, *, fails=False, **arguments):
        text, is_error = answer(store, tool, arguments)
        assert is_error == fails, text
        assert len(json.dumps(text, ensure_ascii=False).encode()) <= arguments.get(
            "max_bytes", 3000
        )
        return text

    def serve(location, *patterns):
        opened.append(RedactedStore(str(location), Redactor.from_option(patterns)))
        return partial(call, opened[-1])

    yield serve
    for store in opened:
        store.close()


def all_pages(call, tool, **arguments):
    text, cursor = "", 0
    while True:
        page = call(tool, cursor=cursor, **arguments)
        if not (more := re.search(r"\n\[More: repeat this call with cursor=(\d+)\..*\]\Z", page)):
            return text + page
        assert int(more[1]) > cursor
        text, cursor = text + page[: more.start()], int(more[1])


async def test_three_calls_and_10_kb_tell_why_a_long_run_failed(long_chat):
    files = {path: path.stat().st_mtime_ns for path in long_chat.glob("*.db")}
    replies = []
    async with client(long_chat) as assistant:

        async def call(tool, **arguments):
            replies.append(await assistant.call_tool(tool, arguments))
            assert not replies[-1].is_error
            return replies[-1].content[0].text

        listed = {tool.name: tool for tool in (await assistant.list_tools()).tools}
        [run] = re.findall(r"\((\w{16})\)", await call("list_runs", failed=True))
        why = await call("get_findings", run=run)
        turn = int(re.search(r"began in .*refund .*turn (\d+)", why)[1])
        before = await call("get_transcript", run=run, from_turn=turn - 1)
    assert "Why did this run fail" in listed["get_findings"].description
    assert all(tool.annotations.read_only_hint for tool in listed.values())
    for fact in ("PermissionError: 900 is over the limit of 500", "in refund\n", "amount: 900"):
        assert fact in why
    assert (turn, "Pay back order 7" in before) == (201, True)
    assert sum(len(reply.model_dump_json().encode()) for reply in replies) < 10_000
    assert {path: path.stat().st_mtime_ns for path in long_chat.glob("*.db")} == files


async def test_on_postgres_it_answers_while_a_query_runs_out_of_time(postgres_url):
    with Workbench(store=postgres_url) as wb, suppress(PermissionError), wb.record("team"):
        use([{"role": "user", "content": "Pay back order 7"}], "refund", {"to": "ada"}, refund)
    async with client(postgres_url, "--redact", r"\bada\b") as assistant:
        count = await assistant.call_tool("query_sql", {"query": "SELECT count(*) FROM spans"})
        slow = asyncio.create_task(
            assistant.call_tool("query_sql", {"query": ENDLESS.format("max(i)")})
        )
        await asyncio.sleep(0)
        why = await assistant.call_tool("get_findings", {})
        found = await assistant.call_tool("search_runs", {"text": "order 7"})
        assert not slow.done()
        stopped = await slow
    assert count.content[0].text.endswith("[2]\n")
    assert "to: [REDACTED]" in why.content[0].text
    assert "turn 1, user" in found.content[0].text
    assert (stopped.is_error, "after 5 seconds" in stopped.content[0].text) == (True, True)


def test_a_long_chat_is_paged_and_searched_with_each_message_once(long_chat, serve):
    call = serve(long_chat)
    whole = all_pages(call, "get_transcript", run="support")
    assert re.findall(r"(?m)^Turn (\d+)", whole) == [str(n) for n in range(1, 202)]
    assert whole == all_pages(call, "get_transcript", run="support", max_bytes=24_000)
    assert re.search(r"\[image/png, \d+\.\d kB\]", whole)
    assert re.findall(r"(?m)^Turn (\d+)", call("get_transcript", run="support", from_turn=-2)) == [
        "200",
        "201",
    ]
    _, match = call("search_runs", text=NEEDLE.upper()).splitlines()
    assert match.startswith("  turn 120, assistant, span ")
    assert call("search_runs", text="iVBORw0K") == "No match.\n"
    assert "more left out: use run=" in call("search_runs", text="Lisbon")
    last = {"run": "support", "span": "chat gpt-4o-mini"}
    assert "the first 397 left out: use whole=true" in call("get_span", **last)
    prompt = all_pages(call, "get_span", **last, whole=True, max_bytes=24_000)
    assert (prompt.count(NEEDLE), "iVBOR" in prompt) == (1, False)


def test_any_text_comes_in_bounded_pages_that_add_up_to_it(tmp_path, serve):
    text = '😀"\\é' * 4000
    attributes = {"output": text, **{f"k{n}": n for n in range(500)}}
    records = span(1, "😀" * 5000, error=Failure(text, text, text), attributes=attributes)
    add_run(tmp_path, "😀" * 5000, records, run_id="a" * 16)
    add_run(tmp_path, "other", span(1, HOSTILE, error=Failure(HOSTILE, HOSTILE, HOSTILE)))
    call = serve(tmp_path)
    assert f"Output:\n  {text}\n" in all_pages(
        call, "get_span", run="aaaa", span="0" * 15 + "1", whole=True
    )
    for tool, arguments in [
        ("list_runs", {}),
        ("get_findings", {"run": "aaaa"}),
        ("get_findings", {"run": "other"}),
        ("get_span", {"run": "other"}),
        ("search_runs", {"text": "e"}),
        ("diff_runs", {"baseline": "aaaa"}),
        ("query_sql", {"query": "SELECT * FROM spans", "whole": True}),
    ]:
        assert all_pages(call, tool, **arguments).replace("\n", "").isprintable()
    call("get_findings", run="😀" * 4000, fails=True)


def test_no_piece_of_a_secret_leaves_a_store_that_was_not_redacted(tmp_path, serve):
    with Workbench(store=tmp_path, redact=False) as wb:
        for run in ("a", "b"):
            with suppress(ValueError), wb.record(f"{run} {KEY}", tags={"password": KEY[8:]}):
                # At every distance from a cut.
                for gap in range(0, 330, 30):
                    said = (
                        f"{run}{' x' * (gap // 2)} mark {KEY} {'y ' * 3000}{KEY}{' z' * (gap // 2)}"
                    )
                    history = [{"role": "user", "content": said}]
                    use(history, "lookup", {"q": said}, lambda said=said: {}[said])
                    ask(history, {"role": "assistant", "content": said})
                wb.note(f"mark {KEY}")
                wb.score("grade", KEY, comment=KEY)
                with wb.span(KEY, attributes={"password": KEY[8:]}):
                    raise ValueError(f"{'word ' * 20}{KEY}")
        assert KEY in wb.sql("SELECT name FROM runs").name[0]
    call = serve(tmp_path)
    cut = "substr(error, 125), substr(name, 9), substr(tags, 14), json_extract(tags, '$.password')"
    replies = [
        all_pages(call, tool, max_bytes=24_000, **arguments)
        for tool, arguments in [
            ("list_runs", {}),
            ("get_findings", {}),
            ("get_transcript", {}),
            ("get_span", {"span": "lookup"}),
            ("get_span", {"span": "[REDACTED]"}),
            ("search_runs", {"text": "mark", "run": f"b {KEY}"}),
            ("diff_runs", {"baseline": f"a {KEY}"}),
            (
                "query_sql",
                {"query": f"SELECT error, {cut} FROM spans UNION SELECT name, {cut} FROM runs"},
            ),
            ("query_sql", {"query": "SELECT label, substr(comment, 9) FROM scores"}),
        ]
    ]
    pieces = re.compile("|".join(KEY[at : at + 5] for at in range(8, len(KEY) - 4)))
    for reply in [*replies, call("get_findings", run="missing", fails=True)]:
        assert "[REDACTED]" in reply
        assert not pieces.search(reply)
    assert not pieces.search(call("query_sql", query="SELECT * FROM _sources"))
    assert call("search_runs", text=KEY[10:20]) == "No match.\n"
    with Workbench(store=tmp_path) as wb:
        assert KEY in wb.sql("SELECT name FROM runs").name[0]


def test_sql_has_limits_and_cannot_write(tmp_path, serve):
    add_run(tmp_path, "run")
    call = serve(tmp_path)
    rows = all_pages(call, "query_sql", query=ENDLESS.format("i")).splitlines()
    assert (rows[0].startswith("1,000 rows, and more"), rows[-1]) == (True, "[1000]")
    assert "[binary, 9 B]" in call("query_sql", query="SELECT zeroblob(9)")
    for query, cause in [
        ("DELETE FROM runs", "readonly"),
        ("SELECT zeroblob(900000000)", "too big"),
        (ENDLESS.format("zeroblob(1000000)"), "more than 20,000,000 characters"),
        ("SELECT nothing_here FROM runs", "no such column"),
    ]:
        assert cause in call("query_sql", query=query, fails=True)
    add_run(tmp_path, "next")
    assert call("query_sql", query="SELECT count(*) FROM runs").endswith("[2]\n")


def test_it_creates_no_store_and_follows_one_that_comes_grows_and_goes(tmp_path, serve):
    call = serve(folder := tmp_path / "store")
    assert str(folder) in call("list_runs", fails=True)
    assert not folder.exists()
    with closing(Workbench(store=folder)) as wb, wb.record("live"):
        with wb.span("waiting"):
            wb.flush()
            assert re.search(r"still running(.|\n)*waiting", call("get_findings"))
        wb.flush()
        assert "not ended" not in call("get_findings")
    shutil.rmtree(folder)
    add_run(folder, "anew")
    assert re.findall(r"Run (\w+)", call("list_runs")) == ["anew"]
    assert call("query_sql", query="SELECT name FROM runs").endswith('["name"]\n["anew"]\n')


def test_a_scan_passes_a_damaged_run_and_says_where_its_time_ran_out(tmp_path, serve, monkeypatch):
    add_run(tmp_path, "old", days_ago=2)
    add_run(tmp_path, "broken", data=b"{step", days_ago=1)
    add_run(tmp_path, "new")
    call = serve(tmp_path)
    for text in (call("list_runs"), call("search_runs", text="step")):
        assert re.findall(r"(?m)^Run (\w+)", text) == ["new", "broken", "old"]
        assert text.count("can't be read") == 1
    monkeypatch.setattr(tools, "SCAN_SECONDS", 0)
    assert "before=new " in call("search_runs", text="step")
    assert re.findall(r"Run (\w+)|Time", call("list_runs", before="broken")) == ["old"]


@pytest.mark.parametrize("in_span", [False, True])
def test_a_refused_request_is_where_a_failure_began(tmp_path, serve, in_span):
    def my_step(client):
        client.chat.completions.create(model="m", messages=[{"role": "user", "content": "Hi"}])

    with ModelServer() as server, Workbench(store=tmp_path) as wb:
        wb.instrument()
        server.failures.append(429)
        with (
            openai.OpenAI(api_key="made-up", base_url=f"{server.url}/v1", max_retries=0) as client,
            suppress(openai.RateLimitError),
            wb.record("run"),
            wb.span("agent") if in_span else nullcontext(),
        ):
            my_step(client)
    told = serve(tmp_path)("get_findings")
    assert "The failure began in chat m" in told
    assert re.search(r"Failed at: .*test_mcp.py, line \d+, in my_step", told)
    assert told.count("\n  error: ") == 1


def test_a_failure_outside_spans_is_not_blamed_on_an_earlier_error(tmp_path, serve):
    with Workbench(store=tmp_path) as wb, suppress(ValueError), wb.record("run"):
        with suppress(PermissionError), wb.span("caught"):
            refund()
        raise ValueError("unrelated")
    call = serve(tmp_path)
    assert "outside any span.\nError:\n  ValueError: unrelated" in call("get_findings")
    assert "the run's error: ValueError: unrelated" in call("search_runs", text="unrelated")


@pytest.mark.parametrize(
    ("tool", "arguments", "cause"),
    [
        ("get_findings", {"run_id": "support"}, "unknown field `run_id`"),
        ("get_findings", {"max_bytes": 10**6}, "<= 24000"),
        ("get_transcript", {"run": "support", "from_turn": 900}, "turns 1 to 201"),
        ("get_span", {"span": "nope"}, "No span of the run 'later'"),
        ("diff_runs", {}, "first of its name"),
        ("why", {}, "get_findings"),
    ],
)
def test_a_wrong_call_is_told_what_is_right(long_chat, serve, tool, arguments, cause):
    assert cause in serve(long_chat)(tool, fails=True, **arguments)


def test_base64_is_named_and_other_long_words_are_kept():
    data = random.Random(0).randbytes(900)
    wrapped = base64.encodebytes(data).decode()
    for encoded in (
        base64.b64encode(data).decode(),
        base64.urlsafe_b64encode(data).decode(),
        wrapped,
        json.dumps(wrapped),
        "data:audio/wav;base64," + "A" * 40,
    ):
        assert re.fullmatch(r".{0,22}\[Base64, \d+ B\](?s:.{0,3})", without_base64(encoded))
    for text in ("-" * 900, "ACGT" * 900, f"{data[:32].hex()}\n" * 9, "/Usr/lib3/site.py" * 90):
        assert without_base64(text) == text
