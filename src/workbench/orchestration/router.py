"""`Router`: one of several steps, chosen by a classifier or by conditions."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import KW_ONLY, dataclass
from enum import Enum
from typing import Any

from msgspec.structs import replace

from workbench.errors import WorkbenchError
from workbench.events.bus import EventBus
from workbench.orchestration.calling import call, check_callable
from workbench.orchestration.flow import Flow, Step, check_helper, run_helper
from workbench.orchestration.observer import FlowObserver
from workbench.orchestration.plan import plan_of, short
from workbench.tracing.span import Span, Tracer

_FALLBACK = "fallback"


class RouterError(WorkbenchError):
    """No route matched, and there is no fallback."""


@dataclass(frozen=True)
class Route:
    name: str
    step: Any
    _: KW_ONLY
    condition: Callable[[Any], Any] | None = None


class Router(Flow[Any]):
    """Runs the route that `classifier` names or, without one, the first whose condition holds.

    A `classifier` may be any step. It returns a route's exact name, or an enum member with that
    value, so give a classifying agent an `output_type` such as `Literal["billing", "tech"]`. With
    no match, `fallback` runs or `RouterError` is raised. An error in the chosen step propagates.
    Route names must differ.

    Example:
        from workbench import Route, Router

        router = Router([Route("number", int, condition=str.isdigit)], fallback=len)
        assert [await router.run(text) for text in ("12", "?!?")] == [12, 3]
    """

    _type = "router"

    def __init__(
        self,
        routes: Iterable[Route],
        *,
        classifier: Any = None,
        fallback: Any = None,
        name: str = "router",
        tracer: Tracer | None = None,
        bus: EventBus | None = None,
    ) -> None:
        self._routes = list(routes)
        _check(self._routes, classifier)
        self._classifier = classifier
        self._names = [route.name for route in self._routes]
        given = [route.step for route in self._routes] + ([] if fallback is None else [fallback])
        self._steps = [Step(step, index, "router", name) for index, step in enumerate(given)]
        labelled = zip(self._steps, [*self._names, _FALLBACK], strict=False)
        plans = [replace(step.plan, route=short(label)) for step, label in labelled]
        super().__init__(name, plan_of("router", name, plans), tracer, bus)

    async def _run(self, input: Any, observer: FlowObserver, span: Span | None) -> Any:
        index, reason = await self._choose(input, observer)
        if index is None and len(self._steps) == len(self._routes):
            raise RouterError(f"The router {self.name!r} has no fallback, and {reason}.")
        taken = None if index is None else self._names[index]
        others = [name for name in self._names if name != taken]
        data = {"route": taken, "fallback": index is None, "not_taken": others}
        await observer.emit("router.route", self.name, data)
        return await self._steps[-1 if index is None else index].run(input, observer)

    async def _choose(self, input: Any, observer: FlowObserver) -> tuple[int | None, str]:
        """The route, or None and why."""
        if self._classifier is not None:
            named = await run_helper(self._classifier, input, observer)
            named = named.value if isinstance(named, Enum) else named
            if named in self._names:
                return self._names.index(named), ""
            known = ", ".join(map(repr, self._names))
            return None, f"its classifier chose {named!r}, which is none of {known}"
        for index, route in enumerate(self._routes):
            if route.condition is not None and await call(route.condition, input):
                return index, ""
        return None, "no route's condition holds"


def _check(routes: list[Route], classifier: object) -> None:
    if not routes:
        raise ValueError("A Router needs at least one route")
    for route in routes:
        if not isinstance(route, Route):
            raise TypeError(f"A route is a Route(name, step), not {type(route).__name__}")
        if route.condition is not None:
            check_callable(f"The condition of {route.name!r}", route.condition)
    name, count = Counter(route.name for route in routes).most_common(1)[0]
    if count > 1:
        raise ValueError(f"Route names must differ, and {name!r} is used {count} times")
    if classifier is not None:
        check_helper(classifier)
    elif all(route.condition is None for route in routes):
        raise ValueError("A Router needs a classifier, or a route with a condition")
