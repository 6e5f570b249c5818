"""What the harness does for a running agent, and so records at first hand."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import Field, TypeAdapter, ValidationError

from workbench.harness.contract import spans as keys
from workbench.harness.contract.documents import Document, Json, Text
from workbench.harness.contract.hashing import Canonicalisation, content_hash
from workbench.harness.contract.ids import now
from workbench.harness.errors import CallerError, brief, faults
from workbench.harness.runtime.trace import Trace
from workbench.harness.site.sources import PinnedCopy, Sources

if TYPE_CHECKING:
    from pydantic_ai.models import Model


class _Retrieve(Document):
    operation: Literal["retrieve"]
    snapshot_ref: Text
    source_id: Text
    canonicalisation: Canonicalisation = "dd-json-document-v1"


class _Read(Document):
    operation: Literal["read_snapshot"]
    snapshot_ref: Text
    unless_sha256: str | None = None


class _Chat(Document):
    operation: Literal["chat"]
    prompt: Text
    instructions: str | None = None


_Asked = _Retrieve | _Read | _Chat
_ASKED: TypeAdapter[_Asked] = TypeAdapter(Annotated[_Asked, Field(discriminator="operation")])


class Services:
    def __init__(self, trace: Trace, sources: Sources, model: Model | str | None) -> None:
        self._trace, self._sources, self._model = trace, sources, model
        self.usage: Json = {}

    async def perform(self, data: Json) -> Json:
        try:
            asked = _ASKED.validate_python(data)
        except ValidationError as error:
            raise CallerError(f"The operation is invalid: {faults(error)}.") from None
        if isinstance(asked, _Chat):
            return await self._chat(asked)
        if (snapshot := self._sources.get(asked.snapshot_ref)) is None:
            wanted, held = brief(asked.snapshot_ref, 120), brief(", ".join(self._sources) or "none")
            raise CallerError(f"The harness has no copy of {wanted}. It has: {held}.")
        if isinstance(asked, _Read):
            return self._read(asked, snapshot)
        return self._retrieve(asked, snapshot)

    def _retrieve(self, asked: _Retrieve, snapshot: PinnedCopy) -> Json:
        if (record := snapshot.records.get(asked.source_id)) is None:
            raise CallerError(f"{snapshot.ref} does not hold {brief(asked.source_id, 120)}.")
        hashed = content_hash(record, asked.canonicalisation)
        attributes = {
            keys.SOURCE_ID: asked.source_id,
            keys.CONTENT_HASH: hashed,
            "dd.snapshot_ref": snapshot.ref,
        }
        with self._trace.span(
            "retrieval", attributes, {"input": asked.source_id, "output": record}
        ):
            return {
                "source_id": asked.source_id,
                "hash_algorithm": "sha256",
                "canonicalisation": asked.canonicalisation,
                "content_hash": hashed,
                "snapshot_ref": snapshot.ref,
                "retrieved_at": now(),
                "content": record,
            }

    def _read(self, asked: _Read, snapshot: PinnedCopy) -> Json:
        attributes = {"gen_ai.tool.name": "read_snapshot", "dd.snapshot_ref": snapshot.ref}
        about = {"snapshot_ref": snapshot.ref, "sha256": snapshot.sha256}
        with self._trace.span("execute_tool", attributes, {"output": about}):
            known = asked.unless_sha256 == snapshot.sha256
            return about | ({} if known else {"records": snapshot.records})

    async def _chat(self, asked: _Chat) -> Json:
        if self._model is None:
            raise CallerError("The harness has no model. Set DD_MODEL.")
        from pydantic_ai.direct import model_request
        from pydantic_ai.messages import ModelRequest

        name = self._model if isinstance(self._model, str) else self._model.model_name
        shown: Json = {"input": asked.prompt}
        message = ModelRequest.user_text_prompt(asked.prompt, instructions=asked.instructions)
        with self._trace.span("chat", {keys.MODEL_ID: name}, shown) as span:
            try:
                response = await model_request(self._model, [message], instrument=False)
            except Exception as error:
                raise CallerError(f"The model failed: {brief(error)}") from error
            shown["output"] = text = response.text or ""
            self.usage["model_id"] = span.attributes[keys.MODEL_ID] = response.model_name or name
            for key in ("input_tokens", "output_tokens"):
                count = span.attributes[f"gen_ai.usage.{key}"] = getattr(response.usage, key)
                self.usage[key] = self.usage.get(key, 0) + count
        return {"text": text}
