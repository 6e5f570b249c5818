"""The grounding rules: do an answer's citations match what its trace shows?

They read documents that an agent wrote or a person edited, so they assume nothing of their shape.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from workbench.harness.contract import spans as keys
from workbench.harness.contract.documents import Json
from workbench.harness.contract.hashing import content_hash
from workbench.harness.contract.ids import child_ref, input_ref
from workbench.harness.contract.spans import ContractSpan
from workbench.harness.errors import brief

Source = tuple[str, str]
"""An id and a hash."""

_HASH = re.compile(r"[0-9a-f]{64}")


def objects(value: object) -> list[Json]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def source_of(item: Json) -> Source:
    return str(item.get("source_id")), str(item.get("content_hash"))


def grounded_on_entries(value: object, path: str = "payload") -> Iterator[tuple[str, Any]]:
    """Each `grounded_on`, at any depth, with the path of the object that holds it."""
    if isinstance(value, dict):
        if "grounded_on" in value:
            yield path, value["grounded_on"]
        for key, item in value.items():
            yield from grounded_on_entries(item, f"{path}.{key}")
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from grounded_on_entries(item, f"{path}.{index}")


def _well_formed(ref: object) -> bool:
    return (
        isinstance(ref, dict)
        and ref.keys() == {"source_id", "content_hash"}
        and all(isinstance(value, str) and value.strip() for value in ref.values())
        and _HASH.fullmatch(ref["content_hash"]) is not None
    )


def _named(source: Source) -> str:
    return f"{brief(source[0], 120)} (hash {source[1][:12]})"


@dataclass
class GroundingCase:
    """An envelope, or the one that an agent's result would become, with its trace."""

    envelope: Json
    spans: list[ContractSpan]

    @cached_property
    def mode(self) -> str:
        return str(self.envelope.get("grounding_mode"))

    @cached_property
    def succeeded(self) -> bool:
        outcome = self.envelope.get("outcome")
        return isinstance(outcome, dict) and outcome.get("status") == "succeeded"

    @cached_property
    def roots(self) -> list[ContractSpan]:
        return [span for span in self.spans if span.parent_id is None]

    @cached_property
    def input(self) -> Source:
        stated = self.roots[0].attributes.get(keys.INPUT_HASH) if self.roots else None
        return input_ref(str(self.envelope.get("invocation_id"))), str(stated)

    @cached_property
    def citations(self) -> list[tuple[str, Source]]:
        entries = grounded_on_entries(self.envelope.get("payload"))
        return [
            (at, source_of(r)) for at, refs in entries for r in objects(refs) if _well_formed(r)
        ]

    @cached_property
    def refs(self) -> list[Source]:
        return list(dict.fromkeys(source for _, source in self.citations))

    @cached_property
    def evidence(self) -> list[Json]:
        return objects(self.envelope.get("evidence"))

    @cached_property
    def retrievals(self) -> list[ContractSpan]:
        return [span for span in self.spans if span.does("retrieval")]

    @cached_property
    def retrieved(self) -> dict[Source, ContractSpan]:
        """Where both recorded a source, the harness's span. A failed retrieval fetched nothing."""
        ordered = sorted(self.retrievals, key=lambda span: span.observed)
        return {span_source(span): span for span in ordered if not span.error}

    @cached_property
    def chats(self) -> list[ContractSpan]:
        return [span for span in self.spans if span.does("chat")]

    @cached_property
    def children(self) -> set[Source]:
        return {
            (child_ref(str(each.get("delegated_invocation_id"))), str(each.get("content_hash")))
            for each in objects(self.envelope.get("delegations"))
        }


def span_source(span: ContractSpan) -> Source:
    return str(span.attributes.get(keys.SOURCE_ID)), str(span.attributes.get(keys.CONTENT_HASH))


def _one_tree(case: GroundingCase) -> Iterator[str]:
    if len(case.roots) != 1:
        yield f"the trace has {len(case.roots)} root spans, not one"
    if not case.roots:
        return
    root = case.roots[0]
    below: dict[str | None, list[str]] = defaultdict(list)
    for span in case.spans:
        below[span.parent_id].append(span.span_id)
    descendants, reached = set(), [root.span_id]
    while reached:
        descendants.add(span_id := reached.pop())
        reached += below.pop(span_id, [])
    for span_id, count in Counter(span.span_id for span in case.spans).items():
        if count > 1:
            yield f"{count} spans have the id {span_id}"
    reserved = (keys.MODE, keys.INPUT_HASH, keys.OUTCOME)
    for span in case.spans:
        name = f"span {brief(span.name, 60)} ({span.span_id})"
        if span.trace_id != root.trace_id:
            yield f"{name} is in another trace"
        elif span.parent_id and span.span_id not in descendants:
            yield f"{name} does not descend from the root"
        if span is not root:
            yield from (f"{name} has the root's {k}" for k in reserved if k in span.attributes)
    yield from (f"the root span lacks {key}" for key in reserved if key not in root.attributes)
    if case.mode != (traced := root.attributes.get(keys.MODE)):
        yield f"the envelope's mode is {brief(case.mode)}, but the root's is {brief(traced)}"


