"""The base of all components."""

from __future__ import annotations

from datetime import UTC, datetime
from typing import Any, Generic, Self, TypeVar
from uuid import uuid4

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from workbench.components.deltas import DeltaOp, change
from workbench.components.plain import plain

DataT = TypeVar("DataT")


class UIComponentSpec(BaseModel, Generic[DataT]):
    """A subclass gives `component_type` a default, and `data` a model.

    Without `data`, other keywords are its fields: `TextComponent(content="Hello")`.

    Its `render` says which other components it is made of.

    Example:
        from pydantic import BaseModel
        from workbench import BadgeComponent, UIComponentSpec, UIEmitter

        class Budget(BaseModel):
            left: float

        class BudgetComponent(UIComponentSpec[Budget]):
            component_type: str = "budget"

            def render(self):
                return BadgeComponent(label=f"${self.data.left:.2f} left")

        wb.ui_registry.register(BudgetComponent)
        await UIEmitter(wb.event_bus).init(BudgetComponent(left=4.2))
        assert wb.ui_registry.validate_payload("budget", {"data": {"left": "plenty"}}) is None
    """

    model_config = ConfigDict(defer_build=True)

    component_type: str
    component_id: str = Field(default_factory=lambda: str(uuid4()), min_length=1)
    data: DataT
    metadata: dict[str, Any] = Field(default_factory=dict)
    created_at: datetime = Field(default_factory=lambda: datetime.now(UTC))

    @model_validator(mode="before")
    @classmethod
    def _gather_data(cls, given: Any) -> Any:
        if not isinstance(given, dict) or "data" in given:
            return given
        own = {key: value for key, value in given.items() if key in cls.model_fields}
        return own | {"data": {key: value for key, value in given.items() if key not in own}}

    def to_event_data(self) -> dict[str, Any]:
        """The spec as JSON."""
        data: dict[str, Any] = plain(self.model_dump())
        return data

    def apply_delta(self, *, op: DeltaOp, path: str = "", value: Any = None) -> Self:
        """A copy with the change made, and validated."""
        spec = self.to_event_data()
        return self.model_validate(spec | {"data": change(spec["data"], op, path, plain(value))})

    def render(self) -> UIComponentSpec[Any] | None:
        """In a component of your own: the other components that it is drawn as."""
        return None

    def _repr_html_(self) -> str:
        from workbench.components.static import node_html

        return node_html((self.render() or self).to_event_data(), {})


def type_of(spec_class: type[UIComponentSpec[Any]]) -> str | None:
    name = spec_class.model_fields["component_type"].default
    return name if isinstance(name, str) and name else None


def defined(name: str) -> type[UIComponentSpec[Any]] | None:
    """The newest class of a type, for a layout's children where no registry is at hand."""
    classes: list[type[UIComponentSpec[Any]]] = [UIComponentSpec]
    for spec_class in classes:
        classes += spec_class.__subclasses__()
    return next((each for each in reversed(classes) if type_of(each) == name), None)


def reason(error: Exception) -> str:
    """On one line, and without the input, which may be long."""
    if not isinstance(error, ValidationError):
        return f"{type(error).__name__}: {error}"
    return "; ".join(
        f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors()[:3]
    )
