"""A user's own components as built-in ones, so that a run can be drawn without their classes."""

import json
from hashlib import sha256
from typing import Any

from workbench.components.registry import ComponentRegistry, SpecClass
from workbench.components.shown import Node, children_of, walk
from workbench.components.spec import UIComponentSpec, reason


def drawing_of(spec: Node, registry: object) -> Node | None:
    """None if it holds nothing that has a `render`."""
    if not isinstance(registry, ComponentRegistry):
        return None
    if not any(_renders(registry.get(name)) for name in registry.list_types()):
        return None
    if not any(_own_class(node, registry) for _, node in walk(spec)):
        return None
    drawing: Node = _drawn(spec, registry)
    return drawing


def _own_class(node: Any, registry: ComponentRegistry) -> SpecClass | None:
    spec_class = registry.get(str(node.get("component_type"))) if isinstance(node, dict) else None
    return spec_class if _renders(spec_class) else None


def _renders(spec_class: SpecClass | None) -> bool:
    return spec_class is not None and spec_class.render is not UIComponentSpec.render


def _drawn(node: Any, registry: ComponentRegistry) -> Any:
    if spec_class := _own_class(node, registry):
        try:
            rendered = spec_class.model_validate(node, context=registry).render()
            if rendered is None:
                return node
            if not isinstance(rendered, UIComponentSpec):
                raise TypeError(f"render() must return a component, not {type(rendered).__name__}")
            parts = rendered.to_event_data()
            for _, part in walk(parts):
                _name_by_content(part, str(node.get("component_id")))
            same_type = rendered.component_type == node["component_type"]
            return parts if same_type else _drawn(parts, registry)
        except Exception as error:
            return {"component_type": node["component_type"], "problem": reason(error)}
    if children := children_of(node):
        drawn = [_drawn(child, registry) for child in children]
        return node | {"data": node["data"] | {"children": drawn}}
    return node


def _name_by_content(part: Node, owner: str) -> None:
    """Each `render` makes new ids, but a click must still find a button that has not changed."""
    digest = sha256(json.dumps(part.get("data")).encode()).hexdigest()[:12]
    part.update(component_id=digest, part_of=owner)
    part.pop("created_at", None)
