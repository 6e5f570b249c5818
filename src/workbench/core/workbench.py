"""The one object that a user holds."""

from __future__ import annotations

import os
import sys
import weakref
from collections import deque
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import ExitStack
from functools import cache, cached_property, partial
from pathlib import Path
from types import FunctionType
from typing import TYPE_CHECKING, Any, ParamSpec, Self, TypeVar, Unpack, overload

from workbench.calls.recording import RecordingContext
from workbench.components.surface import Surface
from workbench.core import ui
from workbench.core.pickling import Recipe, workbenches
from workbench.core.recording import Recording, Replay, Resent
from workbench.core.release import Holdings, release
from workbench.core.run import Run, Runs
from workbench.core.snapshot import live_snapshot
from workbench.core.state import AgentState
from workbench.events.bus import EventBus
from workbench.events.event import AgentEvent
from workbench.events.recording import EventRecorder
from workbench.events.ring import Ring
from workbench.journal.binding import bind, decorations
from workbench.journal.commands import CommandServer, PostedCommand
from workbench.journal.context import (
    Scope,
    SharedAttributes,
    context_attributes,
    current_span_id,
    enter_scope,
    leave_scope,
)
from workbench.journal.journal import Journal
from workbench.journal.pools import carry_into_pools
from workbench.journal.records import SpanKind
from workbench.journal.stores.open import StoreLocation, open_store
from workbench.tracing.block import KINDS, SpanBlock, SpanOpener, unknown_kind
from workbench.tracing.decorator import F, TraceOptions, traced
from workbench.tracing.failed_frames import forget_frames
from workbench.tracing.given_tracer import GivenTracer
from workbench.tracing.journal_tracer import JournalTracer
from workbench.tracing.span import Tracer
from workbench.values.limits import DEFAULT_LIMITS, Limits
from workbench.values.redaction import RedactOption, Redactor

if TYPE_CHECKING:
    from concurrent.futures import Executor

    import pandas as pd

    from workbench.analysis.filters import RunFilter
    from workbench.analysis.index import Parameters
    from workbench.analysis.query import SpanFilter
    from workbench.components.registry import ComponentRegistry
    from workbench.components.spec import UIComponentSpec
    from workbench.core.blame import Blame
    from workbench.core.experiment import Experiment, Experiments
    from workbench.debug.breakpoints import Breakpoint, Names
    from workbench.debug.pause import On, Pause
    from workbench.execution.config import ConfigSource, ExecutionLimits
    from workbench.execution.workspace import ExecutionWorkspace
    from workbench.experiments.cases import Cases
    from workbench.experiments.scoring import Scorers
    from workbench.healing.config import HealingConfig
    from workbench.healing.decisions import Policy
    from workbench.healing.runner import HealingRunner
    from workbench.healing.watchdogs import Watchdog
    from workbench.integrations.instrument import Instrumentation
    from workbench.interop.forwarding.live import Forwarding
    from workbench.memory.protocol import MemoryStore
    from workbench.plots.store_plots import StorePlots
    from workbench.replay.allowed import Tools
    from workbench.replay.ignored import Patterns
    from workbench.replay.model_calls import ModelCall
    from workbench.replay.plan import OnMiss
    from workbench.sandbox import Provider
    from workbench.toolbox.bubblewrap_sandbox import BubblewrapSandbox
    from workbench.toolbox.docker_sandbox import DockerSandbox
    from workbench.widgets.cockpit import Cockpit
    from workbench.widgets.component import ComponentView
    from workbench.workspace.workspace import Workspace

P = ParamSpec("P")
T = TypeVar("T")

# So that `Workbench(…).instrument()` goes on recording, until another takes its place.
_instrumented_last: list[Workbench] = []


