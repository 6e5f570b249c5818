"""Neurons: the sources of prompt fragments."""

from abc import ABC, abstractmethod
from typing import Any

from workbench.workspace.context import Context
from workbench.workspace.errors import PromptBuilderError


class Neuron(ABC):
    """The source of one fragment. Fragments of lower priority come first.

    Subclass it, and write `format`. `neuron_registry.register(name, neuron)` lets a `PromptBuilder`
    add it by name, and `neuron_registry.get(name)` finds it.
    """

    def __init__(self, name: str, *, priority: int = 50) -> None:
        self.name = name
        self.priority = priority

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.name!r}, priority={self.priority})"

    @abstractmethod
    def format(self, ctx: Context, **kwargs: Any) -> str:
        """Return the fragment, or "" for nothing."""


class WorkspaceNeuron(Neuron):
    """Lists the artifacts of `ctx.state["workspace"]` as they are now."""

    def __init__(self, name: str = "workspace", *, priority: int = 30) -> None:
        super().__init__(name, priority=priority)

    def format(self, ctx: Context, **kwargs: Any) -> str:
        workspace = ctx.state.get("workspace")
        types = {} if workspace is None else workspace.artifact_types()
        listing = ", ".join(f"{name} ({kind.value})" for name, kind in types.items())
        return listing and f"Workspace artifacts: {listing}"


class NeuronRegistry:
    """The neurons that `PromptBuilder.add` knows by name."""

    def __init__(self) -> None:
        self._neurons: dict[str, Neuron] = {}

    def register(self, name: str, neuron: Neuron) -> None:
        """Add a neuron, or replace the one of that name, so that a cell can be run again."""
        self._neurons[name] = checked_neuron(neuron)

    def get(self, name: str) -> Neuron:
        if name not in self._neurons:
            known = ", ".join(sorted(self._neurons))
            raise PromptBuilderError(f"Unknown neuron {name!r}: choose from {known}")
        return self._neurons[name]


def checked_neuron(neuron: Neuron) -> Neuron:
    if not isinstance(neuron, Neuron):
        raise PromptBuilderError(f"Expected an instance of Neuron, not {neuron!r}")
    return neuron


neuron_registry = NeuronRegistry()
neuron_registry.register("workspace", WorkspaceNeuron())
