"""Each parser, with valid inputs to start from and the errors by which it may refuse others."""

import hashlib
import json
import os
import zipfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import msgspec
import yaml
from google.protobuf.json_format import ParseDict
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from typer import BadParameter

from tests.interop import otlp_documents as otlp
from tests.interop import test_jaeger as jaeger
from tests.interop import test_langfuse as langfuse
from tests.interop import test_mlflow as mlflow
from tests.interop import test_phoenix as phoenix
from tests.interop import test_zipkin as zipkin
from workbench import MemoryEntry, TraceFileError, Workbench
from workbench.analysis.prices import own_prices, price_among
from workbench.cli.quantities import parse_bytes
from workbench.components.deltas import apply_delta
from workbench.errors import WorkbenchError
from workbench.execution import patch, paths
from workbench.execution.config import load_deployment
from workbench.harness import files, site
from workbench.harness.evaluation.cases import read_cases
from workbench.harness.site.agent_list import read_agent_list
from workbench.harness.site.profile import Profile
from workbench.harness.site.sources import read_sources
from workbench.interop.formats.otlp_request import decode_request
from workbench.journal.batch import Batch, RunHeader
from workbench.toolbox.validation import validate_code
from workbench.util.awaiting import run_sync


class Parser(NamedTuple):
    seeds: Callable[[Path], list[bytes]]
    parse: Callable[[Path], object]
    """Of a file in a folder of its own."""
    refusals: type[Exception] = WorkbenchError


def as_json(*documents):
    return [json.dumps(each).encode() for each in documents]


def trace_seeds(_):
    spans = [mlflow.version_2(1, None), mlflow.version_2(2, 1)]
    sdk = {key: value for key, value in spans[0].items() if not key.startswith("status")}
    return [
        *as_json(
            otlp.document(otlp.ROOT, otlp.CHILD),
            {"data": [jaeger.trace(jaeger.ROOT, jaeger.CHILD)]},
            [zipkin.CLIENT, zipkin.SERVER | {"annotations": [{"timestamp": 1, "value": "a"}]}],
            langfuse.SHAPES["web export"],
            langfuse.SHAPES["one trace of the API"],
            {"info": {}, "data": {"spans": spans}},
            {"info": {}, "data": {"spans": [mlflow.version_3(1, None), mlflow.version_3(2, 1)]}},
            sdk | {"attributes": {"a": 1}, "events": [], "status": {"status_code": "OK"}},
        ),
        phoenix.frame().to_csv().encode(),
        phoenix.frame().to_json(orient="records", lines=True, date_format="iso").encode(),
    ]


def protobuf_seeds(_):
    nested = {"kvlistValue": {"values": otlp.pairs({"a": {"arrayValue": {"values": [{}]}}})}}
    span = otlp.span(1, attributes=otlp.used(5) | {"n": nested}, events=[{"name": "e"}])
    span |= {"traceId": "Q" * 22 + "==", "spanId": "Q" * 11 + "="}
    return [ParseDict(otlp.document(span), ExportTraceServiceRequest()).SerializeToString()]


def import_run(path):
    """What is taken in must also be readable, and leave again."""
    with Workbench() as wb:
        run = wb.load(path)
        try:
            run.summary(), run.spans(), run.events(), run.at().memories(), run.annotations()
            run.export(path.with_name("again.otlp.json"))
        except TraceFileError as error:
            raise AssertionError("It was refused only after it was stored") from error


def bundle_seeds(folder):
    """The manifest and the records as one text, so that changes get past the checksums."""
    with Workbench() as wb:
        with wb.span("step", kind="llm", attributes={"gen_ai.usage.input_tokens": 1}):
            wb.effect("double")(lambda n: 2 * n)(1)
            wb.emit("said", text="hello")
            run_sync(wb.memory.store(MemoryEntry(content="likes tea")))
            wb.score("good", 1)
        with zipfile.ZipFile(wb.run.export(folder / "seed.wbrun")) as archive:
            manifest = json.dumps(json.loads(archive.read("manifest.json"))).encode()
            return [manifest + b"\n" + archive.read("records.jsonl")]


