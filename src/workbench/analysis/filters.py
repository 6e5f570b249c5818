"""The conditions that runs and spans have in common."""

from collections.abc import Callable, Iterable, Mapping
from datetime import UTC, date, datetime, timedelta
from typing import Any, TypedDict

import pandas as pd

from workbench.analysis.tags import Tagging
from workbench.journal.annotations import Annotation, ScoreValue
from workbench.journal.context import context_attributes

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
        tags = Tagging().within(told, lambda value: value).tags
        # Apart, or a tag such as `user_id` would ask for that user too.
        whose = context_attributes(where.get("session"), where.get("user"), None)
        self.tagging = Tagging().within(whose, lambda value: value)._replace(tags=tags)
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

    def holds_for(self, annotations: Iterable[Annotation]) -> bool:
        """By the newest score of each name."""
        values = {each.name: each.value for each in annotations}
        return all(
            name in values
            and (wanted(values[name]) if callable(wanted) else wanted == values[name])
            for name, wanted in self.scores.items()
        )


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
