"""Ids and times, as the contract spells them."""

import re
import secrets
import time
from datetime import UTC, datetime
from uuid import UUID

UUID7 = r"^[0-9a-f]{8}-[0-9a-f]{4}-7[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$"


def new_id() -> str:
    """A UUIDv7. The standard library has one only from Python 3.14."""
    milliseconds, rest = divmod(time.time_ns(), 1_000_000)
    fraction = rest * 4096 // 1_000_000
    bits = milliseconds << 80 | 7 << 76 | fraction << 64 | 2 << 62 | secrets.randbits(62)
    return str(UUID(int=bits))


def is_id(text: str) -> bool:
    return re.fullmatch(UUID7, text) is not None


def spell_time(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="microseconds").replace("+00:00", "Z")


def now() -> str:
    return spell_time(datetime.now(UTC))


def input_ref(invocation_id: str) -> str:
    return f"input:{invocation_id}"


def child_ref(invocation_id: str) -> str:
    return f"invocation:{invocation_id}"
