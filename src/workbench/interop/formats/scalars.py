"""Ids, times and bytes, in the spellings that JSON trace formats use."""

import base64
import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from hashlib import blake2b
from typing import Any

from workbench.analysis.conventions import otel
from workbench.interop.formats.model import ImportedSpan

TRACE_ID_DIGITS = 32
SPAN_ID_DIGITS = 16

_HEX = re.compile(r"[0-9a-fA-F]*")
# What a spreadsheet or a column of floats makes of an id that is all digits.
_ROUNDED = re.compile(r"\d[.,]?\d*[eE]\+\d+|\d{15,}[.,]0")
_NO_PARENT = ("none", "null", "nan")
_END_OF_TIME = 2**63
_EPOCH = datetime.fromtimestamp(0, UTC)
_NUMBER = re.compile(r"\d+(\.\d*)?([eE]\+?\d+)?")
_FRACTION = re.compile(r"(?<=:\d\d)[.,](\d+)")


def read_strict_id(text: str, digits: int) -> str:
    """Lower-case hex, from base64 or from hex that may have lost its leading zeros."""
    if len(text) <= digits and _HEX.fullmatch(text):
        return text.lower().zfill(digits)
    with suppress(ValueError):
        if len(decoded := read_base64(text).hex()) == digits:
            return decoded
    raise ValueError(f"{text[:50]!r} is not an id of {digits // 2} bytes, in hex or base64")


def read_id(text: str, digits: int) -> str:
    """Of any other text, its hash."""
    try:
        return read_strict_id(text, digits)
    except ValueError:
        if _ROUNDED.fullmatch(text):
            raise ValueError(f"{text[:50]!r} is not an id, but one that was rounded") from None
        return _hashed(text, digits)


def read_free_id(value: Any, digits: int) -> str:
    """Also from an integer, a UUID or `0x` hex."""
    # Neither hex nor padded base64 can be this long and all digits.
    is_number = isinstance(value, str) and value.isdecimal() and digits < len(value) < 2 * digits
    number = int(value) if is_number else value
    if isinstance(number, int) and not isinstance(number, bool):
        return f"{number:0{digits}x}" if 0 <= number < 16**digits else _hashed(str(value), digits)
    if not isinstance(value, str) or not value:
        raise ValueError("an id is missing" if value in (None, "") else f"{value!r:.50} is no id")
    bare = value.replace("-", "") if len(value) == 36 else value
    bare = bare[2:] if bare[:2] in ("0x", "0X") else bare
    return read_id(bare if len(bare) <= digits and _HEX.fullmatch(bare) else value, digits)


def read_parent_id(value: Any) -> str | None:
    if not value or (isinstance(value, str) and value.lower() in _NO_PARENT):
        return None
    parent = read_free_id(value, SPAN_ID_DIGITS)
    return parent if parent.strip("0") else None


def keep_own_ids(span: ImportedSpan, trace: Any, span_id: Any) -> ImportedSpan:
    """Where its ids are hashes of these, the attributes get these."""
    if trace != span.trace and _hashed(str(trace), TRACE_ID_DIGITS) == span.trace:
        span.attributes[otel.GIVEN_TRACE_ID] = trace
    if span_id != span.id and _hashed(str(span_id), SPAN_ID_DIGITS) == span.id:
        span.attributes[otel.GIVEN_SPAN_ID] = span_id
    return span


def _hashed(text: str, digits: int) -> str:
    return blake2b(text.encode(), digest_size=digits // 2).hexdigest()


def read_base64(text: str) -> bytes:
    """In either alphabet, padded or not."""
    try:
        return base64.b64decode(text + "=" * (-len(text) % 4), altchars=b"-_", validate=True)
    except ValueError:
        raise ValueError(f"{text[:50]!r} is not base64") from None


def read_integer(value: int | float | str) -> int:
    """Of at most 64 bits; maybe written as text, with a decimal point or with an exponent."""
    if isinstance(value, int):
        return value
    if isinstance(value, str) and value.isdecimal():
        return int(value)
    try:
        number = Decimal(value)
        if abs(number) < 2**64 and number == int(number):
            return int(number)
    except ArithmeticError:
        pass
    raise ValueError(f"{str(value)[:50]!r} is not a whole number")


def read_nanoseconds(value: int | float | str | None) -> int:
    """Zero if the time is not given."""
    try:
        if 0 <= (time := read_integer(value or 0)) < _END_OF_TIME:
            return time
    except ValueError:
        pass
    raise ValueError(f"{str(value)[:50]!r} is not a time in nanoseconds since 1970")


def read_microseconds(value: int | float | str | None) -> int:
    """As nanoseconds. Zero if the time or duration is not given."""
    try:
        if 0 <= (time := int(Decimal(str(value or 0)) * 1000)) < _END_OF_TIME:
            return time
    except (ArithmeticError, ValueError):
        pass
    raise ValueError(f"{str(value)[:50]!r} is not a time in microseconds")


def read_time(value: Any) -> int:
    """Nanoseconds since 1970, from ISO 8601 or a number. Zero if the time is not given.

    A time without a zone is in UTC. A number's size tells its unit, for any time after 1973.
    """
    if value is None or value == "":
        return 0
    try:
        if 0 <= (time := _nanoseconds(value)) < _END_OF_TIME:
            return time
    except (ArithmeticError, ValueError):
        pass
    raise ValueError(f"{str(value)[:50]!r} is not a time in ISO 8601, or a count since 1970")


def _nanoseconds(value: Any) -> int:
    match value:
        case [int(seconds), int(nanoseconds)]:
            return seconds * 10**9 + nanoseconds
    text = str(value).strip().upper()
    if _NUMBER.fullmatch(text):
        number = Decimal(text)
        scale = next((10**power for power in (9, 6, 3) if number < 10 ** (20 - power)), 1)
        return int(min(number * scale, Decimal(_END_OF_TIME)))
    # `datetime` would drop the digits after the sixth.
    fraction = found[1][:9].ljust(9, "0") if (found := _FRACTION.search(text)) else 0
    moment = datetime.fromisoformat(_FRACTION.sub("", text).removesuffix(" UTC"))
    since = moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH
    return since // timedelta(seconds=1) * 10**9 + int(fraction)