class Workbench:
    """Records what an agent does: its spans, events, memory and artifacts.

    In a notebook, `%load_ext workbench` makes one and calls it `wb`.

    Args:
        store: A folder or a `postgresql://` URL that keeps it all. Without one, it lives in RAM.
        memory: Your own memory store. Like the next three, it is used as it is, and recorded too.
        workspace: Your own workspace for artifacts.
        tracer: Your own tracer.
        event_bus: Your own bus.
        buffer_size: How many events `recent_events` and the events view hold.
        redact: Regular expressions to redact beside the usual secrets, or False to redact nothing.
        limits: The size limits.
        ui_registry: The types of component that it knows. By default, a new registry.
        auto_register_first_party_ui: Whether a new registry has the built-in types.

    Example:
        from workbench import Workbench

        with Workbench(store="runs") as wb, wb.span("plan"):
            pass
        assert wb.run.status == "finished"
    """

    def __init__(
        self,
        *,
        memory: MemoryStore | None = None,
        tracer: Tracer | None = None,
        event_bus: EventBus | None = None,
        buffer_size: int = 200,
        ui_registry: object | None = None,
        auto_register_first_party_ui: bool = True,
        workspace: Workspace | None = None,
        store: StoreLocation | None = None,
        redact: RedactOption = True,
        limits: Limits = DEFAULT_LIMITS,
    ) -> None:
        self.recent_events: Ring[AgentEvent] = Ring(buffer_size)
        self.buffer_size = buffer_size
        self._registry: Callable[[], ComponentRegistry] = cache(
            partial(ui.registry, ui_registry, auto_register_first_party_ui)
        )
        redactor = Redactor.from_option(redact)
        opened = None if store is None else open_store(store, even_if_away=True)
        location = opened.location if opened else None
        self.store_path = location if isinstance(location, Path) else None
        self.journal = Journal(opened, redactor=redactor, limits=limits)
        self._scope = Scope(self.journal)
        self._forwardings: dict[str, Forwarding] = {}
        self._runners: weakref.WeakSet[HealingRunner] = weakref.WeakSet()
        self._instrumentation: Instrumentation | None = None
        # Nothing below refers back to this object, so it is released as soon as it is dropped.
        self._holdings = holdings = Holdings(self.journal)
        with ExitStack() as cleanup:
            # First in, so last out: all that writes to the journal has let go by then.
            cleanup.callback(self.journal.close)
            self._state = AgentState(self.journal, location, memory, workspace)
            cleanup.callback(self._state.close)
            cleanup.callback(holdings.close)
            holdings.callback(self._state.release)
            holdings.callback(lambda journal: forget_frames(journal.written), self.journal)
            self._opener: SpanOpener
            if tracer is None:
                tracer = self._opener = JournalTracer(self.journal, keeps_ended=store is None)
            else:
                self._opener = given = GivenTracer(tracer, self.journal)
                holdings.callback(given.detach)
            self.tracer = tracer
            self.event_bus = EventBus() if event_bus is None else event_bus
            self._events = EventRecorder(self.event_bus, self.journal, self.recent_events)
            self._recording = RecordingContext(
                self.journal, self._opener, tracer, self.event_bus, self._events
            )
            self._surface = Surface(self.event_bus, self.journal, self._registry)
            for detach in (self._events.detach, self._surface.close):
                (cleanup if event_bus is None else holdings).callback(detach)
            self._commands = CommandServer(
                self.journal, partial(_perform, self.journal, self._state)
            )
            holdings.callback(self._commands.close)
            self._cleanup = cleanup.pop_all()
        parts = {"memory": memory, "workspace": workspace}
        left = frozenset(name for name, part in parts.items() if part is not None or not location)
        patterns = redactor.patterns if redactor.enabled else False
        self._continue(Recipe(self.journal.token, os.getpid(), location, patterns, limits, left))
        caller = sys._getframe(1)  # noqa: SLF001
        self.journal.made_at = Path(caller.f_code.co_filename).name, caller.f_lineno
        self._finalizer = release(self, holdings)
        carry_into_pools()

    def _continue(self, recipe: Recipe) -> None:
        """Be the workbench of that recipe, which may have been made in another process."""
        workbenches.pop(self.journal.token, None)
        workbenches[recipe.token] = self
        self._recipe, self.journal.token, self.journal.reopen = recipe, recipe.token, recipe.journal
        if recipe.pid != os.getpid():
            self._state.leave_behind(recipe.left_behind)
        if recipe.instrumented:
            self.instrument()

    def __reduce__(self) -> tuple[Any, ...]:
        from workbench.journal.handoff import Handoff

        return self._recipe.workbench, (Handoff.here(only=self.journal),)

    def __deepcopy__(self, _: object) -> Self:
        return self

    @property
    def memory(self) -> MemoryStore:
        """What the agent remembers. In a replay, a copy of it."""
        return self._state.memory()

    @property
    def workspace(self) -> Workspace:
        """The agent's versioned files. In a replay, a copy of them."""
        return self._state.workspace()

    def span(
        self, name: str, *, kind: SpanKind = "step", attributes: Mapping[str, Any] | None = None
    ) -> SpanBlock:
        """A `with` or `async with` block that is a span, under whichever span is current.

        The span's `set_attribute`, `set_attributes` and `add_event` show at once. Changes to its
        `attributes`, `events`, `name` and `status` are recorded when it ends. That includes changes
        to a list or dict that you gave as an attribute, so give a copy of one that will grow.

        Args:
            name: What views call it.
            kind: "agent", "llm", "tool", "retriever" or "step".
            attributes: Any values. Views show `input` and `output`, and OpenTelemetry's `gen_ai`
                attributes give a model call its tokens and cost.

        Example:
            call = {
                "gen_ai.request.model": "gpt-4o-mini",
                "gen_ai.usage.input_tokens": 1000,
                "gen_ai.usage.output_tokens": 100,
                "input": [{"role": "user", "content": "Do I need an umbrella?"}],
            }
            with wb.span("ask", kind="llm", attributes=call) as span:
                span.set_attribute("output", "Yes.")
            assert wb.run.summary().cost_usd > 0
        """
        if kind == "tool":
            from workbench.healing.spans import ToolSpanBlock

            return ToolSpanBlock(self._opener, self.journal, name, kind, attributes)
        return SpanBlock(self._opener, self.journal, name, kind, attributes)

    @overload
    def trace(self, function: F, /) -> F: ...

    @overload
    def trace(
        self, name: str | None = None, *, kind: SpanKind = "step", capture: bool = True
    ) -> Callable[[F], F]: ...

    def trace(self, name: Any = None, *, kind: SpanKind = "step", capture: bool = True) -> Any:
        """Decorate a function, coroutine or generator, so that each call is a span.

        A generator's span runs from its first item to its last, and owns only the spans that the
        generator opens, not its consumer's. It keeps the first 1,000 items and counts all of them
        in `items`. Closing a generator early is no error. If a plain function returns a new
        generator, a Starlette `StreamingResponse` or a model's stream, its span lasts as long.

        A replay runs a traced function again. To have it served, use `effect`. One of kind "tool"
        does stop at breakpoints, obeys `tools="serve"`, and is answered from a case's run.

        Args:
            name: The span's name. By default, the function's.
            kind: "agent", "llm", "tool", "retriever" or "step".
            capture: Whether the span holds the arguments as `input` and the result as `output`,
                both as they were at the time.

        Example:
            @wb.trace(kind="agent")
            def plan(question):
                return ["search", "answer"]

            plan("Why?")
            assert wb.run.spans().output[0] == ["search", "answer"]
        """
        if kind not in KINDS:
            raise unknown_kind(kind)
        named, intercept = name is None or isinstance(name, str), None
        if kind == "tool":
            from workbench.calls.traced import traced_tool

            intercept = traced_tool
        options = TraceOptions(
            lambda span_name, attributes: self.span(span_name, kind=kind, attributes=attributes),
            name if named else None,
            capture,
            self.journal.limits,
            self.journal.redactor,
            intercept,
        )

        def decorate(target: Any) -> Any:
            again = partial(_decorate, self.trace, options.name, kind=kind, capture=capture)
            return _noted(traced(target, options), again, target)

        return decorate if named else decorate(name)

    @staticmethod
    def bind(function: Callable[P, T]) -> Callable[P, T]:
        """Make `function` run in the span, run and cell that are current now.

        Args:
            function: To be called on any thread or, once pickled, in any process of this machine.

        Example:
            from threading import Thread
            from workbench import Workbench

            wb = Workbench()
            with wb.span("parent"):
                thread = Thread(target=wb.bind(wb.trace("child")(print)))
            thread.start()
            thread.join()
            assert wb.run.summary().roots == 1
        """
        return bind(function)

    def emit(self, event_type: str, *, agent_name: str = "", **data: object) -> None:
        """Put an event on the bus, from any thread. It is tied to the current span.

        Args:
            event_type: The name to which handlers subscribe.
            agent_name: Who it is from.
            **data: The event's data.

        Example:
            wb.emit("draft.saved", agent_name="writer", words=120)
            assert wb.run.events().data[0] == {"words": 120}
        """
        self._events.emit(event_type, agent_name, data)

    def instrument(self) -> Instrumentation:
        """Record OpenTelemetry's spans, and switch on tracing in the agent frameworks.

        In a notebook their model and tool calls become effects too, so any run can be replayed. A
        process can set its global tracer provider only once, so set up your own first.

        Printing the result lists each framework as `on`, `on once imported`, `not installed` or
        `failed`, with the reason, such as a version that lacks a function which Workbench wraps.
        Its `frameworks` is the same as a dict. Its `undo()` stops recording, as `close()` does.
        Spans that are open then still get their ends, and the provider stays in place.

        Args:
            None. It covers each framework from when that is imported, before or after this call.

        Example:
            from opentelemetry import trace

            print(wb.instrument())
            with trace.get_tracer("shop").start_as_current_span("checkout"):
                pass
            assert list(wb.run.spans().name) == ["checkout"]
        """
        from workbench.integrations.instrument import instrument

        instrumentation = instrument(self.journal)
        if instrumentation is not self._instrumentation:
            self._holdings.callback(instrumentation.undo)
        self._instrumentation, self._recipe.instrumented = instrumentation, True
        if self.journal.store.location:
            _instrumented_last[:] = [self]
        self._recording.note_notebook()
        return instrumentation

    def forward(self, endpoint: str, *, headers: Mapping[str, str] | None = None) -> Forwarding:
        """Send each span that ends from now on to an OTLP/HTTP endpoint too, in the background.

        That covers the spans of `span`, `trace` and `instrument`, in every run of this process.
        Only an invalid address or header raises. A later failure is logged as a warning, and the
        run still has the spans. Naming an endpoint again replaces its forwarding, so a cell can be
        run twice.

        Args:
            endpoint: An address. One without a path gets `/v1/traces`.
            headers: Sent with each request, such as `{"Authorization": "Bearer …"}`.
        """
        from workbench.interop.forwarding.endpoint import Endpoint
        from workbench.interop.forwarding.live import Forwarding
        from workbench.interop.forwarding.tails import JournalSource

        to = Endpoint(endpoint, headers)
        if earlier := self._forwardings.get(to.name):
            earlier.close()
        forwarding = Forwarding(JournalSource(self.journal), self.journal.resolve, to)
        self._forwardings[to.name] = forwarding
        self._holdings.callback(forwarding.close)
        return forwarding

    @property
    def ui_registry(self) -> ComponentRegistry:
        """The types of component that this workbench knows."""
        return self._registry()

    @ui_registry.setter
    def ui_registry(self, registry: ComponentRegistry) -> None:
        self._registry = self._surface.registry = lambda: registry

    async def ask(self, component: UIComponentSpec[Any] | str, timeout: float | None = None) -> Any:
        """Show a form, dialog, button or input, and return the user's answer.

        Raises `NobodyToAskError` if nobody can answer. The answer is an effect, so a replay does
        not ask again.

        Args:
            component: What to show. Text is a question to which the answer is True or False.
            timeout: The seconds after which it raises `TimeoutError`.
        """
        from workbench.components.asking import ask

        surface = self._surface
        return await ask(surface, self._recording, component, timeout, partial(ui.present, surface))

    @overload
    def show(self, view: str | None = None) -> Cockpit: ...

    @overload
    def show(self, view: UIComponentSpec[Any]) -> ComponentView: ...

    def show(self, view: Any = None) -> Cockpit | ComponentView:
        """Display the live cockpit, one of its views, or a component.

        A cockpit has two traitlets, to read, set or `observe`. `selection` is the id of the
        selected span, or None. `moment` is the `seq` that the timeline is at, or None for the
        present, so `run.at(cockpit.moment)` is what you see. `run_id` is the id of the run shown,
        and `freeze()` gives a static copy, with `text` and `html`.

        Args:
            view: "spans", "transcript", "events", "memory", "artifacts", "flow" or "ui" for that
                view alone, or a component to draw.

        Example:
            cockpit = wb.show()
            with wb.span("plan") as span:
                pass
            cockpit.selection = span.span_id
            assert "plan (step, ok)" in cockpit.freeze().text
            cockpit.close()
        """
        from workbench.widgets.cockpit import Cockpit

        if hasattr(view, "to_event_data"):
            return ui.show(self._surface, view)
        return Cockpit(self.journal, view=view, buffer_size=self.buffer_size, owner=self)

    def execution(
        self,
        conversation_id: str,
        *,
        sandbox: str | Provider | None = None,
        limits: ExecutionLimits | None = None,
        config: ConfigSource | None = None,
        agent: str | None = None,
        owner: str | None = None,
    ) -> ExecutionWorkspace:
        """An `async with` block that gives a conversation a sandboxed shell, and files that last.

        A worker in this process runs the commands, in bubblewrap unless `sandbox` names another.
        With `config`, a deployment's file, its workers do, and `agent` gets only its own tools.
        """
        from workbench.execution.hub import hub_of
        from workbench.execution.workspace import ExecutionWorkspace

        return ExecutionWorkspace(
            hub_of(self._recording, self._state.workspace, self._cleanup),
            conversation_id,
            sandbox=sandbox,
            limits=limits,
            config=config,
            agent=agent,
            owner=owner,
        )

    def record(
        self,
        name: str,
        *,
        http: bool = False,
        max_cost_usd: float | None = None,
        tags: Mapping[str, object] | None = None,
        cache: bool = False,
    ) -> Recording:
        """A `with` or `async with` block that is a separate, named `Run`.

        Args:
            name: By which `replay` and `get_run` find it.
            http: Whether all HTTP requests are stored and replayed, and not only models'.
            max_cost_usd: Once the run has spent this, a model call raises `BudgetExceeded`.
            tags: By which `runs` and `spans` find it, beside those of a `context` around it.
            cache: Whether a model call that the store has an equal one of is served from that.

        Example:
            from workbench import Workbench

            wb = Workbench()
            with wb.record("forecast") as run:
                wb.effect("ask")(lambda city: "Sunny")("Oslo")
            assert list(wb.effects(run).name) == ["ask"]
        """
        block = Recording(self._recording, name, http, max_cost_usd, tags)
        block.owner, block.caches = self, cache
        return block

    @staticmethod
    def context(
        *,
        session: object = None,
        user: object = None,
        tags: Mapping[str, object] | None = None,
        **more: object,
    ) -> SharedAttributes:
        """A `with` block whose spans and runs all get a session, a user and tags.

        Args:
            session: The id of a conversation.
            user: The id of whoever it is with.
            tags: Added to those of the blocks around it.
            **more: Tags, as keywords.

        Example:
            from workbench import Workbench

            wb = Workbench()
            with wb.context(session="chat-7", user="ada", plan="pro"), wb.span("answer"):
                pass
            assert list(wb.spans(user="ada", tags={"plan": "pro"}).session) == ["chat-7"]
        """
        return SharedAttributes(context_attributes(session, user, {**(tags or {}), **more}))

    @overload
    def effect(self, function: F, /) -> F: ...

    @overload
    def effect(
        self, name: str | None = None, *, kind: SpanKind = "tool", ignore: Collection[str] = ()
    ) -> Callable[[F], F]: ...

    def effect(
        self, name: Any = None, *, kind: SpanKind = "tool", ignore: Collection[str] = ()
    ) -> Any:
        """Decorate a function, coroutine or generator, so that a replay serves its results.

        A call matches on its name and its arguments. A method also matches on the attributes of
        `self`, except secrets and those that the run's calls changed. An object of a plain class
        counts by its `repr`, or else by its public attributes. Fields with `repr=False` are stored
        too, so keep a password in a `SecretStr`. If a prompt holds the time or a random number, get
        that from an effect too, or use `replay(ignore=…)`.

        Args:
            name: The name of the call and its span. By default, the function's.
            kind: The span's kind. A "tool" obeys `replay(tools=…)` and healing, and an "llm" obeys
                budgets.
            ignore: What is left out when calls are compared, such as "client", "self.started" or
                "self".

        Example:
            import random

            @wb.effect(ignore=["attempt"])
            def price(item, attempt):
                return random.random()

            with wb.record("shop") as run:
                paid = price("tea", attempt=1)
            with wb.replay(run):
                assert price("tea", attempt=2) == paid
        """
        from workbench.calls.functions import FunctionOptions, intercepted

        if kind not in KINDS:
            raise unknown_kind(kind)
        named = name is None or isinstance(name, str)
        options = FunctionOptions(
            partial(getattr, self, "_recording"), name if named else None, kind, ignore
        )

        def decorate(target: Any) -> Any:
            again = partial(_decorate, self.effect, options.name, kind=kind, ignore=ignore)
            return _noted(intercepted(target, options), again, target)

        return decorate if named else decorate(name)

    def with_healing(
        self,
        config: HealingConfig | None = None,
        *,
        api_key: str | Mapping[str, str] | None = None,
        policy: Policy | None = None,
        watchdogs: Iterable[Watchdog] | None = None,
    ) -> HealingRunner:
        """A `with` or `async with` block that stops an agent which loops or stalls.

        Args:
            config: The watchdogs' thresholds, and any fallback models.
            api_key: For the fallback models: one key, or a key for each provider's name.
            policy: A function from a `Detection` to an action. By default the agent is stopped.
            watchdogs: Replace the configured ones.

        Example:
            from workbench import EscalateToUser

            search = wb.effect("search")(lambda words: "nothing")
            with wb.with_healing(policy=lambda detection: EscalateToUser("Other words?")):
                results = [search("my keys") for _ in range(4)]
            assert results[-1] == {"escalation_question": "Other words?"}
        """
        from workbench.healing.runner import HealingRunner

        runner = HealingRunner(
            config,
            bus=self.event_bus,
            api_key=api_key,
            watchdogs=watchdogs,
            policy=policy,
            ask=partial(ui.ask_person, self.ask),
        )
        self._runners.add(runner)
        return runner

    def breakpoint(
        self,
        *,
        tool: Names | None = None,
        model: Names | None = None,
        on: On = "call",
        when: Callable[[Pause], object] | None = None,
        handler: Callable[[Pause], object] | None = None,
        timeout: float | None = None,
    ) -> Breakpoint:
        """Pause calls, until `remove()` or for a `with` block. With no name, all of them.

        Args:
            tool: The name of a tool or an effect, which may hold `*`, or a list of them.
            model: The same for models.
            on: Before the "call", or before the caller gets its "result" or its "error".
            when: Is given the `Pause` that there would be, and says whether there is to be one.
            handler: Is given the `Pause`. If it does not decide, a view or another thread can.
                It and `when` may be async.
            timeout: After so many seconds without a decision, the call raises `Aborted`.

        Example:
            from workbench import Workbench

            wb = Workbench()
            refund = wb.effect("refund")(lambda amount: f"Refunded {amount}")
            with wb.breakpoint(
                tool="refund",
                when=lambda pause: pause.arguments["amount"] > 100,
                handler=lambda pause: pause.answer("Ask a manager"),
            ):
                assert [refund(20), refund(500)] == ["Refunded 20", "Ask a manager"]
        """
        from workbench.debug.breakpoints import Breakpoint

        self.instrument()
        stop = Breakpoint(self._recording, tool, model, on, when, handler, timeout)
        stop.present = partial(ui.present_pause, self.journal)
        return stop

    def pauses(self) -> list[Pause]:
        """The calls that wait at breakpoints now, oldest first. Any thread may decide about them.

        Example:
            from threading import Thread
            from workbench import Workbench

            wb = Workbench()
            with wb.breakpoint(tool="pay"):
                agent = Thread(target=wb.effect("pay")(lambda: "Paid"))
                agent.start()
                while not wb.pauses():
                    agent.join(0.01)
                wb.pauses()[0].resume()
                agent.join()
        """
        from workbench.debug.breakpoints import pauses_of

        return pauses_of(self._recording)

    def replay(
        self,
        run: Run | str,
        *,
        fork_at: str | None = None,
        pause: bool = False,
        overrides: Mapping[str, Any] | None = None,
        on_miss: OnMiss = "raise",
        ignore: Patterns = (),
        retry_errors: bool = False,
        tools: Tools = None,
        allow_hosts: Collection[str] = (),
        cell: int | None = None,
        span: str | None = None,
        name: str | None = None,
        max_cost_usd: float | None = None,
    ) -> Replay:
        """A `with` or `async with` block, itself a new `Run`, that is served a run's effects.

        All other code runs again, on a copy of the memory and artifacts that the run began with.
        Afterwards, the new run's `report()` says what became of each call.

        Args:
            run: The recorded run, or its name or id.
            fork_at: The id of the span from which calls run live.
            pause: Whether the fork's first call waits, as at a `breakpoint`. So does any call that
                would run live before it, such as a tool that the fork is inside of.
            overrides: Results to serve in place of the recorded ones, by span id.
            on_miss: For a call that was not recorded: "raise" `ReplayMiss`, run it "live", or serve
                the nearest of the "next" 50 recorded calls of that name, or of any model. The last
                gets you to a fork after you have changed the instructions or the model.
            ignore: Text that is left out when calls are compared: "dates", "uuids", or regular
                expressions. "dates" covers ISO dates, 31/12/2026 and English ones with a year, each
                with its weekday and time. The keys of a dict and a field named `model` are compared
                whole. An equal call is served first.
            retry_errors: Whether the calls that had failed run again, unless the run itself
                repeated them with success. To go on to calls that the failure had prevented, add
                `on_miss="live"`.
            tools: "run", or a list of names, lets tools run for real. A list may also name a model
                that has no recorded result. With "serve", no tool runs and nothing is written over
                HTTP, even after a fork, so a new call of a tool is a miss. An `effect` is a tool,
                unless it has another `kind`.
            allow_hosts: Where a request that writes may go though it was not recorded, such as
                "localhost:6333" or "*.example.com".
            cell: Serve only the cell with this execution count.
            span: Serve only the span with this id.
            name: The new run's name.
            max_cost_usd: A budget for the calls that run live.

        Example:
            from workbench import Workbench

            wb = Workbench()
            ask = wb.effect("ask")(lambda prompt: "Sunny")
            with wb.record("forecast") as run:
                ask("The weather on 2026-03-01?")
            with wb.replay(run, ignore="dates") as again:
                assert ask("The weather on 2026-03-02?") == "Sunny"
            assert again.report().matched
        """
        self._state.check_replayable()
        replay = Replay(
            self._recording,
            self._as_run(run),
            name=name,
            fork_at=fork_at,
            overrides=overrides,
            on_miss=on_miss,
            ignore=ignore,
            retry_errors=retry_errors,
            tools=tools,
            allow_hosts=allow_hosts,
            cell=cell,
            span=span,
            max_cost_usd=max_cost_usd,
        )
        replay.owner, replay.pauses = self, pause
        return replay

    async def blame(
        self,
        run: Run | str,
        task: Callable[[], Any],
        *,
        passed: Callable[[Any], Any],
        max_forks: int = 60,
        max_cost_usd: float | None = None,
        tools: Tools = "serve",
        ignore: Patterns = (),
        allow_hosts: Collection[str] = (),
    ) -> Blame:
        """Find the call that decided a failure, by forking the run and seeing which forks pass.

        Forks make real, paid model calls, one fork at a time.

        Args:
            run: The run that failed, or its name or id.
            task: Runs the agent as in that run, and returns its output. It may be async, and is
                called on your event loop, so give `lambda: agent.run(…)` rather than `run_sync`. It
                must start afresh each time, with no history kept in a global.
            passed: Whether an output is good. It may be async. It runs after the fork has ended, so
                have `task` return any artifact that it needs.
            max_forks: The most times that `task` is called, plain replays included.
            max_cost_usd: One budget for all forks and for the model calls of `passed`, which are
                kept in the run `NAME (blame)`. Once it is spent, or a price is unknown, the search
                ends with what it has.
            tools: Which tools may run from a fork on: none with "serve", all with "run", or only
                those in a list of names, which is stricter than a list in `replay`.
            ignore: As in `replay`.
            allow_hosts: As in `replay`.

        Example:
            from workbench import Workbench

            wb = Workbench()
            slips = ["No."]
            ask = wb.effect("ask", kind="llm")(
                lambda step: slips.pop() if step == 2 and slips else "Yes."
            )

            def task():
                return [ask(step) for step in range(5)]

            with wb.record("check") as run:
                task()
            found = await wb.blame(run, task, passed=lambda said: set(said) == {"Yes."})
            assert found.span_id == wb.effects(run).span_id[2]
        """
        from workbench.core.blame import blame

        replay = partial(self.replay, ignore=ignore, allow_hosts=allow_hosts)
        return await blame(
            self._recording, replay, self._as_run(run), task, passed, max_forks, max_cost_usd, tools
        )

    async def evaluate(
        self,
        task: Any,
        cases: Any,
        scorers: Scorers = (),
        *,
        name: str | None = None,
        repeats: int = 1,
        concurrency: int = 8,
        cache: bool = False,
        max_cost_usd: float | None = None,
        executor: Executor | None = None,
        tools: Tools = None,
        resume: bool | None = None,
        id: str | None = None,
        input: str | list[str] | None = None,
        expected: str | None = None,
    ) -> Experiment:
        """Run a task on each case, and score its outputs. Each trial is a run of its own.

        Args:
            task: A function of a case's input, sync or async, or an agent.
            cases: A DataFrame, a list of dicts, a CSV, Excel or JSON Lines file, a `Dataset` of
                pydantic-evals, or runs.
            scorers: Functions that take any of `output`, `expected`, `input`, `case` and `run`,
                or evaluators of pydantic-evals. A dict names them.
            name: By which `get_experiment` finds it. By default, the task's.
            repeats: How many trials each case gets.
            concurrency: How many trials run at a time.
            cache: Whether a model call that the store has an equal one of is served from that.
            max_cost_usd: Past this, with the judges' calls, it stops with `BudgetExceeded`.
            executor: A `concurrent.futures` executor that runs the trials.
            tools: If the cases are runs: the names of the tools that may run for a call that the
                run lacks, or "run" for all.
            resume: An unfinished experiment of that name is continued, unless its code, prompts or
                settings have changed. True continues it even then, and False never.
            id: The column of the cases' ids, if not `id`.
            input: The column of their inputs, or several, if not `input`.
            expected: The column of their expected outputs, if not `expected`.

        Example:
            from workbench import Workbench

            def exact(output, expected):
                return output == expected

            wb, cases = Workbench(), [{"input": n, "expected": abs(n)} for n in range(-9, 3)]
            old = await wb.evaluate(lambda n: n, cases, scorers=[exact], name="v1")
            new = await wb.evaluate(abs, cases, scorers=[exact], name="v2")
            assert new.compare(old).scores["exact"].p_value < 0.05
        """
        from workbench.core.experiment import Experiment, cases_from
        from workbench.experiments import evaluation, scoring, tasks
        from workbench.replay.allowed import ToolPolicy
        from workbench.widgets.progress import notebook_progress

        read = cases_from(cases, id=id, input=input, expected=expected)
        self.instrument()
        work = evaluation.Evaluation(
            self,
            self._recipe,
            partial(Run, self.journal),
            tasks.as_function(task),
            read,
            scoring.scorers_of(read.evaluators, scoring.scorers_of(scorers)),
            tasks.name_of(task) if name is None else name,
            repeats,
            concurrency,
            cache or self._recording.caches,
            max_cost_usd,
            executor,
            ToolPolicy(tools),
        )
        self._evaluations.append(work)
        with notebook_progress(f"Evaluating {work.name}") as progress:
            return Experiment(self.journal, await work.run(resume, progress))

    @cached_property
    def _evaluations(self) -> deque[object]:
        """The newest, with their tasks, so that a view can run a case again."""
        return deque(maxlen=8)

    def experiments(self) -> Experiments:
        """All experiments, newest first. They display as a table, and have `plot()`."""
        from workbench.core.experiment import experiments_of

        return experiments_of(self.journal)

    def get_experiment(self, name_or_id: str) -> Experiment:
        """The newest experiment of that name. Raises `ExperimentError`.

        Args:
            name_or_id: The name that `evaluate` was given, or the experiment's id.

        Example:
            experiment = await wb.evaluate(abs, [{"input": -1}], name="v1")
            assert wb.get_experiment("v1") == experiment
        """
        from workbench.core.experiment import find_experiment

        return find_experiment(self.journal, name_or_id)

    def dataset(self, name: str) -> Cases:
        """The runs that were added to a dataset in a view, as cases for `evaluate`."""
        from workbench.experiments.traces import TraceCases, dataset_members

        expected = dataset_members(self.journal, name)
        return TraceCases([Run(self.journal, each) for each in expected], expected)

    def effects(self, run: Run | str | None = None) -> pd.DataFrame:
        """A row per effect of a run, in the order of the calls.

        Args:
            run: A run, or its name or id. By default, the current one.

        Example:
            with wb.record("shop") as run:
                wb.effect("price")(lambda item: 2.5)("tea")
            assert list(wb.effects(run).name) == ["price"]
        """
        from workbench.replay.report import effects_frame

        chosen = self.run if run is None else self._as_run(run)
        return effects_frame(chosen.reader, chosen.id)

    def model_call(self, run: Run | str, span_id: str) -> ModelCall:
        """A recorded model call, with each text of its prompt in `messages`, and its `answer`."""
        from workbench.replay.model_calls import RecordedRequest

        source = self._as_run(run)
        return RecordedRequest(source.reader, source.id, span_id).view()

    async def resend(
        self,
        run: Run | str,
        span_id: str,
        *,
        edits: Mapping[int, str] | None = None,
        model: Any = None,
        settings: Mapping[str, Any] | None = None,
        client: Any = None,
    ) -> Resent:
        """Send a recorded model call to the live model again, in a new run.

        It goes through the `model` or `client` given, else to where this process last sent such a
        call, else through a client made from the environment. The result has the call `before` and
        `after`, each with its `answer`, and the new `run`.

        Args:
            run: The recorded run, or its name or id.
            span_id: The call's span.
            edits: New texts, by their index in `model_call(…).messages`.
            model: Another model to ask.
            settings: Settings to change, such as `{"temperature": 0}`.
            client: An SDK's client to send it with.
        """
        from workbench.replay.model_calls import RecordedRequest
        from workbench.replay.resend import resend_request

        source = self._as_run(run)
        request = RecordedRequest(source.reader, source.id, span_id)
        before = request.view()
        request.edit(edits or {})
        run_id, after = await resend_request(
            self._recording, request, model, settings or {}, client
        )
        return Resent(Run(self.journal, run_id), before, after)

    def _as_run(self, run: Run | str) -> Run:
        if not isinstance(run, Run | str):
            raise TypeError(f"Expected a Run, or its name or id, not {type(run).__name__}")
        return self.get_run(run) if isinstance(run, str) else run

    @property
    def run(self) -> Run:
        """The run that the calling code is recorded in."""
        return Run(self.journal, self.journal.log_here().id)

    def runs(self, **where: Unpack[RunFilter]) -> Runs:
        """The runs that pass every filter, newest first. They display as a table.

        Args:
            **where: `session` and `user` take an id or a list of them, and `tags` a dict whose
                items must all be equal; a run matches if it does, or any one of its spans. `failed`
                is True or False. `since` and `until` are as in `spans`. `score` is a dict from a
                score's name to a value, or to a function that tests it; it goes by the newest score
                on the run itself.

        Example:
            from workbench import Workbench

            wb = Workbench()
            with wb.record("forecast", tags={"prompt": "v2"}) as run:
                wb.score("accuracy", 0.4)
            assert wb.runs(tags={"prompt": "v2"}, score={"accuracy": lambda x: x < 0.5}) == [run]
        """
        if not where:
            return Runs(Run(self.journal, info.id) for info in self.journal.runs())
        from workbench.analysis.run_query import query_runs

        return Runs(Run(self.journal, info.id) for info in query_runs(self.journal, where))

    def sql(self, query: str, parameters: Parameters = ()) -> pd.DataFrame:
        """Query the read-only tables `runs`, `spans` and `scores`. Raises `QueryError`.

        Args:
            query: In SQLite's dialect, whatever the store.
            parameters: A list for its `?`, or a dict for its `:name`.

        Example:
            from workbench import Workbench

            wb = Workbench()
            with wb.span("lookup", kind="tool"):
                pass
            calls = wb.sql("SELECT name, count(*) FROM spans WHERE kind = ? GROUP BY 1", ["tool"])
            assert calls.values.tolist() == [["lookup", 1]]
        """
        import pandas as pd

        from workbench.analysis.index import index_of

        columns, rows = index_of(self.journal).query(self.journal, query, parameters)
        return pd.DataFrame(rows, columns=columns)

    @property
    def plot(self) -> StorePlots:
        """Plotly figures across runs: `cost`, `tokens`, `latency`, `failures` and `score`."""
        from workbench.plots.store_plots import StorePlots

        return StorePlots(self.journal)

    def get_run(self, name_or_id: str) -> Run:
        """Find a run. Raises `RunNotFoundError`.

        Args:
            name_or_id: An id, the start of one, or a name, which means the newest run that has it.

        Example:
            with wb.record("baseline") as run:
                pass
            assert wb.get_run("baseline") == run
        """
        return Run(self.journal, self.journal.find(name_or_id).id)

    def load(self, path: str | os.PathLike[str] | pd.DataFrame | Iterable[Any]) -> Run:
        """Import a trace or a transcript as one run, whatever its format.

        Args:
            path: A file, after which the run is named. Or a list of messages or of LangSmith's
                runs, which is named `messages`. Or the DataFrame of Phoenix's
                `get_spans_dataframe()` or MLflow's `search_traces()`, which is named `dataframe`.

        Example:
            from workbench import Workbench

            chat = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]
            assert list(Workbench().load(chat).spans().kind) == ["agent", "llm"]
        """
        from workbench.interop.load import load
        from workbench.widgets.progress import notebook_progress

        with notebook_progress("Importing") as progress:
            return Run(self.journal, load(self.journal, path, progress=progress))

    def spans(
        self, runs: Run | str | Iterable[Run | str] | None = None, **where: Unpack[SpanFilter]
    ) -> pd.DataFrame:
        """The spans of all runs, or of those given, that pass every filter. Oldest run first.

        The columns are `run_id`, `run_name` and those of `Run.spans`.

        Args:
            runs: A run, an id, a name or a list of these. A name stands for all the runs that have
                it, and may hold `*` for any text.
            **where: `name`, `model`, `kind` and `status` each take one value or a list; the first
                two may be in any letter case and hold `*`. `since` and `until` bound a span's
                start, and `until` is left out; each is a `datetime`, a `date`, ISO 8601 text or a
                `timedelta` for that long ago, in UTC if it has no zone. `text` is text in any
                letter case or a compiled regular expression; it is looked for in the name, the
                error, the values of attributes and span events, large ones included, and notes, and
                the column `match` shows the first place. `session`, `user`, `tags`, `failed` and
                `score` are as in `runs`, but `score` goes by the span's own.

        Example:
            with wb.record("weather"):
                wb.trace("lookup", kind="tool")(lambda city: "7 °C and raining")("Oslo")
            wet = wb.spans("weather", kind="tool", text="RAINING")
            assert list(wet.match) == ["output: 7 °C and raining"]
        """
        from workbench.analysis.query import query_spans
        from workbench.core.queries import chosen_runs

        return query_spans(chosen_runs(self.journal, runs), where, name_runs=True)

    def with_sandbox(self, *, user_id: str, session_id: str, **options: Any) -> BubblewrapSandbox:
        """An `async with` block in which generated tools run on bubblewrap.

        A failed entry raises `SandboxUnavailableError` or `ToolSandboxError`, and leaves nothing
        running.

        Args:
            user_id: Whose library it is: 1 to 64 ASCII letters, digits, `_` or `-`, starting with a
                letter or digit. No model sees it.
            session_id: A new id of the same form for each session, which no model sees either.
            allowed_packages: The names that may be installed. By default, none.
            install_timeout_s: How long an installation may take (120).
            promotion_policy: When a tool is saved: "threshold" (the default), "eager" or
                "operator_approval".
            promotion_threshold: How many successes that takes (3).
            memory_mb: A cap on each call's memory, and on an agent's files (2048).
            pids_limit: A cap on each call's processes (512).
            cpus: Enforced only on Docker (2.0).
            host_port: The MCP server's port. By default, any.
            hmac_secret: Signs its tokens: text or bytes, but not empty. By default, random.
            jwt_ttl_s: How long a token is good (3600).
            library_dir: By default `tools/` in the store. Without a store, libraries last until the
                workbench closes.
        """
        from workbench.toolbox.bubblewrap_sandbox import BubblewrapSandbox

        options["library_dir"] = options.get("library_dir") or self._library_dir
        options.setdefault("bus", self.event_bus)
        sandbox = BubblewrapSandbox(user_id=user_id, session_id=session_id, **options)
        sandbox.recording = self._recording
        return sandbox

    @cached_property
    def _library_dir(self) -> Path | None:
        """Tools last as long as the workbench's other records do."""
        import shutil
        import tempfile

        if self.journal.store.location:
            return self.store_path and self.store_path / "tools"
        folder = Path(tempfile.mkdtemp(prefix="workbench-library-"))
        # A sandbox holds the recording, and may outlive the workbench.
        remove = weakref.finalize(self._recording, shutil.rmtree, folder, ignore_errors=True)
        self._cleanup.callback(remove)
        return folder

    def with_docker_sandbox(
        self, *, user_id: str, session_id: str, **options: Any
    ) -> DockerSandbox:
        """An `async with` block in which generated tools run in a Docker container.

        It takes the options of `with_sandbox` except `library_dir`, and its caps are on the whole
        container. A failed entry can also raise `DockerSandboxError`, with the end of the
        container's log, or `DockerImageNotFoundError`.

        Args:
            image: By default, `agent-workbench/runtime:latest`.
            docker_client: By default, one from the environment.
        """
        from workbench.toolbox.docker_sandbox import DockerSandbox

        options.setdefault("bus", self.event_bus)
        sandbox = DockerSandbox(user_id=user_id, session_id=session_id, **options)
        sandbox.recording = self._recording
        return sandbox

    def score(self, name: str, value: float | bool | str, *, comment: str = "") -> None:
        """Score the current span or, outside any, the current run.

        Args:
            name: What is scored. It replaces code's last score of that name there.
            value: A number, True or False, or a label.
            comment: Kept with the score.

        Example:
            with wb.span("answer"):
                wb.score("confidence", 0.8)
            assert wb.run.spans().score_confidence[0] == 0.8
        """
        from workbench.journal.annotating import annotate_here
        from workbench.journal.annotations import new_score

        annotate_here(self.journal, new_score(name, value, current_span_id(), comment, "code"))

    def note(self, text: str) -> None:
        """Add a note to the current span or, outside any, to the current run.

        Args:
            text: At most 20,000 characters.

        Example:
            with wb.span("lookup"):
                wb.note("No weather for Olso")
            assert list(wb.spans(text="olso").name) == ["lookup"]
        """
        from workbench.journal.annotating import annotate_here
        from workbench.journal.annotations import new_note

        annotate_here(self.journal, new_note(text, current_span_id(), "code"))

    def annotations(self, runs: Run | str | Iterable[Run | str] | None = None) -> pd.DataFrame:
        """A row per score and note. A number is in `value`, with true as 1, and a label in `label`.

        Args:
            runs: A run, an id, a name or a list of these. By default, all.

        Example:
            with wb.record("graded"):
                wb.score("confidence", 0.8)
            means = wb.annotations().groupby(["run_name", "name"]).value.mean()
            assert means["graded", "confidence"] == 0.8
        """
        from workbench.analysis.annotation_frames import annotations_frame
        from workbench.core.queries import chosen_runs

        return annotations_frame(chosen_runs(self.journal, runs))

    @property
    def selection(self) -> dict[str, Any] | None:
        """The span that is selected in the side panel: its row of `Run.spans()`, and `run_id`.

        It is None while the panel has none selected, and after a restart of the kernel. Each use
        reads the span's run, so keep the result if the run is large.
        """
        from workbench.views.selection import selected_span

        return selected_span(self.journal)

    def snapshot(self) -> dict[str, list[Any]]:
        """A redacted, JSON-safe deep copy of the tracer's spans and the recent events.

        It is `{"trace": […], "events": […]}`.
        """
        return live_snapshot(self.tracer, self.recent_events.copy(), self.journal)

    def reset(self) -> None:
        """Finish the current run, empty the tracer and `recent_events`, and start a new run.

        Stored runs, memory, artifacts and subscriptions stay.
        """
        self.recent_events.clear()
        if clear := getattr(self.tracer, "clear", None):
            clear()
        self.journal.start_over()

    def flush(self) -> None:
        """Return once all that was recorded is on disk, or raise `StoreError`."""
        self.journal.flush()

    def close(self) -> None:
        """Finish the open runs, flush, and release everything. Runs can still be read."""
        # While the memory and the workspace can still be read.
        for log in self.journal.open_logs():
            log.capture_start()
        self._finalizer.detach()
        _instrumented_last[:] = [wb for wb in _instrumented_last if wb is not self]
        for runner in list(self._runners):
            runner.close()
        self._cleanup.close()

    def __enter__(self) -> Self:
        enter_scope(self._scope)
        return self

    def __exit__(self, *error: object) -> None:
        leave_scope(self._scope)
        self.close()

    async def __aenter__(self) -> Self:
        return self.__enter__()

    async def __aexit__(self, *error: object) -> None:
        self.__exit__()

    def __repr__(self) -> str:
        place = "with a store" if self.journal.store.location else "in RAM"
        return f"<Workbench {place}{', closed' if self.journal.closed else ''}>"


def _perform(journal: Journal, state: AgentState, order: PostedCommand) -> object:
    from workbench.views.commands import perform

    return perform(journal, state, order)


def _decorate(decorator: Callable[..., Any], name: str | None, target: Any, **options: Any) -> Any:
    return decorator(name, **options)(target)


def _noted(decorated: Any, again: Callable[[Any], Any], target: Any) -> Any:
    if isinstance(decorated, FunctionType):
        decorations[decorated] = again, target
    return decorated
