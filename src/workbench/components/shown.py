"""What is on show, as a fold over `ui.<type>.<method>` events.

The events are a stored format. Beside `init`, `delta` and `remove`, a workbench records `drawn`
(`drawing`: a user's own component as built-in ones), `asked`, and `answered` (`state`, `path`,
`value` and, of a layout, `inputs`: the `path`, `name` and `value` of each that was used). Each
has a `component_id`.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from workbench.components.deltas import change

METHODS = frozenset({"init", "delta", "remove", "drawn", "asked", "answered"})

Node = dict[str, Any]
"""A spec as JSON, which need not be valid."""


def parse_event(event_type: object) -> tuple[str, str] | None:
    """The component type and the method, if it is an event of a component."""
    if not (isinstance(event_type, str) and event_type.startswith("ui.")):
        return None
    kind, _, method = event_type[3:].rpartition(".")
    return (kind, method) if kind and method in METHODS else None


@dataclass
class Shown:
    """One component. It owns the data that it is given, and changes it in place."""

    spec: Node
    drawing: Node | None = None
    question: dict[str, Any] | None = None
    problem: str | None = None
    """Why a delta was left out."""
    removed: bool = False

    @classmethod
    def of(cls, component_type: str, data: Node) -> "Shown":
        return cls({**data, "component_type": component_type})

    @property
    def node(self) -> Node:
        return self.drawing or self.spec

    def apply(self, method: str, data: dict[str, Any]) -> None:
        match method:
            case "delta":
                delta = data.get("op"), data.get("path", ""), data.get("value")
                try:
                    self.spec["data"] = change(self.spec.get("data", {}), *delta)
                except ValueError as error:
                    self.problem = str(error)
            case "drawn":
                drawing = data.get("drawing")
                self.drawing = drawing if isinstance(drawing, dict) else None
            case "asked":
                self.question = {"state": "waiting"}
            case "answered":
                self.question = data
            case "remove":
                self.removed = True


def children_of(node: Any) -> list[Any]:
    is_layout = isinstance(node, dict) and node.get("component_type") == "layout"
    data = node.get("data") if is_layout else None
    children = data.get("children") if isinstance(data, dict) else None
    return children if isinstance(children, list) else []


def walk(node: Any, path: tuple[int, ...] = ()) -> Iterator[tuple[tuple[int, ...], Node]]:
    """A component and all in its layouts, each with its positions in them."""
    if isinstance(node, dict):
        yield path, node
    for index, child in enumerate(children_of(node)):
        yield from walk(child, (*path, index))
