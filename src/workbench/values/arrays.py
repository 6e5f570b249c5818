"""The typed JSON of NumPy's and pandas' values. Only a value of theirs makes either load."""

import sys
from collections.abc import Callable
from typing import Any

from workbench.values.encoding import tagged
from workbench.values.labels import secret_label
from workbench.values.redaction import DEFAULT_REDACTOR

FORMS = frozenset(
    {"ndarray", "numpy", "DataFrame", "Series", "Index", "Timestamp", "Timedelta", "Period", "NA"}
    | {"Interval", "ExtensionArray"}
)

Parts = dict[str, Any]


def encode_array(value: Any, encode: Callable[[Any], Any], *, for_key: bool) -> Any:
    """None for a value that has no form."""
    described = _of_numpy(value)
    if not described and "pandas" in sys.modules:
        described = _of_pandas(value) or (None if for_key else _of_pandas_part(value))
    if described and not for_key:
        _label_secrets(value, *described)
    return tagged(described[0], encode(described[1])) if described else None


def _of_numpy(value: Any) -> tuple[str, Parts] | None:
    import numpy as np

    if type(value) is not np.ndarray and not isinstance(value, np.generic):
        return None
    array = np.asarray(value)
    # Text stays text, so that redaction can read it.
    as_items = array.dtype.kind in "OUSTV"
    dtype = array.dtype.descr if array.dtype.names else array.dtype.str
    return "ndarray" if isinstance(value, np.ndarray) else "numpy", {
        "dtype": "T" if array.dtype.kind == "T" else dtype,
        "shape": list(array.shape),
        "data": array.ravel().tolist() if as_items else array.tobytes(),
    }


def _of_pandas(value: Any) -> tuple[str, Parts] | None:
    import pandas as pd

    if isinstance(value, pd.DataFrame):
        data = [_column(column) for _, column in value.items()]
        return "DataFrame", {"data": data, "index": value.index, "columns": value.columns}
    if isinstance(value, pd.Series):
        return "Series", {"data": _column(value), "index": value.index, "name": value.name}
    if isinstance(value, pd.RangeIndex):
        steps = range(value.start, value.stop, value.step)
        return "Index", {"range": steps, "names": [value.name]}
    if isinstance(value, pd.Index):
        levels = [_column(value.get_level_values(level)) for level in range(value.nlevels)]
        freq = getattr(value, "freqstr", None) if isinstance(value, pd.DatetimeIndex) else None
        return "Index", {"levels": levels, "names": list(value.names), "freq": freq}
    if isinstance(value, pd.Timestamp):
        offset = value.isoformat()[-6:].replace("+00:00", "UTC")
        zone = None if value.tz is None else getattr(value.tz, "key", offset)
        return "Timestamp", {"utc": value.to_datetime64(), "zone": zone}
    if isinstance(value, pd.Timedelta):
        return "Timedelta", {"length": value.to_timedelta64()}
    if isinstance(value, pd.Period):
        return "Period", {"start": str(value), "freq": value.freqstr}
    if value is pd.NA or value is pd.NaT:
        return "NA", {"time": value is pd.NaT}
    return None


def _of_pandas_part(value: Any) -> tuple[str, Parts] | None:
    import pandas as pd

    if isinstance(value, pd.Interval):
        return "Interval", {"left": value.left, "right": value.right, "closed": value.closed}
    if isinstance(value, pd.api.extensions.ExtensionArray):
        return "ExtensionArray", _column(pd.Series(value))
    return None


def _label_secrets(value: Any, form: str, parts: Parts) -> None:
    """Redaction knows a field such as `api_key` by its key, so such cells go under their label."""
    if form == "DataFrame":
        rows = _secret_rows(value.index)
        for place, (label, column) in enumerate(value.items()):
            parts["data"][place] = _labelled(column, label, rows) or parts["data"][place]
    elif form == "Series":
        parts["data"] = _labelled(value, value.name, _secret_rows(value.index)) or parts["data"]
    elif "levels" in parts:
        for place, name in enumerate(value.names):
            level = value.get_level_values(place)
            parts["levels"][place] = _labelled(level, name, {}) or parts["levels"][place]
    elif form in ("ndarray", "numpy") and secret_label(names := value.dtype.names):
        # As pairs, a field's type would be taken for its value.
        formats = [
            field[1:] if len(field) > 2 else field[1] for field in parts["dtype"] if field[0]
        ]
        parts["dtype"] = {"names": list(names), "formats": formats}
        parts["data"] = [dict(zip(names, row, strict=True)) for row in parts["data"]]


