"""The one check that every framework passes, in whichever environment has that framework.

`python -m tests.conformance.driver PROGRAM [openinference | oldest]` prints what was covered.
"""

import asyncio
import contextlib
import gc
import importlib
import inspect
import json
import logging
import os
import socket
import sys
import tempfile
import uuid
from pathlib import Path

import msgspec

from tests.conformance.picture import BASE64, is_the_picture
from tests.support.model_server import INPUT_TOKENS, OUTPUT_TOKENS, ModelServer
from workbench import Aborted, Pause, ReplayMiss, Workbench
from workbench.analysis.state import RunState
from workbench.analysis.transcript.lines import lines_of
from workbench.analysis.transcript.prompts import blocks_in
from workbench.analysis.transcript.reading import read_transcript
from workbench.calls.messages import MediaPart, ToolResultPart

QUIET = {
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
    "CREWAI_DISABLE_TELEMETRY": "true",
    "CREWAI_DISABLE_VERSION_CHECK": "true",
    "CREWAI_TRACING_ENABLED": "false",
    "CREWAI_TESTING": "true",
    "ANONYMIZED_TELEMETRY": "false",
    "HF_HUB_OFFLINE": "1",
}
ASKED = "Tell Ada that the parcel left"


class Mailbox:
    """In a file, so that a tool in another process can send too."""

    def __init__(self):
        self.file = Path(os.environ["MAILBOX"])
        self.file.write_text("")

    @property
    def sent(self):
        return self.file.read_text().split()


def send_email(to: str) -> str:
    """Send an e-mail.

    Args:
        to: Who gets it.
    """
    with Path(os.environ["MAILBOX"]).open("a") as mailbox:
        print(to, file=mailbox)
    return f"sent as {uuid.uuid4().hex[:8]}"


def turns_of(answer):
    return [("send_email", {"to": "ada"}), answer]


async def run(program):
    is_async = inspect.iscoroutinefunction(program)
    answer = await (program() if is_async else asyncio.to_thread(program))
    await asyncio.sleep(0.01)  # The loop closes the generators that a framework has left.
    return answer


def spans_of(recorded, kind=None):
    spans = RunState.read(recorded.reader, recorded.id).spans
    return [span for span in spans if kind in (None, span.kind)]


def outline(recorded):
    def lines(span, depth):
        yield f"{'  ' * depth}{span.name} [{span.kind}] {span.status()} {span.error or ''}"[:200]
        for child in span.children:
            yield from lines(child, depth + 1)

    return "\n".join(
        line for span in spans_of(recorded) if not span.parent for line in lines(span, 0)
    )


def observe(recorded, answer, requests):
    """Checks the tree, and tells which kinds of calls are in it."""
    summary, resolve = recorded.summary(), recorded.reader.resolve
    calls = spans_of(recorded, "llm")
    tools = [span for span in spans_of(recorded, "tool") if "send_email" in span.name]
    assert (summary.errors, len(calls)) == (0, requests)
    assert (summary.input_tokens, summary.output_tokens) == (
        requests * INPUT_TOKENS,
        requests * OUTPUT_TOKENS,
    )
    assert {span.status() for span in spans_of(recorded)} == {"ok"}
    if calls:
        first, last = (call.exchange(resolve) for call in (calls[0], calls[-1]))
        assert ASKED in msgspec.json.encode(first.input_messages).decode()
        assert answer in msgspec.json.encode(last.output_messages).decode()
    if tools:
        (told,) = (tool.exchange(resolve) for tool in tools)
        assert "ada" in str(told.input)
        assert "sent as" in str(told.output)
    if agents := spans_of(recorded, "agent"):
        assert summary.roots == 1
    found = {"agents": agents, "models": calls, "tools": tools}
    return [name for name, spans in found.items() if spans]