def import_bundle_members(path):
    manifest, _, records = path.read_bytes().partition(b"\n")
    members = {"manifest.json": manifest, "records.jsonl": records}
    sums = [f"{hashlib.sha256(data).hexdigest()}  {name}\n" for name, data in members.items()]
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in (members | {"SHA256SUMS": "".join(sums)}).items():
            archive.writestr(name, data)
    import_run(path)


def archive_seeds(folder):
    bundle_seeds(folder)
    return [(folder / "seed.wbrun").read_bytes()]


def memory_seeds(folder):
    with Workbench() as wb:
        run_sync(wb.memory.store(MemoryEntry(content="tea", metadata={"a": 1}, embedding=[1.0])))
        run_sync(wb.memory.export_file(folder / "seed.jsonl"))
    return [(folder / "seed.jsonl").read_bytes()]


def import_memory(path):
    with Workbench() as wb:
        run_sync(wb.memory.import_file(path))
        run_sync(wb.memory.recall("tea"))


def read_prices(path):
    with mock.patch.dict(os.environ, WORKBENCH_PRICES=str(path)):
        if price := price_among(own_prices(), "mine"):
            assert price.cost(1, 1, 1, 1) >= 0


def spool_seeds(_):
    record = b'{"type":"event","seq":1,"time":1,"event_type":"said"}'
    return [msgspec.msgpack.encode(Batch(RunHeader("a" * 32, "n", "", 1), 1, 1, 1, record, {}))]


def adopt_spool(path):
    """A damaged file keeps no workbench from opening, and never reaches the journal."""
    spool = path.parent / "store" / "spool"
    spool.mkdir(parents=True)
    path.rename(spool / f"{'a' * 32}.{1:015}.1.batch1")
    with Workbench(store=spool.parent) as wb:
        for run in wb.runs():
            list(wb.journal.read(run.id))


def apply_patch(path):
    for each in patch.parse(text_of(path)):
        patch.apply(each, None if each.creates else b"one\ntwo\n")


def resolve_path(path):
    given = text_of(path)
    for resolved in (paths.import_path(given), paths.file_path(given)):
        assert not resolved.startswith("/")
        assert ".." not in resolved.split("/")


def change_component(path):
    match json_in(path):
        case {"data": data, "op": op, "path": place, "value": value}:
            apply_delta(data, op=op, path=place, value=value)


def text_of(path):
    return path.read_bytes().decode(errors="replace")


def json_in(path):
    with suppress(ValueError, RecursionError):
        return json.loads(path.read_bytes())


def source_seeds(_):
    pin = hashlib.sha256(CATALOGUE).hexdigest()
    entry = {"snapshot_refs": ["a"], "path": "a.jsonl", "id_field": "id", "sha256": pin}
    return as_json({"sources": [entry]})


def read_site_sources(path):
    path.with_name("a.jsonl").write_bytes(CATALOGUE)
    read_sources(path)


def site_files(pattern):
    """Also as JSON, which is YAML too, and whose values can be changed whole."""

    def seeds(_):
        texts = [path.read_bytes() for path in sorted(TEMPLATE.glob(pattern))]
        return texts + as_json(*map(yaml.safe_load, texts))

    return seeds


def named(suffix, parse):
    return lambda path: parse(path.rename(path.with_suffix(suffix)))


def read_conversation(path):
    """A span's attributes are only observed, so none is refused."""
    if isinstance(attributes := json_in(path), dict):
        with Workbench() as wb:
            with wb.span("chat", kind="llm", attributes=attributes):
                pass
            wb.run.summary(), wb.run.spans(), wb.run.diff(wb.run)