def _secret_rows(index: Any) -> dict[int, str]:
    labels = index.tolist() if index.dtype.kind in "OU" else []
    if not DEFAULT_REDACTOR.may_match(repr(labels).encode(errors="ignore")):
        return {}
    return {row: label for row, label in enumerate(map(secret_label, labels)) if label}


def _labelled(column: Any, label: Any, rows: dict[int, str]) -> Parts | None:
    own = secret_label(label)
    if not (own or rows) or column.dtype.kind not in "OSU":
        return None
    cells = [{own or rows.get(row, ""): cell} for row, cell in enumerate(column.tolist())]
    return {"labelled": cells, "dtype": str(column.dtype)}


def _column(column: Any) -> Parts:
    import numpy as np
    import pandas as pd

    dtype = column.dtype
    if isinstance(dtype, np.dtype):
        return {"values": column.to_numpy()}
    if isinstance(dtype, pd.CategoricalDtype):
        codes = np.asarray(column.array.codes)
        return {"codes": codes, "categories": dtype.categories, "ordered": dtype.ordered}
    return {"values": column.tolist(), "dtype": str(dtype)}


def decode_array(form: str, parts: Parts) -> Any:
    if form in ("ndarray", "numpy"):
        array = _array(parts)
        return array if form == "ndarray" else array[()]
    import pandas as pd

    match form:
        case "DataFrame":
            columns = dict(enumerate(map(_series, parts["data"])))
            frame = pd.DataFrame(columns, index=range(len(parts["index"])))
            return frame.set_axis(parts["index"]).set_axis(parts["columns"], axis=1)
        case "Series":
            return _series(parts["data"]).set_axis(parts["index"]).rename(parts["name"])
        case "Index":
            return _index(parts)
        case "Timestamp":
            moment: Any = pd.Timestamp(parts["utc"])
            return moment.tz_localize("UTC").tz_convert(parts["zone"]) if parts["zone"] else moment
        case "Timedelta":
            return pd.Timedelta(parts["length"])
        case "Period":
            return pd.Period(parts["start"], parts["freq"])
        case "Interval":
            return pd.Interval(parts["left"], parts["right"], parts["closed"])
        case "ExtensionArray":
            return _series(parts).array
    return pd.NaT if parts["time"] else pd.NA


def _array(parts: Parts) -> Any:
    import numpy as np

    dtype, data = np.dtype(parts["dtype"]), parts["data"]
    if isinstance(data, bytes):
        flat = np.frombuffer(data, dtype).copy()
    else:
        flat = np.empty(len(data), dtype)
        for index, item in enumerate(data):
            flat[index] = tuple(item.values()) if dtype.names and isinstance(item, dict) else item
    return flat.reshape(parts["shape"])


def _series(column: Parts) -> Any:
    import pandas as pd

    if "labelled" in column:
        cells = [cell for each in column["labelled"] for cell in each.values()]
        return pd.Series(cells, dtype=column["dtype"])
    if "codes" in column:
        codes, categories = column["codes"], column["categories"]
        return pd.Series(pd.Categorical.from_codes(codes, categories, column["ordered"]))
    return pd.Series(column["values"], dtype=column.get("dtype") or column["values"].dtype)


def _index(parts: Parts) -> Any:
    import pandas as pd

    names = parts["names"]
    if "range" in parts:
        return pd.RangeIndex.from_range(parts["range"], name=names[0])
    levels = [_series(level) for level in parts["levels"]]
    if len(levels) > 1:
        return pd.MultiIndex.from_arrays(levels, names=names)
    if parts["freq"]:
        return pd.DatetimeIndex(levels[0], freq=parts["freq"], name=names[0])
    return pd.Index(levels[0], dtype=levels[0].dtype, name=names[0])