async def conform(wb, server, name, program, with_openinference):
    mailbox, answer = Mailbox(), f"Done, see {uuid.uuid4().hex[:8]}"
    server.turns = getattr(program, "turns", turns_of)(answer)
    requests = len(server.turns)
    server.requests.clear()
    with explained(name, wb.record(name)) as recorded:
        first = await run(program)
    with explained(name, contextlib.nullcontext(recorded)):
        assert answer in first or not requests, first
        sent, covered = mailbox.sent, observe(recorded, answer, requests)
        assert (sent, len(server.requests)) == (["ada"] * ("tools" in covered), requests)
    with explained(name, wb.replay(recorded)) as again:
        assert await run(program) == first
    with explained(name, contextlib.nullcontext(again)):
        assert (mailbox.sent, len(server.requests)) == (sent, requests)
        assert again.report().matched, again.report()
        assert observe(again, answer, requests) == covered
        assert not again.summary().cost_usd
        # The spans that OpenInference and AutoGen's runtime add hold times, or vary in order.
        if not (with_openinference or "autogen " in outline(again)):
            assert recorded.diff(again).same, recorded.diff(again)
    return covered


@contextlib.contextmanager
def explained(name, block):
    opened = None
    try:
        with block as opened:
            yield opened
    except Exception as error:
        error.add_note(f"In {name}:\n{outline(opened) if opened else ''}")
        raise


async def misses(wb, server, program):
    """However the framework retries or swallows that."""
    with wb.record("empty") as empty:
        wb.emit("begun")
    mailbox = Mailbox()
    server.requests.clear()
    try:
        with wb.replay(empty):
            await run(program)
    except ReplayMiss:
        assert (mailbox.sent, server.requests) == ([], [])
    else:
        raise AssertionError("A replay of an empty run had no miss")


async def debugs(wb, server, name, program, covered):
    """Stops, edits, answers and aborts each kind of call that it makes."""
    turns, has_tool = getattr(program, "turns", turns_of), "tools" in covered

    @contextlib.contextmanager
    def stopped(handler, **where):
        server.turns = turns("Done")
        server.requests.clear()
        with (
            explained(f"{name}, {handler.__name__}", wb.record(name)) as recorded,
            wb.breakpoint(handler=handler, timeout=20, **where),
        ):
            yield recorded

    def edit(pause):
        if pause.kind == "tool":
            ((key, value),) = (each for each in pause.arguments.items() if "ada" in str(each[1]))
            return pause.resume(
                arguments={key: json.loads(json.dumps(value).replace("ada", "bob"))}
            )
        texts = enumerate(each.text for each in pause.texts)
        return pause.resume(texts={at: f"{text} today" for at, text in texts if ASKED in text})

    mailbox = Mailbox()
    with stopped(edit, tool="*send_email*", model="*") as edited:
        first = await run(program)
    assert mailbox.sent == ["bob"] * has_tool, (name, mailbox.sent)
    assert all("today" in json.dumps(each) for each in server.requests[:1]), name
    for kind, word, has_any in (("llm", "today", server.requests), ("tool", "bob", has_tool)):
        shown = (each.exchange(edited.reader.resolve) for each in spans_of(edited, kind))
        given = [each.input_messages or each.input for each in shown]
        assert word in str(given) or not has_any, (name, given)
    with wb.breakpoint(timeout=0.01), explained(name, wb.replay(edited)) as again:
        assert await run(program) == first
    assert again.report().matched, again.report()

    def answer(pause):
        if pause.kind == "tool":
            return pause.answer("held back")
        *before, last = turns("Nothing left")
        is_last = len(server.requests) == len(before)
        return pause.answer(last) if is_last and ends_with_text else pause.resume()

    mailbox, ends_with_text = Mailbox(), isinstance((turns("") or [None])[-1], str)
    with stopped(answer, tool="*send_email*", model="*"):
        assert "Nothing left" in await run(program) or not ends_with_text
    assert (mailbox.sent, len(server.requests)) == ([], len(turns("")) - ends_with_text), name

    for kind, requests in (("model", 0), ("tool", min(len(turns("")), 1))):
        if f"{kind}s" in covered:
            try:
                with stopped(Pause.abort, **{kind: "*"}):
                    await run(program)
            except Aborted:
                assert (mailbox.sent, len(server.requests)) == ([], requests), name
            else:
                raise AssertionError(f"{name} went on after its {kind} was aborted")
    server.turns = []


