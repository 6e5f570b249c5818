"""A component's data as the JSON that a browser can hold."""

import sys
from typing import Any

from workbench.values.limits import Limits
from workbench.values.markers import marker_kind
from workbench.values.snapshot import snapshot

_WHOLE = Limits(value_bytes=sys.maxsize)


def plain(value: object) -> Any:
    """A deep copy. NaN and infinity, which JSON lacks, become None."""
    return _finite(snapshot(value, _WHOLE))


def _finite(value: Any) -> Any:
    if isinstance(value, list):
        return [_finite(item) for item in value]
    if not isinstance(value, dict):
        return value
    return None if marker_kind(value) == "float" else {k: _finite(v) for k, v in value.items()}
