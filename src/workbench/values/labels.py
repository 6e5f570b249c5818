"""Tables with a label such as `api_key`. Redaction knows such a field only as a mapping's key."""

import sys
from typing import Any

from workbench.values.secrets.names import kind_of

# As many as a DataFrame's repr shows.
_FIRST_ROWS, _LAST_ROWS = 60, 5


def secret_label(label: Any) -> str | None:
    """A label of several levels is a tuple."""
    if isinstance(label, tuple):
        return next(filter(None, map(secret_label, label)), None)
    return label if isinstance(label, str) and kind_of(label) else None


def labelled_rows(value: Any) -> list[dict[str, Any]] | None:
    """The first rows of a NumPy or pandas table, if it has such a label."""
    library = type(value).__module__.partition(".")[0]
    names = getattr(getattr(value, "dtype", None), "names", None) if library == "numpy" else None
    if secret_label(names):
        return [dict(zip(names or (), row, strict=True)) for row in value.flat[:_FIRST_ROWS]]
    pandas = sys.modules.get("pandas") if library == "pandas" else None
    if not pandas or not isinstance(value, pandas.DataFrame | pandas.Series | pandas.Index):
        return None
    frame = value if isinstance(value, pandas.DataFrame) else value.to_frame()
    index, columns = frame.index, (*frame.index.names, *frame.columns)
    if not secret_label((*columns, *index[:_FIRST_ROWS], *index[-_LAST_ROWS:])):
        return None
    keys = [secret_label(label) or str("index" if label is None else label) for label in columns]
    rows: list[dict[str, Any]] = []
    for label, *cells in frame.head(_FIRST_ROWS).itertuples(name=None):
        if secret := secret_label(label):
            rows.append({secret: cells})
        else:
            levels = label if index.nlevels > 1 else (label,)
            rows.append(dict(zip(keys, (*levels, *cells), strict=True)))
    return rows
