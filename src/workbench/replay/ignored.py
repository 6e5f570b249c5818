"""The text that a replay leaves out when it compares two calls."""

import re
from collections.abc import Iterable
from typing import Any

Patterns = str | re.Pattern[str] | Iterable[str | re.Pattern[str]]

_WEEKDAY = r"(?:Mon|Tue(?:s)?|Wed(?:nes)?|Thu(?:rs)?|Fri|Sat(?:ur)?|Sun)(?:day)?"
_MONTH = (
    r"(?:Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?"
    r"|Sep(?:t(?:ember)?)?|Oct(?:ober)?|Nov(?:ember)?|Dec(?:ember)?)\.?"
)
_DAY = r"\d{1,2}(?:st|nd|rd|th)?"
_TIME = (
    r"\d{1,2}:\d\d(?::\d\d(?:[.,]\d{1,9})?)?(?: ?[AaPp][Mm])?"
    r"(?: ?(?:Z|UTC|GMT)\b| ?[+-]\d\d:?\d\d)?"
)
_DATES = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?",
    r"\d\d?[-/.]\d\d?[-/.]\d{4}",
    rf"{_DAY} (?:of )?{_MONTH},? \d{{4}}",
    rf"{_MONTH} {{1,2}}{_DAY},?(?: {_TIME})? \d{{4}}",
)
_READY = {
    "dates": rf"\b(?:{_WEEKDAY},? )?(?:{'|'.join(_DATES)})(?:(?:T|,? | at ){_TIME})?(?!\d)",
    "uuids": r"(?i)(?<![0-9a-f])[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}(?![0-9a-f])",
}


class Ignored:
    def __init__(self, patterns: Patterns) -> None:
        given = [patterns] if isinstance(patterns, str | re.Pattern) else patterns
        self.patterns = [_compiled(each) for each in given]

    def removed_from(self, value: Any) -> Any:
        """Of canonical arguments."""
        if not self.patterns:
            return value
        if isinstance(value, str):
            for pattern in self.patterns:
                value = pattern.sub("", value)
        elif isinstance(value, list):
            return [self.removed_from(each) for each in value]
        elif isinstance(value, dict):
            return {key: self.removed_from(each) for key, each in value.items()}
        return value


def _compiled(given: str | re.Pattern[str]) -> re.Pattern[str]:
    try:
        return re.compile(_READY.get(given, given) if isinstance(given, str) else given)
    except (re.error, TypeError) as error:
        raise ValueError(
            f"ignore takes 'dates', 'uuids' and regular expressions, and {given!r} is none: {error}"
        ) from None