TEMPLATE = Path(site.__file__).parent / "template"
CATALOGUE = b'{"id": 1}'
CALL = {"id": "1", "type": "function", "function": {"name": "f", "arguments": "{}"}}
PARTS = [{"type": "text", "text": "hi"}, {"type": "image_url", "image_url": {"url": "data:,"}}]
CHAT = [{"role": "user", "content": PARTS}, {"role": "assistant", "tool_calls": [CALL]}]
CONVERSATIONS = [
    {"input.value": {"messages": CHAT}, "output.value": {"choices": [{"message": CHAT[1]}]}},
    {
        "gen_ai.request.model": "gpt-4o-mini",
        "gen_ai.usage.input_tokens": 3,
        "gen_ai.input.messages": [{"role": "user", "parts": [{"type": "text", "content": "hi"}]}],
        "gen_ai.output.messages": [{"role": "assistant", "parts": [{"type": "tool_call"}]}],
    },
    {
        "llm.input_messages.0.message.role": "user",
        "llm.input_messages.0.message.content": "hi",
        "llm.output_messages.0.message.tool_calls.0.tool_call.function.name": "f",
        "llm.token_count.prompt": 3,
        "llm.cost.total": 0.5,
    },
    {"mlflow.chat.messages": CHAT, "mlflow.chat.tokenUsage": {"input_tokens": 3}},
]
PRICE = {"version": 1, "model": "mi*", "price": {"input": 1, "output": 2, "cache_read": 1}}
PATCHES = [
    b"--- a/x.txt\n+++ b/x.txt\n@@ -1,2 +1,2 @@\n one\n-two\n+2\n\\ No newline at end of file\n",
    b'diff --git a/y b/y\n--- /dev/null\n+++ "b/\\303\\251"\n@@ -0,0 +1 @@\n+new\n',
]
DEPLOYMENT = {
    "environment": "development",
    "executionWorkspaces": {"enabled": True, "limits": {"defaultTimeoutSeconds": 5}},
    "infrastructure": {
        "database": {"url": "postgresql:///queue"},
        "objectStorage": {"workspaces": {"root": "files", "options": {"a": "b"}}},
        "sandbox": {"provider": "bubblewrap"},
    },
}
DELTAS = [
    {"data": {"a": [{"b": "c"}]}, "op": op, "path": "a.0.b", "value": "d"}
    for op in ("replace", "merge", "append", "remove")
]
CODE = b"import json\nasync def f(a, *b):\n    return {'k': f'{a!r:>{b}}'}\nreturn [x for x in y]"

PARSERS = {
    "traces": Parser(trace_seeds, import_run, TraceFileError),
    "protobuf": Parser(protobuf_seeds, import_run, TraceFileError),
    "bundle": Parser(bundle_seeds, import_bundle_members),
    "archive": Parser(archive_seeds, import_run),
    "memory": Parser(memory_seeds, import_memory),
    "prices": Parser(lambda _: as_json(PRICE), read_prices, ()),
    "spool": Parser(spool_seeds, adopt_spool, ()),
    "patch": Parser(lambda _: PATCHES, apply_patch),
    "paths": Parser(lambda _: [b"/workspace/a/../b/./c.txt"], resolve_path, ValueError),
    "deployment": Parser(lambda _: as_json(DEPLOYMENT), named(".yaml", load_deployment)),
    "deltas": Parser(lambda _: as_json(*DELTAS), change_component, ValueError),
    "code": Parser(lambda _: [CODE], lambda path: validate_code(text_of(path), ["json"])),
    "conversations": Parser(lambda _: as_json(*CONVERSATIONS), read_conversation, ()),
    "request": Parser(
        lambda _: as_json(otlp.document(otlp.ROOT, otlp.CHILD)),
        lambda path: decode_request(path.read_bytes(), protobuf=False),
        ValueError,
    ),
    "sizes": Parser(lambda _: [b"1.5 MiB"], lambda path: parse_bytes(text_of(path)), BadParameter),
    "agents": Parser(site_files("agents.yaml"), lambda path: read_agent_list(path, {})),
    "profiles": Parser(site_files("profiles/*.yaml"), Profile.read),
    "cases": Parser(site_files("evals/example.*.yaml"), named(".yaml", read_cases)),
    "sources": Parser(source_seeds, read_site_sources),
    "records": Parser(
        lambda _: as_json(PRICE, [PRICE]), lambda path: files.parse_records(path.read_bytes(), path)
    ),
}