async def sees(wb, server, name, program):
    """A picture in a prompt, or from a tool, is one in the transcript, and never text."""
    server.turns = getattr(program, "turns", lambda answer: [answer])("A parcel")
    server.requests.clear()
    with explained(name, wb.record(name)) as recorded:
        first = await run(program)
    requests = len(server.requests)
    assert BASE64[:32] in json.dumps(server.requests[-1]), f"{name} sent no picture"
    lines = list(lines_of(read_transcript(recorded.reader, recorded.id)))
    parts = [part for line in lines for part in line.parts]
    parts += [
        each for part in parts if isinstance(part, ToolResultPart) for each in blocks_in(part)
    ]
    pictures = [part for part in parts if isinstance(part, MediaPart)]
    told = name, [line.summary[:200] for line in lines], repr(pictures)[:200]
    assert [each.base64 and is_the_picture(each.base64) for each in pictures] == [True], told
    assert not any(BASE64[:32] in line.text for line in lines), told
    with explained(name, wb.replay(recorded)) as again:
        assert (await run(program), len(server.requests)) == (first, requests), name
    assert recorded.diff(again).same, recorded.diff(again)


async def check(module, server, way):
    is_newest, with_openinference = way is None, way if way != "oldest" else None
    if with_openinference:
        from opentelemetry import trace
        from opentelemetry.sdk.trace import TracerProvider

        trace.set_tracer_provider(TracerProvider())
    wb = Workbench()
    # Whichever comes first wraps the other's hooks.
    if with_openinference == "openinference-first":
        module.openinference()
    instrumentation = wb.instrument()
    if with_openinference == "openinference":
        module.openinference()
    covered = {}
    for integration, programs in module.PROGRAMS.items():
        for name, program in programs.items():
            found = await conform(wb, server, name, program, with_openinference)
            covered[integration] = sorted({*covered.get(integration, ()), *found})
            if is_newest and name != "cached":  # That asks no model again.
                await debugs(wb, server, name, program, found)
        assert instrumentation.frameworks[integration] == "on", instrumentation
        if not with_openinference:
            await misses(wb, server, program)
    for name, program in getattr(module, "WITH_A_PICTURE", {}).items() if is_newest else ():
        await sees(wb, server, name, program)
    for name, more in vars(module).items():
        if name.startswith("check_") and not with_openinference:
            server.requests.clear()
            await more(wb, server, Mailbox())
    return covered


def keep_to_loopback():
    resolve = socket.getaddrinfo

    def getaddrinfo(host, *args, **kwargs):
        if host not in ("127.0.0.1", b"127.0.0.1", "localhost", None):
            raise socket.gaierror(f"A test may not reach {host}")
        return resolve(host, *args, **kwargs)

    socket.getaddrinfo = getaddrinfo


def main(name, way=None):
    gc.set_threshold(50_000)  # Importing a framework is a fifth faster.
    complaints = []
    handler = logging.Handler(logging.WARNING)
    handler.emit = lambda record: complaints.append(handler.format(record))
    logging.getLogger("workbench").addHandler(handler)
    keep_to_loopback()
    with ModelServer() as server, tempfile.TemporaryDirectory() as home:
        own = {"HOME": home, "DSPY_CACHEDIR": home, "MAILBOX": f"{home}/mailbox"}
        os.environ.update({**server.environment, **QUIET, **own})
        module = importlib.import_module(f"tests.conformance.programs.{name}")
        try:
            covered = asyncio.run(check(module, server, way))
        finally:
            print(*complaints, sep="\n", file=sys.stderr)
    assert not complaints
    print(f"\ncovered: {json.dumps(covered)}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
