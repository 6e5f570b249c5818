"""What an agent's function is given, to fetch, cite and delegate with."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from workbench.harness.contract import spans as keys
from workbench.harness.contract.documents import Evidence, Json, Ref
from workbench.harness.contract.hashing import Canonicalisation, content_hash, digest
from workbench.harness.contract.ids import child_ref, input_ref, now
from workbench.harness.contract.spans import ContractSpan
from workbench.harness.errors import HarnessError, brief
from workbench.harness.runtime.requests import Input, new_request, read_input
from workbench.harness.transport import wire
from workbench.journal.ids import new_trace_id
from workbench.values.limits import DEFAULT_LIMITS

if TYPE_CHECKING:
    from workbench.harness.transport.client import Client

_snapshots: dict[str, Snapshot] = {}


@dataclass(frozen=True)
class Source:
    """Something that was retrieved. `ref` cites it."""

    content: Json
    ref: Ref


@dataclass(frozen=True, eq=False)
class Snapshot:
    """A whole pinned copy. It is shared between calls, so leave it as it is."""

    ref: str
    sha256: str
    records: dict[str, Json]


class Call:
    """One invocation, from the agent's side. Whatever it fetches becomes evidence.

    Attributes:
        statement: Set it to say what a success did.
        approved: A person approved after this agent had referred or suspended the same input.
        request, input_ref: The request, and the ref that cites its input.
    """

    def __init__(
        self, request: Json, metadata: dict[str, str], client: Callable[[], Client]
    ) -> None:
        self.request = request
        self.statement = "Done."
        """What the envelope says of a success."""
        self.approved = wire.RESUMES in metadata
        """A person approved, after this agent had referred or suspended the same input."""
        self.may_delegate = wire.DELEGATION_TOKEN in metadata
        self.input_ref = Ref(
            source_id=metadata.get(wire.INPUT_REF) or input_ref(request["invocation_id"]),
            content_hash=metadata.get(wire.INPUT_HASH) or digest(request["input"]),
        )
        self._metadata, self._client = metadata, client
        parent = metadata.get(wire.TRACEPARENT, "").split("-")
        self._trace_id = parent[1] if len(parent) == 4 else new_trace_id()
        self._parent_id = parent[2] if len(parent) == 4 else None
        self._spans: list[ContractSpan] = []
        self._evidence: dict[tuple[str, str], Json] = {}
        self._usage: Json = {}

    async def retrieve(
        self,
        snapshot_ref: str,
        source_id: str,
        *,
        canonicalisation: Canonicalisation = "dd-json-document-v1",
    ) -> Source:
        """Have the harness fetch a record from its pinned copy. Citations of it are observed."""
        evidence = await self._operate(
            operation="retrieve",
            snapshot_ref=snapshot_ref,
            source_id=source_id,
            canonicalisation=canonicalisation,
        )
        return self._keep(evidence)

    async def snapshot(self, snapshot_ref: str) -> Snapshot:
        """All records of a pinned copy, by id, to search in. To cite one, `retrieve` it."""
        known = _snapshots.get(snapshot_ref)
        found = await self._operate(
            operation="read_snapshot",
            snapshot_ref=snapshot_ref,
            unless_sha256=known.sha256 if known else None,
        )
        if known is None or "records" in found or known.ref != found["snapshot_ref"]:
            records = found.get("records", known.records if known else {})
            known = Snapshot(found["snapshot_ref"], found["sha256"], records)
            _snapshots[snapshot_ref] = known
        return known

    async def chat(self, prompt: str, *, instructions: str | None = None) -> str:
        """Ask the site's model, through the harness."""
        answered = await self._operate(operation="chat", prompt=prompt, instructions=instructions)
        return str(answered["text"])

    async def delegate(self, agent_id: str, input: Input) -> Source:
        """Run another agent. The `content` is its envelope, whatever the outcome.

        The child passes every check. This needs `may_delegate`: a child can't delegate, nor an
        agent to itself.
        """
        request = new_request(agent_id, read_input(input), self.request.get("requirement_ids", ()))
        envelope = await self._call_back(
            wire.DELEGATE_URL, wire.DELEGATION_TOKEN, wire.ENVELOPE_JSON, request
        )
        ref = Ref(source_id=child_ref(envelope["invocation_id"]), content_hash=digest(envelope))
        self._keep(_evidence(ref, "dd-envelope-json-v1"))
        return Source(envelope, ref)

    def report_retrieval(
        self,
        source_id: str,
        content: Mapping[str, Any],
        *,
        snapshot_ref: str | None = None,
        source_uri: str | None = None,
        canonicalisation: Canonicalisation = "dd-json-document-v1",
    ) -> Source:
        """Tell of something that the agent fetched by itself. Citations of it are self-reported.

        By default, the site needs a pinned copy under `snapshot_ref`.
        """
        record = copy.deepcopy(dict(content))
        ref = Ref(source_id=source_id, content_hash=content_hash(record, canonicalisation))
        origin = {"snapshot_ref": snapshot_ref, "source_uri": source_uri, "retrieved_at": now()}
        with self._span(
            "retrieval", {keys.SOURCE_ID: source_id, keys.CONTENT_HASH: ref.content_hash}
        ):
            return self._keep(_evidence(ref, canonicalisation) | origin | {"content": record})

    @contextmanager
    def report_chat(self, model_id: str) -> Iterator[dict[str, int]]:
        """Around a model call of the agent's own. Set `input_tokens` and `output_tokens` in it."""
        tokens: dict[str, int] = {}
        self._usage["model_id"] = model_id
        with self._span("chat", {keys.MODEL_ID: model_id}) as span:
            yield tokens
            for key in tokens.keys() & {"input_tokens", "output_tokens"}:
                span.attributes[f"gen_ai.usage.{key}"] = tokens[key]
                self._usage[key] = self._usage.get(key, 0) + tokens[key]

    def report_tool(self, name: str) -> AbstractContextManager[object]:
        """Around a tool call of the agent's own."""
        return self._span("execute_tool", {"gen_ai.tool.name": name})

    @contextmanager
    def _span(self, name: str, attributes: Json) -> Iterator[ContractSpan]:
        span = ContractSpan(name, self._trace_id, self._parent_id, attributes)
        self._spans.append(span)
        try:
            yield span
        except Exception as error:
            span.error = brief(f"{type(error).__name__}: {error}")
            raise
        finally:
            span.finish()

    def _keep(self, given: Json) -> Source:
        item = Evidence.model_validate(given)
        self._evidence[item.source_id, item.content_hash] = item.to_json()
        ref = Ref(source_id=item.source_id, content_hash=item.content_hash)
        return Source(copy.deepcopy(item.content), ref)

    async def _operate(self, **asked: str | None) -> Json:
        return await self._call_back(wire.HARNESS_URL, wire.HARNESS_TOKEN, wire.RESULT_JSON, asked)

    async def _call_back(self, url_key: str, token_key: str, artifact: str, data: Json) -> Json:
        url, token = self._metadata.get(url_key), self._metadata.get(token_key)
        if not url or not token:
            raise HarnessError(f"The harness gave this call no {token_key}.")
        call = wire.new_call(data, {token_key: token})
        most = DEFAULT_LIMITS.import_bytes
        return await self._client().send(url, token, call, artifact, seconds=None, most_bytes=most)

    def _reply(self, result: Json, *, rests_on_input: bool) -> Json:
        """For the kit: the artifact's content."""
        own = [_evidence(self.input_ref, "dd-input-json-v1")] if rests_on_input else []
        evidence = [*own, *self._evidence.values()]
        spans = [span.to_line() for span in self._spans]
        return {"result": result | {"evidence": evidence} | self._usage, "spans": spans}

    def _fetched(self) -> list[Json]:
        return [{"source_id": name, "content_hash": hashed} for name, hashed in self._evidence]


def _evidence(ref: Ref, canonicalisation: Canonicalisation) -> Json:
    return ref.to_json() | {"hash_algorithm": "sha256", "canonicalisation": canonicalisation}
