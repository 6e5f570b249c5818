"""What can go wrong outside an envelope, and how it is worded."""

from pydantic import ValidationError

from workbench.errors import WorkbenchError

_SHOWN_FAULTS = 5


class HarnessError(WorkbenchError):
    """The base of the harness's errors."""


class ConfigurationError(HarnessError):
    """A site can't start. The message names the file and the key."""


class CallerError(HarnessError):
    """A request or a decision was refused before anything was stored."""


class AgentError(HarnessError):
    """An agent could not be reached, or its answer can't be used."""


def brief(text: object, most: int = 300) -> str:
    """Others' text, short enough to quote in a message."""
    whole = str(text).encode(errors="replace").decode()
    return whole if len(whole) <= most else f"{whole[:most]}…"


def faults(error: ValidationError) -> str:
    """On one line, each with the key that it is about."""
    found = []
    for fault in error.errors(include_url=False, include_input=False)[:_SHOWN_FAULTS]:
        where = ".".join(map(str, fault["loc"]))
        what = {
            "extra_forbidden": "unknown key",
            "missing": "missing",
            "model_type": "must hold keys and values",
        }.get(fault["type"], fault["msg"].removeprefix("Value error, "))
        found.append(brief(f"{where}: {what}" if where else what))
    return "; ".join(found)
