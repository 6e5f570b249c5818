"""Which class stands for which type of component."""

import logging
from typing import Any

from workbench.components.catalog import BUILT_IN
from workbench.components.spec import UIComponentSpec, reason, type_of

logger = logging.getLogger(__name__)

SpecClass = type[UIComponentSpec[Any]]


class ComponentRegistry:
    """The types of component, by name. It supports `in` and `len`.

    `default_registry()` makes one with the built-in types.
    """

    def __init__(self) -> None:
        self._classes: dict[str, SpecClass] = {}

    def register(self, spec_class: SpecClass, *, overwrite: bool = False) -> None:
        """A type that is already there is kept, with a warning, unless `overwrite`."""
        if not (isinstance(spec_class, type) and issubclass(spec_class, UIComponentSpec)):
            raise TypeError(f"Expected a subclass of UIComponentSpec, not {spec_class!r}")
        name = type_of(spec_class)
        if name is None:
            raise ValueError(f"{spec_class.__name__} needs a default for component_type.")
        if name in self._classes and not overwrite:
            logger.warning("%r is already registered. Pass overwrite=True to replace it.", name)
        else:
            self._classes[name] = spec_class

    def get(self, component_type: str) -> SpecClass | None:
        return self._classes.get(component_type)

    def list_types(self) -> list[str]:
        return sorted(self._classes)

    def validate_payload(self, component_type: str, payload: Any) -> UIComponentSpec[Any] | None:
        """The component, or None if the type is unknown or the payload invalid."""
        spec_class = self.get(component_type)
        try:
            return spec_class.model_validate(payload, context=self) if spec_class else None
        except (ValueError, RecursionError) as error:
            logger.debug("Invalid %s: %s", component_type, reason(error))
            return None

    def __contains__(self, component_type: object) -> bool:
        return component_type in self._classes

    def __len__(self) -> int:
        return len(self._classes)

    def __repr__(self) -> str:
        return f"<ComponentRegistry: {', '.join(self.list_types()) or 'empty'}>"


def default_registry() -> ComponentRegistry:
    """A new registry with the 17 built-in components."""
    registry = ComponentRegistry()
    for spec_class in BUILT_IN.values():
        registry.register(spec_class)
    return registry
