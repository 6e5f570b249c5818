"""Text that arrives in chunks, cut into pieces that can each be stored without a secret."""

import functools
import re
import time

import regex

from workbench.values.redaction import Redactor

INTERVAL_SECONDS = 0.1
# Enough to hold the label, such as "Bearer", that makes the next word a secret.
_LEAD = 256
# No key has white space in it, or a character of the scripts that are written without any.
_LAST_BREAK = regex.compile(r"(?r)[ \t\r\n\u0e00-\u0eff\u2e80-\ud7ff\uff00-\uffef]")


class StreamedText:
    """Each character is given out once, when no later chunk can make it part of a secret."""

    def __init__(self, redactor: Redactor) -> None:
        self._redactor = redactor
        self._lead = ""
        self._held: list[str] = []
        self._due = 0.0

    @property
    def is_pausing(self) -> bool:
        """Whether `add` would now hold text back only because it gave some a moment ago."""
        return time.monotonic() < self._due

    def add(self, chunk: str) -> str:
        """The next piece, which is empty if the last one was given a moment ago."""
        self._held.append(chunk)
        if self.is_pausing:
            return ""
        text = self._lead + "".join(self._held)
        piece = self._release(text, self._settled(text) if self._redactor.enabled else len(text))
        if piece or len(text) > 2 * _LEAD:
            self._due = time.monotonic() + INTERVAL_SECONDS
        return piece

    def rest(self) -> str:
        text = self._lead + "".join(self._held)
        return self._release(text, len(text))

    def _settled(self, text: str) -> int:
        start, patterns = len(self._lead), self._redactor.patterns
        unfinished = (_unfinished(each).search(text, start, partial=True) for each in patterns)
        end = min((match.start() for match in unfinished if match), default=len(text))
        # One that reaches the end may go on, and a private key does so past a line break.
        last = len(text.rstrip()) if "PRIVATE KEY" in text else len(text)
        found = [
            (max(first, start), len(text) + 1 if stop >= last else stop)
            for first, stop in self._redactor.spans(text)
        ]
        while last_break := _LAST_BREAK.search(text, start, end):
            cut: int = last_break.end()
            end = min((first for first, last in found if first < cut < last), default=cut)
            if end == cut:
                return cut
        return start

    def _release(self, text: str, end: int) -> str:
        if end == len(self._lead):
            return ""
        before, shown = self._redactor.text(self._lead), self._redactor.text(text[:end])
        self._lead, self._held = text[:end][-_LEAD:], [text[end:]]
        return shown.removeprefix(before) if shown.startswith(before) else ""


@functools.lru_cache(64)
def _unfinished(pattern: re.Pattern[str]) -> regex.Pattern[str]:
    """Matches, partially, where the rest of a text could grow into a match of the pattern."""
    flags = sum(getattr(regex, flag) for flag in "AIMSX" if pattern.flags & getattr(re, flag))
    source = pattern.pattern + ("\n" if pattern.flags & re.VERBOSE else "")
    return regex.compile(rf"(?:{source})\Z.", flags)
