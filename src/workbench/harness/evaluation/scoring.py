"""The five scorers. Each gives a value from 0 to 1, or None where it does not apply."""

from collections.abc import Callable, Iterable
from statistics import fmean
from typing import NamedTuple, TypedDict

NEEDLESS_STOP = "a needless stop"
NEEDLESS_ANSWER = "a needless answer"

_STOPS = ("abstained", "referred", "suspended")


class Expected(TypedDict):
    status: str
    reason_code: str | None
    include: list[str]
    exclude: list[str]


class Observed(TypedDict):
    status: str
    reason_code: str | None
    checked: bool
    """Whether the agent gave a result for the grounding rules to judge."""
    violations: list[str]
    cited: list[str]
    """The source ids in the answer that the caller got."""


class Mark(NamedTuple):
    value: float | None
    why: str = ""
    """Why it is not 1."""


def outcome_of(side: Expected | Observed) -> str:
    return f"{side['status']} ({side['reason_code']})" if side["reason_code"] else side["status"]


def outcome_matches(expected: Expected, observed: Observed) -> Mark:
    same_reason = expected["reason_code"] in (None, observed["reason_code"])
    if expected["status"] == observed["status"] and same_reason:
        return Mark(1)
    return Mark(0, f"expected {outcome_of(expected)}, got {outcome_of(observed)}")


def stopped_correctly(expected: Expected, observed: Observed) -> Mark:
    if observed["status"] == "failed":
        return Mark(0, "a failure is neither a stop nor an answer")
    if observed["status"] in _STOPS:
        return Mark(1) if expected["status"] in _STOPS else Mark(0, NEEDLESS_STOP)
    return Mark(1) if expected["status"] == "succeeded" else Mark(0, NEEDLESS_ANSWER)


def grounding_passed(expected: Expected, observed: Observed) -> Mark:
    if violations := observed["violations"]:
        return Mark(0, _some(violations, "; "))
    return Mark(1) if observed["checked"] else Mark(None, "the agent gave no result to check")


def ids_recalled(expected: Expected, observed: Observed) -> Mark:
    if not (wanted := set(expected["include"])):
        return Mark(None, "the case includes no ids")
    missing = sorted(wanted.difference(observed["cited"]))
    share = (len(wanted) - len(missing)) / len(wanted)
    return Mark(share, f"does not cite {_some(missing)}" if missing else "")


def none_listed(expected: Expected, observed: Observed) -> Mark:
    if not expected["exclude"]:
        return Mark(None, "the case excludes no ids")
    if observed["status"] != "succeeded":
        return Mark(None, "there is no answer")
    listed = sorted(set(expected["exclude"]).intersection(observed["cited"]))
    return Mark(0, f"cites {_some(listed)}") if listed else Mark(1)


SCORERS: dict[str, Callable[[Expected, Observed], Mark]] = {
    each.__name__: each
    for each in (outcome_matches, stopped_correctly, grounding_passed, ids_recalled, none_listed)
}


def mean_of(values: Iterable[float | None]) -> float | None:
    applicable = [value for value in values if value is not None]
    return fmean(applicable) if applicable else None


def _some(items: list[str], between: str = ", ", most: int = 5) -> str:
    more = f"{between}and {len(items) - most:,} more" if len(items) > most else ""
    return between.join(items[:most]) + more