def _well_shaped(case: GroundingCase) -> Iterator[str]:
    yield from _one_tree(case)
    if case.mode not in RULES_OF_MODE:
        yield f"{brief(case.mode)} is not a grounding mode"
    if (payload := case.envelope.get("payload")) is not None:
        held = payload if isinstance(payload, dict) else {}
        yield from (
            f"the payload lacks {k}" for k in ("schema_class", "grounded_on") if k not in held
        )
    for path, refs in grounded_on_entries(payload):
        if not isinstance(refs, list) or not all(map(_well_formed, refs)):
            yield f"{brief(path)}.grounded_on must be a list of source_id and content_hash pairs"
    if (case.envelope.get("evidence") or []) != case.evidence:
        yield "the evidence must be a list of objects"


def _content_matches(case: GroundingCase) -> Iterator[str]:
    for item in case.evidence:
        content, source = item.get("content"), source_of(item)
        if content is None:
            continue
        if not isinstance(content, dict):
            yield f"the content of {_named(source)} is not an object"
        elif content_hash(content, str(item.get("canonicalisation"))) != source[1]:
            yield f"the content of {_named(source)} does not hash to its content_hash"


def _retrieves_first(case: GroundingCase) -> Iterator[str]:
    first = min((span.end or span.start for span in case.retrievals), default=None)
    for chat in case.chats:
        if first is None or chat.start < first:
            yield f"chat span {chat.span_id} started before any retrieval had ended"


def _cites_retrievals(case: GroundingCase) -> Iterator[str]:
    if case.succeeded and not case.refs:
        yield "the answer cites nothing"
    for ref in case.refs:
        if ref not in case.retrieved:
            yield f"{_named(ref)} is cited, but was never retrieved"


def _evidence_was_retrieved(case: GroundingCase) -> Iterator[str]:
    hashes = {content for _, content in case.retrieved}
    for source in map(source_of, case.evidence):
        if source[1] not in hashes:
            yield f"{_named(source)} is in the evidence, but was never retrieved"


def _refs_have_evidence(case: GroundingCase) -> Iterator[str]:
    hashes = {source_of(item)[1] for item in case.evidence}
    for ref in case.refs:
        if ref[1] not in hashes:
            yield f"{_named(ref)} is cited, but is not in the evidence"


def _retrieves_nothing(case: GroundingCase) -> Iterator[str]:
    for span in case.retrievals:
        yield f"mode {case.mode} allows no retrieval, but span {span.span_id} is one"


def _rests_on_the_input_alone(case: GroundingCase) -> Iterator[str]:
    for source in dict.fromkeys([*case.refs, *map(source_of, case.evidence)]):
        if source != case.input:
            yield f"{_named(source)} is not this invocation's input"


def _has_the_input_as_evidence(case: GroundingCase) -> Iterator[str]:
    if case.succeeded and case.input not in map(source_of, case.evidence):
        yield "the evidence lacks the input"


def _calls_no_model(case: GroundingCase) -> Iterator[str]:
    for span in case.chats:
        yield f"mode none allows no model call, but span {span.span_id} is one"


def _strangers(case: GroundingCase, sources: list[Source]) -> Iterator[str]:
    for source in sources:
        if source != case.input and source not in case.children:
            yield f"{_named(source)} is neither the input nor a delegated invocation"


RULES: dict[str, Callable[[GroundingCase], Iterator[str]]] = {
    "G0": _well_shaped,
    "E1": _content_matches,
    "G1": _retrieves_first,
    "G2": _cites_retrievals,
    "G3": _evidence_was_retrieved,
    "G4": _refs_have_evidence,
    "R1": _retrieves_nothing,
    "R2": _rests_on_the_input_alone,
    "R3": _has_the_input_as_evidence,
    "N1": _calls_no_model,
    "D1": lambda case: _strangers(case, case.refs),
    "D2": lambda case: _strangers(case, [*map(source_of, case.evidence)]),
    "D3": _has_the_input_as_evidence,
}
RULES_OF_MODE = {
    "retrieval": ("G1", "G2", "G3", "G4"),
    "input_only": ("R1", "R2", "R3"),
    "none": ("R1", "R2", "R3", "N1"),
    "delegation": ("R1", "G4", "D1", "D2", "D3"),
}


def lint(case: GroundingCase) -> list[str]:
    """The violations, each starting with its rule's id."""
    applying = ("G0", "E1", *RULES_OF_MODE.get(case.mode, ()))
    return [f"{rule}: {violation}" for rule in applying for violation in RULES[rule](case)]
