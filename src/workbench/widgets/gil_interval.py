"""Lets a frame out quickly while a cell computes.

A thread that gives up the GIL, as for each step of a query or each part of a message, waits a
whole switch interval to get it back from a CPU-bound cell. Most of those hand-overs are inside
SQLite, ipykernel and ZeroMQ, so the interval is shortened while a frame is on its way.
"""

import sys
import threading

_SHORT_SECONDS = 0.0005

_lock = threading.Lock()
_holders: set[object] = set()
_intervals: list[float] = []
"""While it is shortened: the usual one, and the short one as Python reports it."""


def shorten_interval(holder: object) -> None:
    with _lock:
        if not _holders and (usual := sys.getswitchinterval()) > _SHORT_SECONDS:
            sys.setswitchinterval(_SHORT_SECONDS)
            _intervals[:] = usual, sys.getswitchinterval()
        _holders.add(holder)


def restore_interval(holder: object) -> None:
    with _lock:
        _holders.discard(holder)
        if _intervals and not _holders:
            usual, short = _intervals
            _intervals.clear()
            # Unless the user has set their own meanwhile.
            if sys.getswitchinterval() == short:
                sys.setswitchinterval(usual)
