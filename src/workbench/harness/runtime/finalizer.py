"""From a result to a checked envelope, and the files that go with it."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING

from workbench.harness.checks.grounding import GroundingCase
from workbench.harness.checks.verdicts import Grounding, SourceCheck, check_grounding, check_sources
from workbench.harness.contract import spans as keys
from workbench.harness.contract.documents import CONTRACT_VERSION, Envelope, Json, Result
from workbench.harness.contract.hashing import digest
from workbench.harness.contract.ids import spell_time
from workbench.harness.records import record as names
from workbench.harness.records.invocation import Invocation
from workbench.harness.records.record import FORMAT, Record
from workbench.harness.records.store import RunStore, as_file
from workbench.harness.runtime.gates import failure
from workbench.harness.site.loading import Site

if TYPE_CHECKING:
    from workbench.harness.runtime.invocation_runner import InvocationRunner

_QUOTED_VIOLATIONS = 10


class Finalizer:
    _grounding: Grounding
    _sources: SourceCheck

    def __init__(self, invocation: InvocationRunner, site: Site, result: Result) -> None:
        self._invocation, self._site = invocation, site
        self._usage = result.usage() | invocation.services.usage
        self._withheld: Json | None = None
        root = invocation.trace.root
        root.attributes[keys.OUTCOME] = result.outcome.status
        self._check(self._envelope(result))
        if violations := [*self._grounding.violations, *self._sources.violations]:
            result = self._withhold(result, violations)
        root.attributes[keys.OUTCOME] = result.outcome.status
        if result.outcome.status == "failed" and result.problem:
            root.error = f"{result.problem.title}. {result.problem.detail}"
        root.finish()
        self.envelope = self._envelope(result)
        Envelope.model_validate(self.envelope)

    def _check(self, envelope: Json) -> None:
        trace, shown = self._invocation.trace, dict[str, object]()
        with trace.check("grounding_lint", shown) as span:
            self._grounding = check_grounding(GroundingCase(envelope, trace.spans))
            span.error = "\n".join(self._grounding.violations) or None
            shown["output"] = str(self._grounding)
        with trace.check("source_check", shown := {}) as span:
            strict = self._site.profile.rules.refuse_unresolved_evidence
            self._sources = check_sources(envelope, self._site.sources, refuse_unresolved=strict)
            span.error = "\n".join(self._sources.violations) or None
            shown["output"] = str(self._sources)

    def _withhold(self, result: Result, violations: list[str]) -> Result:
        answer = result.model_dump(include={"outcome", "payload", "evidence"}, exclude_none=True)
        self._withheld = {"format": FORMAT, "withheld": True, **answer}
        if result.outcome.status == "succeeded":
            more = len(violations) - _QUOTED_VIOLATIONS
            quoted = violations[:_QUOTED_VIOLATIONS] + [f"and {more:,} more"] * (more > 0)
            return failure("grounding-violation", "; ".join(quoted))
        rules = ", ".join(dict.fromkeys(violation[:2] for violation in violations))
        statement = f"{result.outcome.statement} (It broke {rules}, so any evidence is withheld.)"
        outcome = result.outcome.model_copy(update={"statement": statement})
        return Result(outcome=outcome, problem=result.problem)

    def _envelope(self, result: Result) -> Json:
        invocation, profile = self._invocation, self._site.profile
        request, spec, root = invocation.request, invocation.spec, invocation.trace.root
        given = request["input"].get("schema_class")
        made = spec.payload if result.payload is not None else None
        energy = {"energy_estimate_j": None, "energy_method": "not_measured"}
        envelope = {
            "invocation_id": invocation.id,
            "conversation_id": request.get("conversation_id"),
            "parent_invocation_id": request.get("parent_invocation_id"),
            "agent_id": spec.agent_id,
            "agent_version": spec.version,
            "completed_at": spell_time(root.end or root.start),
            "contract_version": CONTRACT_VERSION,
            "grounding_mode": spec.grounding_mode,
            "policy_bundle_ref": profile.ref,
            "policy_digest": profile.digest,
            "acting_for": dict(invocation.acting_for),
            "input_schema": spec.schemas[given].digest if given in spec.accepts else None,
            "payload_schema": spec.schemas[made].digest if made else None,
            "outcome": result.outcome.to_json(),
            "problem": result.problem.to_json() if result.problem else None,
            "payload": result.payload,
            "evidence": [item.to_json() for item in result.evidence],
            "delegations": invocation.delegations or None,
            "telemetry": {"trace_id": root.trace_id, **self._usage, **energy},
            "requires_human_review": True,
        }
        return {key: value for key, value in envelope.items() if value is not None}

    def store(self, store: RunStore) -> Invocation:
        invocation, trace, envelope = self._invocation, self._invocation.trace, self.envelope
        spans = [span.to_json() for span in trace.spans]
        sealed = {names.REQUEST: invocation.request, names.ENVELOPE: envelope, names.SPANS: spans}
        files = {
            names.SPANS: "".join(f"{json.dumps(span)}\n" for span in spans).encode(),
            "grounding.txt": f"{self._grounding}\n".encode(),
            "sources.txt": f"{self._sources}\n".encode(),
        }
        if self._withheld:
            sealed[names.WITHHELD] = self._withheld
            files[names.WITHHELD] = as_file(self._withheld)
        if invocation.rejected is not None:
            # As ASCII, since it may hold what UTF-8 can't.
            kept = {"format": FORMAT, "rejected": True, "reply": invocation.rejected}
            files[names.REJECTED] = json.dumps(kept).encode()
        record = Record(
            invocation_id=invocation.id,
            run_id=trace.run_id,
            root_span_id=trace.root.span_id,
            started_at=spell_time(trace.root.start),
            action_class=invocation.spec.action_class,
            agent_called=invocation.agent_called,
            agent_url=invocation.agent_url,
            grounding=self._grounding,
            sources=self._sources,
            refuses_unresolved=self._site.profile.rules.refuse_unresolved_evidence,
            approval=invocation.approval,
            seal={name: digest(document) for name, document in sealed.items()},
        )
        files[names.RECORD] = as_file(record.model_dump(exclude_none=True))
        if self._site.write_crate:
            from workbench.harness.records.crate import CRATE, crate_of

            written = {name: as_file(sealed[name]) for name in (names.REQUEST, names.ENVELOPE)}
            files[CRATE] = crate_of(envelope, record, written | files, self._site.publisher)
        used = {envelope.get("input_schema"), envelope.get("payload_schema")}
        schemas = {s.digest: s.json_schema for s in invocation.spec.schemas.values()}
        store.finish(envelope, files, {name: schemas[name] for name in schemas.keys() & used})
        return Invocation(store.folder / invocation.id, envelope)
