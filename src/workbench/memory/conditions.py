"""A `MemoryFilter` as SQL over the `entries` table."""

import json
from dataclasses import dataclass
from datetime import datetime

from workbench.memory.models import MemoryFilter
from workbench.memory.rows import to_microseconds
from workbench.values.snapshot import valid_text

_SQL = {
    "scope": "scope = :scope",
    "memory_type": "memory_type = :memory_type",
    "source_agent": "source_agent = :source_agent",
    "min_confidence": "confidence >= :min_confidence",
    "min_reliability": "reliability_score >= :min_reliability",
    "created_after": "created_at >= :created_after",
    "created_before": "created_at < :created_before",
    "metadata": "includes(metadata, :metadata)",
}
_SKILL_SQL = {
    "skill_name": "name = :skill_name",
    "skill_min_version": "version >= :skill_min_version",
}


@dataclass(frozen=True)
class Conditions:
    """The fields of a filter that are set and that apply. Hashable, to key a cache."""

    values: tuple[tuple[str, object], ...]

    @classmethod
    def of(cls, filters: MemoryFilter) -> "Conditions":
        applicable = _SQL | _SKILL_SQL if filters.memory_type == "procedural" else _SQL
        given = ((name, getattr(filters, name)) for name in applicable)
        return cls(tuple((name, _bound(value)) for name, value in given if value not in (None, {})))

    @property
    def parameters(self) -> dict[str, object]:
        return dict(self.values)

    @property
    def each(self) -> dict[str, str]:
        return {name: (_SQL | _SKILL_SQL)[name] for name, _ in self.values}

    @property
    def where(self) -> str:
        return " AND ".join(self.each.values()) or "TRUE"


def _bound(value: object) -> object:
    match value:
        case str():
            return valid_text(value)
        case datetime():
            return to_microseconds(value)
        case dict():
            return json.dumps(value, sort_keys=True)
        case _:
            return value
