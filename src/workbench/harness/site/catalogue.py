"""A catalogue of standards, as the flat records that the adviser ranks and evidence hashes."""

import json
from pathlib import Path

from workbench.harness.contract.documents import Json
from workbench.harness.contract.hashing import REGISTRY_FIELDS
from workbench.harness.errors import HarnessError
from workbench.harness.files import parse_json, parse_records, read_bytes

CATALOGUE_REF = "standards-catalogue"
"""The name that the adviser asks the harness for."""


def _listed(path: Path) -> list[Json]:
    data = read_bytes(path)
    try:
        whole = parse_json(data, path)
    except HarnessError:
        whole = None
    # A page of FAIRsharing's API has its records under `data`.
    listed = whole.get("data") if isinstance(whole, dict) else whole
    return parse_records(json.dumps(listed).encode() if isinstance(listed, list) else data, path)


def _flat(record: Json) -> Json:
    merged = {"fairsharing_id": record.get("id")} | record
    if isinstance(attributes := record.get("attributes"), dict):
        metadata = attributes.get("metadata")
        # The attributes' own name and description are prefixed with "FAIRsharing record for".
        inner = {k: v for k, v in metadata.items() if v} if isinstance(metadata, dict) else {}
        merged |= attributes | inner
    kept = (*REGISTRY_FIELDS, "provenance")
    return {key: merged[key] for key in kept if merged.get(key) is not None}


def flat_catalogue(export: Path) -> bytes:
    """JSON Lines, from flat records or those of FAIRsharing's API."""
    records = [_flat(record) for record in _listed(export)]
    if not records:
        raise HarnessError(f"{export} holds no records.")
    ids = set()
    for number, record in enumerate(records, 1):
        if lacking := [k for k in ("fairsharing_id", "name", "record_type") if k not in record]:
            raise HarnessError(f"Record {number} of {export} has no {' or '.join(lacking)}.")
        record["fairsharing_id"] = key = str(record["fairsharing_id"])
        if key in ids:
            raise HarnessError(f"{export} has the id {key} twice.")
        ids.add(key)
    return "".join(f"{json.dumps(record)}\n" for record in records).encode()
