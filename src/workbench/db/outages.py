"""What a process knows of a server's absence. All its connections to that server share it."""

import time
from dataclasses import dataclass
from functools import cache

RESTART_SECONDS = 10.0
"""How long a server may be away before those who can't spool stop waiting for it."""
_SILENT_SECONDS = 15.0


@dataclass
class Outage:
    _reached: bool = False
    _began: float | None = None
    _silent_until: float = 0.0

    def end(self) -> None:
        self._reached, self._began, self._silent_until = True, None, 0.0

    def note(self, *, timed_out: bool) -> None:
        self._began = self._began or time.monotonic()
        if timed_out:
            self._silent_until = time.monotonic() + _SILENT_SECONDS

    @property
    def may_be_a_restart(self) -> bool:
        return self._reached and time.monotonic() - (self._began or 0) < RESTART_SECONDS

    @property
    def silent(self) -> bool:
        """An attempt has just timed out, so another would only hold up its caller as long."""
        return time.monotonic() < self._silent_until


@cache
def outage_of(fingerprint: str) -> Outage:
    return Outage()
