"""Between the journal's nanoseconds since the Unix epoch and `datetime`."""

from datetime import UTC, datetime, timedelta

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
MICROSECOND = timedelta(microseconds=1)


def from_ns(time: int) -> datetime:
    return _EPOCH + time // 1000 * MICROSECOND


def to_ns(moment: datetime) -> int:
    """A naive time counts as local, as everywhere in Python."""
    return (moment.astimezone(UTC) - _EPOCH) // MICROSECOND * 1000


def iso_time(time: int) -> str:
    return from_ns(time).isoformat()
