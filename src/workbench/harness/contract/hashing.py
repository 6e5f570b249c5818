"""Content hashes, and the canonical forms that they are taken of."""

import json
from hashlib import sha256
from typing import Any, Literal

Canonicalisation = Literal[
    "dd-input-json-v1", "dd-json-document-v1", "dd-envelope-json-v1", "json-sorted-utf8-v1"
]
REGISTRY_FIELDS = (
    "fairsharing_id",
    "doi",
    "name",
    "abbreviation",
    "record_type",
    "status",
    "description",
    "subjects",
    "domains",
)


def canonical(value: object) -> bytes:
    """Raises `ValueError` or `TypeError` for what JSON can't hold."""
    return json.dumps(
        value, sort_keys=True, separators=(",", ":"), ensure_ascii=False, allow_nan=False
    ).encode()


def digest(value: object) -> str:
    return sha256(canonical(value)).hexdigest()


def content_hash(content: dict[str, Any], canonicalisation: str) -> str:
    if canonicalisation != "json-sorted-utf8-v1":
        return digest(content)
    return digest({field: _sorted(content.get(field)) for field in REGISTRY_FIELDS})


def _sorted(value: object) -> object:
    if not isinstance(value, list):
        return value
    return sorted(value, key=lambda item: item.encode() if type(item) is str else canonical(item))
