"""What a front end asks."""

from typing import Any, Literal

from msgspec import Struct

from workbench.views.protocol.experiments import ExperimentRequest
from workbench.views.protocol.rows import Renderer


class DetailRequest(Struct, tag="detail"):
    span: str
    full: bool


class EventRequest(Struct, tag="event"):
    seq: int


class TextRequest(Struct, tag="text"):
    hash: str


class FileRequest(Struct, tag="file"):
    """For the whole of an artifact version, to save it."""

    hash: str


class PlotlyRequest(Struct, tag="plotly"):
    """For the script that draws a figure."""


class RendererRequest(Struct, tag="renderer"):
    """For the gzipped script that draws charts, diagrams or formulas."""

    name: Renderer


class ValueRequest(Struct, tag="value"):
    """For the large value behind a blob marker."""

    hash: str


class MessageRequest(Struct, tag="message"):
    """For the whole of a message that is cut: of the run or, with `session`, of its session."""

    message: int
    session: bool


class MoreTurnsRequest(Struct, tag="more_turns"):
    pass


class SessionRequest(Struct, tag="session"):
    """For the transcript of all the runs in the session of the run shown."""


class SearchRequest(Struct, tag="search"):
    """For what the rows don't hold: values, errors, long messages, other pages."""

    text: str


class PageRequest(Struct, tag="page"):
    """Shows the page of a very large run that has this record."""

    record: int


class RunsRequest(Struct, tag="runs"):
    pass


class OpenRequest(Struct, tag="open"):
    """Switches the feed to a run or, with None, to following the latest."""

    run: str | None


class ExportRequest(Struct, tag="export"):
    """For the run shown as a file, as `Run.export` writes it."""

    run: str
    suffix: Literal[".wbrun", ".html", ".otlp.json"]


class PromptRequest(Struct, tag="prompt"):
    """For the texts of a model call that can be edited and resent."""

    span: str


class StoreRequest(Struct, tag="store"):
    """For the store as a word of a shell command. No frame has it, since frames are saved."""


class CompareRequest(Struct, tag="compare"):
    """For how the run shown differs from this one."""

    run: str


class StepRequest(Struct, tag="step"):
    """For a row of the comparison of these two runs."""

    a: str
    b: str
    index: int


class FindingsRequest(Struct, tag="findings"):
    run: str


class AnnotationsRequest(Struct, tag="annotations"):
    """For the scores and notes of a span or, with None, of the run itself."""

    run: str
    span: str | None


class AnnotateRequest(Struct, tag="annotate"):
    """Adds a score or, without a name, a note. It needs no owner: they are kept beside the run."""

    run: str
    span: str | None
    name: str | None
    value: str
    text: str


class RemoveAnnotationRequest(Struct, tag="remove_annotation"):
    run: str
    id: str


AnnotationChange = AnnotateRequest | RemoveAnnotationRequest
ReviewRequest = FindingsRequest | AnnotationsRequest | AnnotationChange


class CommandRequest(Struct, tag="command"):
    """Its reply is `Done` once it is on its way. Its outcome comes with a later frame."""

    run: str
    command: Any
    """Of a type that a feature has registered."""


class Request(Struct):
    id: str
    ask: (
        DetailRequest
        | EventRequest
        | TextRequest
        | FileRequest
        | PlotlyRequest
        | RendererRequest
        | ValueRequest
        | MessageRequest
        | MoreTurnsRequest
        | SessionRequest
        | SearchRequest
        | PageRequest
        | RunsRequest
        | OpenRequest
        | ExportRequest
        | PromptRequest
        | StoreRequest
        | CompareRequest
        | StepRequest
        | CommandRequest
        | ReviewRequest
        | ExperimentRequest
    )
