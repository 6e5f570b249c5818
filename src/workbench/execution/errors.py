"""What the tools and a deployment's start-up raise."""

from typing import Any, Literal

from pydantic import ValidationError

from workbench.errors import WorkbenchError

ToolErrorCode = Literal["validation_failed", "handler_failed", "cancelled", "timed_out"]


class ExecutionError(WorkbenchError):
    """A tool could not do what it was asked. A command that fails is a result, not an error."""

    def __init__(
        self, code: ToolErrorCode, message: str, details: dict[str, Any] | None = None
    ) -> None:
        super().__init__(code, message, details)
        self.code = code
        self.message = message
        self.details = details

    def __str__(self) -> str:
        return self.message

    def as_json(self) -> dict[str, Any]:
        details = {"details": self.details} if self.details else {}
        return {"code": self.code, "message": self.message, **details}


class ExecutionConfigError(WorkbenchError):
    """A deployment's file, database or file root can't be used."""


def invalid(message: str, **details: Any) -> ExecutionError:
    return ExecutionError("validation_failed", message, details or None)


def failed(message: str, **details: Any) -> ExecutionError:
    return ExecutionError("handler_failed", message, details or None)


def cause(error: BaseException) -> str:
    """Without the message of a library's error, which may quote a key, a query or a password."""
    if isinstance(error, WorkbenchError):
        return str(error)
    if isinstance(error, OSError) and error.errno:
        return f"{type(error).__name__}: {error.strerror}"
    code = getattr(error, "sqlite_errorname", None) or getattr(error, "sqlstate", None)
    return f"{type(error).__name__} ({code})" if code else type(error).__name__


def problems(error: ValidationError) -> str:
    """Each with its place, and without the value, which may be long or secret."""
    lines = []
    for each in error.errors(include_input=False)[:5]:
        text = each["msg"].removeprefix("Value error, ")
        text = "unknown key" if each["type"] == "extra_forbidden" else text
        place = ".".join(str(part)[:80] for part in each["loc"])
        lines.append(f"{place}: {text}" if place else text)
    return "; ".join(lines)
