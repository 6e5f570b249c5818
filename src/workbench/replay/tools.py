"""Which tools a replay lets run."""

from collections.abc import Collection
from typing import Literal

Tools = Literal["run", "serve"] | Collection[str] | None


class ToolPolicy:
    """By default a tool is served, and runs only where any call would: after a fork, say."""

    def __init__(self, given: Tools) -> None:
        names = () if given is None or isinstance(given, str) else given
        is_list = isinstance(names, Collection) and all(isinstance(name, str) for name in names)
        if not is_list or (isinstance(given, str) and given not in ("run", "serve")):
            raise ValueError(f"tools is 'run', 'serve' or a list of tools' names; not {given!r}")
        self.given = given
        self.never_runs = given == "serve"
        self._names = frozenset(names)

    def runs(self, tool: str) -> bool:
        return self.given == "run" or not self._names.isdisjoint((tool, bare_name(tool)))


def bare_name(name: str) -> str:
    """Of a tool's span or effect: without `execute_tool`, and without its class."""
    return name.removeprefix("execute_tool ").rpartition(".")[2]


def tools_from(words: list[str] | None) -> Tools:
    """As a command line gives them."""
    if not (words := [word for each in words or () for word in each.split(",")]):
        return None
    return "run" if words == ["run"] else "serve" if words == ["serve"] else words
