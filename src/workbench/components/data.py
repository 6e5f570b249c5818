"""The data of the built-in components. The front end's types and checks are generated from it."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationInfo, field_validator

TaskStatus = Literal["pending", "in-progress", "completed", "failed", "skipped"]
Priority = Literal["required", "optional"]


class Data(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)


class BaseTask(Data):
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


class PlanData(Data):
    tasks: list[Task] = []


class Series(Data):
    name: str
    points: list[Any] = []


class ChartData(Data):
    chart_kind: Literal["line", "bar", "scatter", "pie", "heatmap"] = "line"
    title: str = ""
    x_axis: str | None = None
    y_axis: str | None = None
    series: list[Series] = []
    config: dict[str, Any] = {}


class Column(Data):
    key: str
    label: str
    kind: Literal["text", "number", "date", "boolean", "link"] = "text"
    sortable: bool = True


class TableData(Data):
    columns: list[Column]
    rows: list[dict[str, Any]] = []
    page_size: int = Field(default=50, ge=1)


class FormField(Data):
    key: str
    label: str
    kind: Literal["text", "textarea", "number", "checkbox", "select", "multiselect", "date"] = (
        "text"
    )
    required: bool = False
    placeholder: str = ""
    options: list[str] = []
    default: Any = None


class FormData(Data):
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


class TakeoverDialogData(Data):
    kind: Literal["confirm", "input", "choice"] = "confirm"
    title: str = "Action needed"
    message: str = ""
    choices: list[str] = []
    confirm_label: str = "Continue"
    cancel_label: str = "Cancel"
    response_event: str = "takeover.responded"


class LayoutData(Data):
    direction: Literal["vertical", "horizontal", "grid"] = "vertical"
    gap: int = Field(default=8, ge=0)
    align: Literal["stretch", "start", "center", "end"] = "stretch"
    grid_columns: int | None = Field(default=None, ge=1)
    children: list[Any] = []

    @field_validator("children")
    @classmethod
    def _valid_children(cls, children: list[Any], info: ValidationInfo) -> list[Any]:
        from workbench.components.registry import checked_child

        return [checked_child(child, index, info.context) for index, child in enumerate(children)]


class TextData(Data):
    content: str
    variant: Literal["body", "heading", "subheading", "caption", "code-inline"] = "body"
    tone: Literal["default", "muted", "accent", "destructive"] = "default"


class MarkdownData(Data):
    content: str


class ImageData(Data):
    url: str
    alt: str = ""
    caption: str = ""
    max_height_px: int | None = Field(default=None, ge=1)
    max_width_px: int | None = Field(default=None, ge=1)


class BadgeData(Data):
    label: str
    tone: Literal["default", "accent", "success", "warning", "destructive", "info"] = "default"
    icon: str | None = None


class ButtonData(Data):
    label: str
    event_name: str = "ui.button.clicked"
    event_payload: dict[str, Any] = {}
    variant: Literal["primary", "secondary", "ghost", "destructive"] = "primary"
    icon: str | None = None
    disabled: bool = False


class InputData(Data):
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


class VegaChartData(Data):
    spec: dict[str, Any] = {}


class MermaidData(Data):
    diagram: str
    title: str = ""


class LatexData(Data):
    content: str
    display: bool = True


class JsonViewerData(Data):
    data: Any = None
    expanded_paths: list[str] = []
    title: str = ""


class SandboxedHTMLData(Data):
    html: str
    height_px: int = Field(default=400, ge=1)
    csp_extra: str = ""
