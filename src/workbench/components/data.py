"""The data of the built-in components. The front end's types and checks are generated from it."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

TaskStatus = Literal["pending", "in-progress", "completed", "failed", "skipped"]
Priority = Literal["required", "optional"]


class BaseData(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)


class BaseTask(BaseData):
    id: str
    title: str
    description: str = ""
    status: TaskStatus = "pending"
    priority: Priority = "required"


class Subtask(BaseTask):
    tools: list[str] = []


class Task(BaseTask):
    level: int = Field(default=0, ge=0)
    dependencies: list[str] = []
    subtasks: list[Subtask] = []


class PlanData(BaseData):
    tasks: list[Task] = []


class Series(BaseData):
    name: str
    points: list[Any] = []


class ChartData(BaseData):
    chart_kind: Literal["line", "bar", "scatter", "pie", "heatmap"] = "line"
    title: str = ""
    x_axis: str | None = None
    y_axis: str | None = None
    series: list[Series] = []
    config: dict[str, Any] = {}


class Column(BaseData):
    key: str
    label: str
    kind: Literal["text", "number", "date", "boolean", "link"] = "text"
    sortable: bool = True


class TableData(BaseData):
    columns: list[Column]
    rows: list[dict[str, Any]] = []
    page_size: int = Field(default=50, ge=1)


class FormField(BaseData):
    key: str
    label: str
    kind: Literal["text", "textarea", "number", "checkbox", "select", "multiselect", "date"] = (
        "text"
    )
    required: bool = False
    placeholder: str = ""
    options: list[str] = []
    default: Any = None


class FormData(BaseData):
    title: str = ""
    description: str = ""
    fields: list[FormField] = []
    submit_label: str = "Submit"
    submit_event: str = "form.submitted"

    @field_validator("fields")
    @classmethod
    def _distinct(cls, fields: list[FormField]) -> list[FormField]:
        if len({field.key for field in fields}) < len(fields):
            raise ValueError("two fields have the same key")
        return fields


class TakeoverDialogData(BaseData):
    kind: Literal["confirm", "input", "choice"] = "confirm"
    title: str = "Action needed"
    message: str = ""
    choices: list[str] = []
    confirm_label: str = "Continue"
    cancel_label: str = "Cancel"
    response_event: str = "takeover.responded"


class TextData(BaseData):
    content: str
    variant: Literal["body", "heading", "subheading", "caption", "code-inline"] = "body"
    tone: Literal["default", "muted", "accent", "destructive"] = "default"


class MarkdownData(BaseData):
    content: str


class ImageData(BaseData):
    url: str
    alt: str = ""
    caption: str = ""
    max_height_px: int | None = Field(default=None, ge=1)
    max_width_px: int | None = Field(default=None, ge=1)


class BadgeData(BaseData):
    label: str
    tone: Literal["default", "accent", "success", "warning", "destructive", "info"] = "default"
    icon: str | None = None


class ButtonData(BaseData):
    label: str
    event_name: str = "ui.button.clicked"
    event_payload: dict[str, Any] = {}
    variant: Literal["primary", "secondary", "ghost", "destructive"] = "primary"
    icon: str | None = None
    disabled: bool = False


class InputData(BaseData):
    name: str
    kind: Literal["text", "textarea", "number", "file", "slider", "date", "checkbox"] = "text"
    label: str = ""
    default: Any = None
    placeholder: str = ""
    event_name: str = "ui.input.changed"
    event_payload: dict[str, Any] = {}
    min: float | None = None
    max: float | None = None
    step: float | None = None
    rows: int | None = Field(default=None, ge=1)
    accept: str | None = None


class VegaChartData(BaseData):
    spec: dict[str, Any] = {}


class MermaidData(BaseData):
    diagram: str
    title: str = ""


class LatexData(BaseData):
    content: str
    display: bool = True


class JsonViewerData(BaseData):
    data: Any = None
    expanded_paths: list[str] = []
    title: str = ""


class SandboxedHTMLData(BaseData):
    html: str
    height_px: int = Field(default=400, ge=1)
    csp_extra: str = ""


LEAF_DATA: dict[str, type[BaseData]] = {
    "plan": PlanData,
    "chart": ChartData,
    "table": TableData,
    "form": FormData,
    "takeover_dialog": TakeoverDialogData,
    "text": TextData,
    "markdown": MarkdownData,
    "image": ImageData,
    "badge": BadgeData,
    "button": ButtonData,
    "input": InputData,
    "vega_chart": VegaChartData,
    "mermaid": MermaidData,
    "latex": LatexData,
    "json_viewer": JsonViewerData,
    "sandboxed_html": SandboxedHTMLData,
}
"""Of each built-in component but the layout, by its type."""
