"""The 17 built-in components."""

from typing import Any, Literal

from pydantic import Field, ValidationInfo, field_validator
from pydantic.json_schema import models_json_schema

from workbench.components import data as models
from workbench.components.spec import UIComponentSpec, defined, reason


class LayoutData(models.BaseData):
    direction: Literal["vertical", "horizontal", "grid"] = "vertical"
    gap: int = Field(default=8, ge=0)
    align: Literal["stretch", "start", "center", "end"] = "stretch"
    grid_columns: int | None = Field(default=None, ge=1)
    children: list[Any] = []  # noqa: RUF012

    @field_validator("children")
    @classmethod
    def _valid_children(cls, children: list[Any], info: ValidationInfo) -> list[Any]:
        return [checked_child(child, index, info.context) for index, child in enumerate(children)]


class PlanComponent(UIComponentSpec[models.PlanData]):
    component_type: Literal["plan"] = "plan"


class ChartComponent(UIComponentSpec[models.ChartData]):
    component_type: Literal["chart"] = "chart"


class TableComponent(UIComponentSpec[models.TableData]):
    component_type: Literal["table"] = "table"


class FormComponent(UIComponentSpec[models.FormData]):
    component_type: Literal["form"] = "form"


class TakeoverDialogComponent(UIComponentSpec[models.TakeoverDialogData]):
    component_type: Literal["takeover_dialog"] = "takeover_dialog"


class LayoutComponent(UIComponentSpec[LayoutData]):
    component_type: Literal["layout"] = "layout"


class TextComponent(UIComponentSpec[models.TextData]):
    component_type: Literal["text"] = "text"


class MarkdownComponent(UIComponentSpec[models.MarkdownData]):
    component_type: Literal["markdown"] = "markdown"


class ImageComponent(UIComponentSpec[models.ImageData]):
    component_type: Literal["image"] = "image"


class BadgeComponent(UIComponentSpec[models.BadgeData]):
    component_type: Literal["badge"] = "badge"


class ButtonComponent(UIComponentSpec[models.ButtonData]):
    component_type: Literal["button"] = "button"


class InputComponent(UIComponentSpec[models.InputData]):
    component_type: Literal["input"] = "input"


class VegaChartComponent(UIComponentSpec[models.VegaChartData]):
    component_type: Literal["vega_chart"] = "vega_chart"


class MermaidComponent(UIComponentSpec[models.MermaidData]):
    component_type: Literal["mermaid"] = "mermaid"


class LatexComponent(UIComponentSpec[models.LatexData]):
    component_type: Literal["latex"] = "latex"


class JsonViewerComponent(UIComponentSpec[models.JsonViewerData]):
    component_type: Literal["json_viewer"] = "json_viewer"


class SandboxedHTMLComponent(UIComponentSpec[models.SandboxedHTMLData]):
    component_type: Literal["sandboxed_html"] = "sandboxed_html"


BUILT_IN: dict[str, type[UIComponentSpec[Any]]] = {
    "plan": PlanComponent,
    "chart": ChartComponent,
    "table": TableComponent,
    "form": FormComponent,
    "takeover_dialog": TakeoverDialogComponent,
    "layout": LayoutComponent,
    "text": TextComponent,
    "markdown": MarkdownComponent,
    "image": ImageComponent,
    "badge": BadgeComponent,
    "button": ButtonComponent,
    "input": InputComponent,
    "vega_chart": VegaChartComponent,
    "mermaid": MermaidComponent,
    "latex": LatexComponent,
    "json_viewer": JsonViewerComponent,
    "sandboxed_html": SandboxedHTMLComponent,
}


def schema() -> dict[str, Any]:
    """The JSON Schema of an object that has each type's data under its name."""
    kinds: dict[str, Any] = {n: c.model_fields["data"].annotation for n, c in BUILT_IN.items()}
    refs, shared = models_json_schema([(model, "validation") for model in kinds.values()])
    return shared | {"properties": {n: refs[model, "validation"] for n, model in kinds.items()}}


def checked_child(child: Any, index: int, registry: Any) -> dict[str, Any]:
    """A layout's child, given as a component or as a spec, as a valid spec."""
    if isinstance(child, UIComponentSpec):
        return child.to_event_data()
    name = child.get("component_type") if isinstance(child, dict) else None
    if not isinstance(name, str):
        raise ValueError(f"child {index} is no component: it has no component_type")
    has_registry = hasattr(registry, "validate_payload")
    spec_class: type[UIComponentSpec[Any]] | None
    spec_class = registry.get(name) if has_registry else BUILT_IN.get(name) or defined(name)
    if spec_class is None:
        raise ValueError(f"child {index} has the unknown type {name!r}")
    try:
        return spec_class.model_validate(child, context=registry).to_event_data()
    except ValueError as error:
        raise ValueError(f"child {index} is no valid {name}: {reason(error)}") from None
