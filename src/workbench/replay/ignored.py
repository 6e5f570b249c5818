"""The text that a replay leaves out when it compares two calls."""

import re
from collections.abc import Iterable
from typing import Any

from workbench.journal.secrets import effect_key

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
_DATE = "|".join(_DATES)
_READY = {
    "dates": rf"(?<![^\W_])(?:{_WEEKDAY},? )?(?:{_DATE})(?:(?:T|,? | at ){_TIME})?(?!\d)",
    "uuids": r"(?i)(?<![0-9a-f])[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}(?![0-9a-f])",
}


class Ignored:
    def __init__(self, patterns: Patterns) -> None:
        if isinstance(patterns, str) or not isinstance(patterns, Iterable):
            patterns = [patterns]
        self.patterns = list(map(_compiled, patterns))

    def key(self, name: str, arguments: Any) -> str:
        return effect_key(name, self.removed_from(arguments))

    def removed_from(self, value: Any) -> Any:
        """Of canonical arguments. The date in a model's name tells which model it is, and stays."""
        if not self.patterns:
            return value
        if isinstance(value, str):
            for pattern in self.patterns:
                value = pattern.sub("", value)
        elif isinstance(value, list):
            return [self.removed_from(each) for each in value]
        elif isinstance(value, dict):
            return {k: v if k == "model" else self.removed_from(v) for k, v in value.items()}
        return value


def _compiled(given: Any) -> re.Pattern[str]:
    try:
        pattern = re.compile(_READY.get(given, given))
        pattern.search("")  # One for bytes fails here.
    except (re.error, TypeError) as error:
        raise ValueError(
            f"ignore takes 'dates', 'uuids' and regular expressions, and {given!r} is none: {error}"
        ) from None
    return pattern
