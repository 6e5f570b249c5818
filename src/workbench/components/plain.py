"""A component's data as the JSON that a browser can hold."""

import sys
from itertools import repeat
from typing import Any

from workbench.values.limits import Limits
from workbench.values.markers import marker_kind
from workbench.values.snapshot import snapshot

_WHOLE = Limits(value_bytes=sys.maxsize)
_MISSING_IN_PANDAS = ("NaTType", "NAType")


def plain(value: object) -> Any:
    """A deep copy. NaN, infinity and pandas' missing values, which JSON lacks, become None."""
    return _with_nulls(snapshot(value, _WHOLE), value)


def _with_nulls(copy: Any, original: Any) -> Any:
    if marker_kind(copy) == "float" or type(original).__name__ in _MISSING_IN_PANDAS:
        return None
    if isinstance(copy, list):
        items = original if type(original) in (list, tuple) else repeat(None)
        return list(map(_with_nulls, copy, items))
    if isinstance(copy, dict):
        known = original if type(original) is dict else {}
        return {key: _with_nulls(item, known.get(key)) for key, item in copy.items()}
    return copy
