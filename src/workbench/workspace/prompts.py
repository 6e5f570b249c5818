"""Joins neurons' fragments into a prompt."""

from typing import Any, Self

from workbench.workspace.context import Context
from workbench.workspace.errors import PromptBuilderError
from workbench.workspace.neurons import Neuron, checked_neuron, neuron_registry


class PromptBuilder:
    """A list of neurons, which are asked again on each `build()`.

    `add` and `add_neuron` are chainable. An unknown name raises `PromptBuilderError`. The built-in
    neuron "workspace", with priority 30, lists the artifacts of `ctx.state["workspace"]`.

    Example:
        from workbench import Context, Neuron, PromptBuilder

        class Task(Neuron):
            def format(self, ctx, **kwargs):
                return f"Task: {ctx.state['goal']}"

        ctx = Context("task-1", state={"goal": "summarise"})
        assert PromptBuilder(ctx).add_neuron(Task("task", priority=1)).build() == "Task: summarise"
    """

    def __init__(self, ctx: Context, *, separator: str = "\n\n") -> None:
        self._ctx = ctx
        self._separator = separator
        self._sources: list[tuple[Neuron, dict[str, Any]]] = []

    def __len__(self) -> int:
        return len(self._sources)

    def add(self, name: str, **kwargs: Any) -> Self:
        """Add a registered neuron. The keywords go to its `format`."""
        return self.add_neuron(neuron_registry.get(name), **kwargs)

    def add_neuron(self, neuron: Neuron, **kwargs: Any) -> Self:
        """Add a neuron. The keywords go to its `format`."""
        self._sources.append((checked_neuron(neuron), kwargs))
        return self

    def clear(self) -> Self:
        self._sources.clear()
        return self

    def build(self) -> str:
        """Join the fragments that aren't empty, by ascending priority, ties in the order added."""
        fragments = []
        for neuron, kwargs in sorted(self._sources, key=lambda source: source[0].priority):
            fragment = neuron.format(self._ctx, **kwargs)
            if not isinstance(fragment, str):
                raise PromptBuilderError(
                    f"format() of {neuron!r} must return a str, not {type(fragment).__name__}"
                )
            fragments.append(fragment)
        return self._separator.join(filter(None, fragments))
