"""One call, as its source describes it to the recorder."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from workbench.journal.records import EffectKind, SpanKind
from workbench.replay.classes import Classes

Attributes = Mapping[str, Any]

_LOADED_CLASSES = Classes()


def _as_given(value: Any) -> Any:
    return value


def _as_output(result: Any) -> Attributes:
    return {"output": result}


@dataclass(slots=True)
class Call:
    name: str
    kind: EffectKind
    arguments: Any
    """Canonical."""
    span_kind: SpanKind | None = None
    """None for an effect without a span of its own."""
    operation: str | None = None
    """If a framework has just opened a span with this `gen_ai.operation.name`, that is its span."""
    before: Callable[[], Attributes] = dict
    """The attributes of a span that has to be opened for it."""
    after: Callable[[Any], Attributes] = _as_output
    """What the result, or the list of a stream's items, adds to them."""
    classes: Classes = field(default=_LOADED_CLASSES)
    from_override: Callable[[Any], Any] = _as_given
    """Makes a result of the value that the user gave in `overrides`."""
    is_metered: Callable[[Any], bool] | None = None
    """Whether a model's result says how many tokens it took."""
    title: str | None = None
    """For its span, if not its name."""
    may_be_unrecorded: bool = False
    """Earlier releases did not record it, so it runs live if a run has no call of its name."""
