"""The conditions that runs and spans have in common."""

from collections.abc import Callable, Iterable, Mapping
from datetime import UTC, date, datetime, timedelta
from typing import Any, TypedDict

import pandas as pd

from workbench.analysis.tags import Tagging
from workbench.journal.annotations import Annotation, ScoreValue
from workbench.journal.context import context_attributes
from workbench.values.snapshot import snapshot

When = datetime | date | timedelta | str


class RunFilter(TypedDict, total=False):
    tags: Mapping[str, object] | None
    session: object
    user: object
    failed: bool | None
    since: When | None
    until: When | None
    score: Mapping[str, ScoreValue | Callable[[Any], object]] | None


class Conditions:
    def __init__(self, caller: str, where: RunFilter, known: Iterable[str]) -> None:
        if unknown := where.keys() - set(known):
            raise TypeError(f"{caller} has no filter {min(unknown)!r}. It has {', '.join(known)}.")
        told = context_attributes(None, None, where.get("tags"))
        self.tags = Tagging().within(told, lambda value: value).tags
        given = {"session": where.get("session"), "user": where.get("user")}
        self.ids = {name: _ids(ids) for name, ids in given.items() if ids is not None}
        """The sessions and the users, if any were named."""
        self.failed = where.get("failed")
        if self.failed not in (None, True, False):
            raise TypeError(f"failed must be True or False, not {self.failed!r}")
        self.scores = where.get("score") or {}
        if not isinstance(self.scores, Mapping):
            raise TypeError("score must be a dict from a name to a value or a function")
        since, until = where.get("since"), where.get("until")
        self.times = range(
            -(2**63) if since is None else _nanoseconds("since", since),
            2**63 if until is None else _nanoseconds("until", until),
        )

    @property
    def has_tagging(self) -> bool:
        return bool(self.ids or self.tags)

    def fits(self, tagging: Tagging) -> bool:
        is_whose = all(getattr(tagging, name) in ids for name, ids in self.ids.items())
        return is_whose and all(tag in tagging.tags.items() for tag in self.tags.items())

    def holds_for(self, annotations: Iterable[Annotation]) -> bool:
        """By the newest score of each name."""
        values = {each.name: each.value for each in annotations}
        return all(
            name in values
            and (wanted(values[name]) if callable(wanted) else wanted == values[name])
            for name, wanted in self.scores.items()
        )


def _ids(given: Any) -> set[str]:
    """One or several, as `wb.context` writes them."""
    return {
        str(snapshot(each)) for each in (given if pd.api.types.is_list_like(given) else [given])
    }


def _nanoseconds(what: str, when: When) -> int:
    """A time without a zone is in UTC, as the frames show it. A `timedelta` is that long ago."""
    try:
        if isinstance(when, timedelta):
            when = datetime.now(UTC) - abs(when)
        elif isinstance(when, str):
            # Only ISO 8601, since 01/02/2026 is two different days.
            datetime.fromisoformat(when := when.strip())
        elif not isinstance(when, date):
            raise ValueError
        return int(pd.Timestamp(when).value)
    except (OverflowError, ValueError):
        raise ValueError(
            f"{what} must be a datetime, a timedelta or text such as '2026-01-31 14:00', "
            f"in the years 1678 to 2261, not {when!r}"
        ) from None
