"""How what holds for a run or a block meets what is said inside it."""

from collections.abc import Mapping

from workbench.journal.records import TAGS_ATTRIBUTE
from workbench.values.lenient import as_dict


def merged(outer: Mapping[str, object], inner: Mapping[str, object]) -> dict[str, object]:
    """The inner attributes win, and tags add up."""
    tags = as_dict(outer.get(TAGS_ATTRIBUTE)) | as_dict(inner.get(TAGS_ATTRIBUTE))
    return {**outer, **inner, **({TAGS_ATTRIBUTE: tags} if tags else {})}
