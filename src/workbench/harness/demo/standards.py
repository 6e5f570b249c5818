"""Recommends standards for a dataset, from the catalogue that the site has pinned."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from typing import Literal, NamedTuple

from pydantic import Field

from workbench.harness import Abstain, Call, HarnessError, Ref, agent
from workbench.harness.contract.documents import Json
from workbench.harness.demo.base import VERSION, Closed
from workbench.harness.demo.ranking import RankedRecord, TermIndex, readiness, search_terms
from workbench.harness.kit.call import Snapshot
from workbench.harness.site.catalogue import CATALOGUE_REF

Kind = Literal[
    "controlled_vocabulary", "ontology", "terminology_unclassified", "data_format", "field_format"
]

FLOOR = 0.4
_MOST_TERMINOLOGIES, _MOST_FORMATS = 5, 2
_TEMPORAL = {"date", "time", "datetime", "timestamp", "duration", "year", "yearmonth"}
_ABBREVIATIONS = {"tab-separated-values": "tsv", "ld+json": "json-ld", "geo+json": "geojson"}


class DataField(Closed):
    name: str
    field_type: str | None = Field(None, description="Such as string, number, date or datetime.")
    field_description: str | None = None
    field_format: str | None = Field(None, description="Such as %Y-%m-%d.")


class DatasetProfile(Closed):
    title: str | None = None
    description: str | None = None
    keywords: list[str] = Field([])
    themes: list[str] = Field([], description="Subjects, such as Soil Science.")
    media_types: list[str] = Field([], description="Such as text/csv.")
    fields: list[DataField] = Field([])


class Recommendation(Closed):
    kind: Kind
    target: str
    name: str
    score: float
    rationale: str
    rationale_derivation: Literal["template"] = "template"
    grounded_on: list[Ref]


class Searched(Closed):
    snapshot_ref: str
    records: int
    terms: list[str]
    provenance: str | None = None


class Recommendations(Closed):
    items: list[Recommendation]
    searched: Searched


class _Choice(NamedTuple):
    source_id: str
    kind: Kind
    score: float
    rationale: str
    target: str = "dataset"


@lru_cache(maxsize=1)
def _index(snapshot: Snapshot) -> TermIndex:
    return TermIndex(snapshot.records)


def _kind(record: Json) -> Kind | None:
    if record.get("record_type") == "model_and_format":
        return "data_format"
    if record.get("record_type") != "terminology_artefact":
        return None
    for text in (str(record.get("name")).lower(), str(record.get("description")).lower()):
        if "ontolog" in text:
            return "ontology"
        if re.search("vocabular|thesaur|subject headings", text):
            return "controlled_vocabulary"
    return "terminology_unclassified"


def _ranked(index: TermIndex, hits: list[RankedRecord], *, formats: bool) -> Iterator[_Choice]:
    for hit in hits:
        kind = _kind(index.records[hit.source_id])
        if kind and hit.score >= FLOOR and (kind == "data_format") == formats:
            shared = f" It covers {', '.join(hit.subjects)}." if hit.subjects else ""
            why = f"Its record matches: {', '.join(hit.words[:5])}.{shared}"
            yield _Choice(hit.source_id, kind, hit.score, why)


def _named(index: TermIndex, abbreviation: str) -> Iterator[tuple[str, float]]:
    for key, record in index.records.items():
        spelled = re.sub(r"\W", "", str(record.get("abbreviation"))).lower()
        if spelled == re.sub(r"\W", "", abbreviation):
            yield key, round(0.9 + 0.1 * readiness(record), 3)


def _is_time(field: DataField) -> bool:
    return re.sub(r"[\W_]", "", field.field_type or "").lower() in _TEMPORAL


def _declared(index: TermIndex, profile: DatasetProfile) -> Iterator[_Choice]:
    """The standards that the profile's media types and field types name outright."""
    for media_type in profile.media_types:
        subtype = media_type.lower().split(";")[0].strip().rpartition("/")[2].removeprefix("x-")
        for key, score in _named(index, _ABBREVIATIONS.get(subtype, subtype.rpartition(".")[2])):
            yield _Choice(key, "data_format", score, f"The dataset comes as {media_type}.")
    for key, score in islice(_named(index, "iso8601"), 1):
        for field in profile.fields:
            if _is_time(field):
                why = f"{field.name} is a {field.field_type} field."
                yield _Choice(key, "field_format", score, why, f"field:{field.name}")


@agent(
    "advisor.standards",
    version=VERSION,
    grounding="retrieval",
    derivations={
        "items.name": {"how": "registry"},
        "items.score": {"how": "lexical"},
        "items.rationale": {"how": "template", "recorded_in": "rationale_derivation"},
    },
)
async def standards(profile: DatasetProfile, call: Call) -> Recommendations:
    """Recommends vocabularies, ontologies and formats for a dataset, from a pinned catalogue."""
    topics = [*profile.keywords, *profile.themes]
    terms = search_terms([profile.title or "", profile.description or "", *topics])
    terms = terms or search_terms(field.field_description or "" for field in profile.fields)
    if not (terms or "".join(profile.media_types).strip() or any(map(_is_time, profile.fields))):
        raise Abstain("insufficient_input", "The profile holds nothing to search on.")
    try:
        snapshot = await call.snapshot(CATALOGUE_REF)
    except HarnessError as error:
        raise Abstain("registry_unavailable", f"The catalogue is unavailable. {error}") from None
    index = _index(snapshot)
    hits = index.search(terms, [*topics, *terms])
    choices = [
        *islice(_ranked(index, hits, formats=False), _MOST_TERMINOLOGIES),
        *islice(_ranked(index, hits, formats=True), _MOST_FORMATS),
        *_declared(index, profile),
    ]
    if not choices and not hits:
        raise Abstain("no_candidates_retrieved", "Nothing in the catalogue matches the profile.")
    if not choices:
        raise Abstain("no_qualifying_resource", f"No match scores {FLOOR} or more.")
    sources = {
        key: await call.retrieve(CATALOGUE_REF, key, canonicalisation="json-sorted-utf8-v1")
        for key in dict.fromkeys(choice.source_id for choice in choices)
    }
    items = [
        Recommendation(
            kind=choice.kind,
            target=choice.target,
            name=str(sources[choice.source_id].content.get("name")),
            score=choice.score,
            rationale=choice.rationale,
            grounded_on=[sources[choice.source_id].ref],
        )
        for choice in {(each.source_id, each.target): each for each in choices}.values()
    ]
    notes = dict.fromkeys(source.content.get("provenance") for source in sources.values())
    provenance = " ".join(str(note) for note in notes if note) or None
    names = ", ".join(dict.fromkeys(item.name for item in items))
    call.statement = f"It recommends {names}. {provenance or ''}".strip()
    searched = Searched(
        snapshot_ref=snapshot.ref, records=len(snapshot.records), terms=terms, provenance=provenance
    )
    return Recommendations(items=items, searched=searched)
