"""Which tools a replay lets run, and to which hosts it lets a request write."""

from collections.abc import Collection
from fnmatch import fnmatchcase
from typing import Any, Literal
from urllib.parse import SplitResult, urlsplit

Tools = Literal["run", "serve"] | Collection[str] | None


class ServeExcept(frozenset[str]):
    """Like "serve", but these tools run from the fork on."""


class ToolPolicy:
    """By default a tool is served, and runs only where any call would: after a fork, say."""

    def __init__(self, given: Tools) -> None:
        names = () if given is None or isinstance(given, str) else given
        is_list = isinstance(names, Collection) and all(isinstance(name, str) for name in names)
        if not is_list or (isinstance(given, str) and given not in ("run", "serve")):
            raise ValueError(f"tools is 'run', 'serve' or a list of tools' names; not {given!r}")
        self.given = given
        self.never_runs = given == "serve" or isinstance(given, ServeExcept)
        """But for the tools of a `ServeExcept`."""
        self._names = frozenset(names)

    def runs(self, tool: str) -> bool:
        return self.given == "run" or (self.names(tool) and not self.never_runs)

    def forbids(self, tool: str | None, *, nested: bool = False) -> bool:
        """None is a request that is no model's. One inside an effect may be a named tool's."""
        return self.never_runs and not (self.names(tool) if tool else nested and self._names)

    def names(self, tool: str) -> bool:
        return not self._names.isdisjoint((tool, bare_name(tool)))


class AllowedHosts:
    def __init__(self, given: Any) -> None:
        try:
            self.given: list[str] = [given] if isinstance(given, str) else list(given)
            urls = [urlsplit(each if "//" in each else f"//{each}") for each in self.given]
            self._hosts = [(url.hostname.lower(), url.port) for url in urls]  # type: ignore[union-attr]
        except (AttributeError, TypeError, ValueError):
            raise ValueError(
                f"allow_hosts is a list of hosts, such as 'localhost:6333'; not {given!r}"
            ) from None

    def __contains__(self, url: SplitResult) -> bool:
        port = url.port or (443 if url.scheme == "https" else 80)
        matches = (own for host, own in self._hosts if fnmatchcase(url.hostname or "", host))
        return any(own in (None, port) for own in matches)


def bare_name(name: str) -> str:
    """Of a tool's span or effect: without `execute_tool`, and without its class."""
    return name.removeprefix("execute_tool ").rpartition(".")[2]


def tools_from(words: list[str] | None) -> Tools:
    """As a command line gives them."""
    if not (words := [word for each in words or () for word in each.split(",")]):
        return None
    return "run" if words == ["run"] else "serve" if words == ["serve"] else words
