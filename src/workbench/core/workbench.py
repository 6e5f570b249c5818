"""The one object that a user holds."""

from __future__ import annotations

import os
import sys
import weakref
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

    With `store`, a folder or a `postgresql://` URL, all of it is kept there; without, in RAM.
    `redact` takes regular expressions to add to the usual shapes of keys and tokens, or False to
    redact nothing.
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
        """A `with` or `async with` block that is a span, under whichever span is current."""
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

        The span holds the arguments and the result, unless `capture` is false.
        """
        if kind not in KINDS:
            raise unknown_kind(kind)
        named = name is None or isinstance(name, str)
        options = TraceOptions(
            lambda span_name, attributes: self.span(span_name, kind=kind, attributes=attributes),
            name if named else None,
            capture,
            self.journal.limits,
            self.journal.redactor,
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
        """Put an event on the bus, from any thread."""
        self._events.emit(event_type, agent_name, data)

    def instrument(self) -> Instrumentation:
        """Record OpenTelemetry's spans, and switch on tracing in the agent frameworks.

        In a notebook their model and tool calls become effects too, so any run can be replayed.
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

        Naming an endpoint again replaces its forwarding, so a cell can be run twice.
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
        """Show a form, dialog, button or input, and return the user's answer. Text is a yes or no.

        Raises `TimeoutError` after `timeout` seconds, and `NobodyToAskError` if nobody can answer.
        The answer is an effect, so a replay does not ask again.
        """
        from workbench.components.asking import ask

        surface = self._surface
        return await ask(surface, self._recording, component, timeout, partial(ui.present, surface))

    @overload
    def show(self, view: str | None = None) -> Cockpit: ...

    @overload
    def show(self, view: UIComponentSpec[Any]) -> ComponentView: ...

    def show(self, view: Any = None) -> Cockpit | ComponentView:
        """The live cockpit, one of its views, such as "spans" or "ui", or a component."""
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

        A call matches on its name, its arguments and the attributes of `self`, apart from those
        in `ignore`, such as `"client"`, `"self.started"` or `"self"`.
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
        """A `with` or `async with` block that stops an agent which loops or stalls."""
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

        Args:
            run: The recorded run, or its name or id.
            fork_at: The id of the span from which calls run live.
            pause: Whether the first call that would run live waits, as at a `breakpoint`.
            overrides: Results to serve in place of the recorded ones, by span id.
            on_miss: For a call that was not recorded: "raise" `ReplayMiss`, run it "live", or
                serve the nearest of the "next" calls like it.
            ignore: Text that is left out when calls are compared: "dates", "uuids", or regular
                expressions.
            retry_errors: Whether the calls that had failed run again.
            tools: "run", or a list of names, lets tools run for real. "serve" never runs one,
                even after a fork.
            allow_hosts: Where a request that writes may go though it was not recorded, such as
                "localhost:6333" or "*.example.com".
            cell: Serve only the cell with this execution count.
            span: Serve only the span with this id.
            name: Of the new run.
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

        Args:
            run: The run that failed, or its name or id.
            task: Runs the agent as in that run, and returns its output. It may be async.
            passed: Whether an output is good. It may be async.
            max_forks: The most times that `task` is called.
            max_cost_usd: A budget for the model calls of all forks and checks together.
            tools: Which tools may run from a fork on: none with "serve", all with "run", or a
                list of names.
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
            resume: An unfinished experiment of that name is continued, unless its code or prompts
                have changed. True continues it even then, and False never.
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
        return Experiment(self.journal, await work.run(resume))

    def experiments(self) -> Experiments:
        """All of them, newest first. They display as a table, and have `plot()`."""
        from workbench.core.experiment import experiments_of

        return experiments_of(self.journal)

    def get_experiment(self, name_or_id: str) -> Experiment:
        """The newest experiment of that name. Raises `ExperimentError`."""
        from workbench.core.experiment import find_experiment

        return find_experiment(self.journal, name_or_id)

    def dataset(self, name: str) -> Cases:
        """The runs that were added to a dataset in a view, as cases for `evaluate`."""
        from workbench.experiments.traces import TraceCases, dataset_members

        expected = dataset_members(self.journal, name)
        return TraceCases([Run(self.journal, each) for each in expected], expected)

    def effects(self, run: Run | str | None = None) -> pd.DataFrame:
        """A row per effect of a run, by default the current one, in the order of the calls."""
        from workbench.replay.report import effects_frame

        chosen = self.run if run is None else self._as_run(run)
        return effects_frame(chosen.reader, chosen.id)

    def model_call(self, run: Run | str, span_id: str) -> ModelCall:
        """A recorded model call: the texts of its prompt, and its answer."""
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

        `edits` replaces texts by their index in `model_call(…).messages`. It goes through the
        model or SDK `client` given, else the one last used here, else one from the environment.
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
            **where: `session`, `user`, `tags`, `failed`, `since`, `until`, and `score`, a dict
                from a score's name to its value or to a function that tests it.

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
        """The run with that id, or the newest of that name. Raises `RunNotFoundError`."""
        return Run(self.journal, self.journal.find(name_or_id).id)

    def load(self, path: str | os.PathLike[str] | pd.DataFrame | Iterable[Any]) -> Run:
        """Import a trace or a transcript as one run, whatever its format.

        Args:
            path: A file, a DataFrame of spans, or a list of messages or of LangSmith's runs.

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

        `name`, `model`, `kind` and `status` each take one value or a list. `since` and `until`
        bound the start. `text` is looked for in all that a span holds. Names may hold `*`.
        `session`, `user`, `tags`, `failed` and `score` are as in `runs`.
        """
        from workbench.analysis.query import query_spans
        from workbench.core.queries import chosen_runs

        return query_spans(chosen_runs(self.journal, runs), where, name_runs=True)

    def with_sandbox(self, *, user_id: str, session_id: str, **options: Any) -> BubblewrapSandbox:
        """An `async with` block in which generated tools run on bubblewrap."""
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
        """An `async with` block in which generated tools run in a Docker container."""
        from workbench.toolbox.docker_sandbox import DockerSandbox

        options.setdefault("bus", self.event_bus)
        sandbox = DockerSandbox(user_id=user_id, session_id=session_id, **options)
        sandbox.recording = self._recording
        return sandbox

    def score(self, name: str, value: float | bool | str, *, comment: str = "") -> None:
        """Score the current span or, outside any, the current run."""
        from workbench.journal.annotating import annotate_here
        from workbench.journal.annotations import new_score

        annotate_here(self.journal, new_score(name, value, current_span_id(), comment, "code"))

    def note(self, text: str) -> None:
        """Add a note to the current span or, outside any, to the current run."""
        from workbench.journal.annotating import annotate_here
        from workbench.journal.annotations import new_note

        annotate_here(self.journal, new_note(text, current_span_id(), "code"))

    def annotations(self, runs: Run | str | Iterable[Run | str] | None = None) -> pd.DataFrame:
        """A row per score and note, of all runs or of those given."""
        from workbench.analysis.annotation_frames import annotations_frame
        from workbench.core.queries import chosen_runs

        return annotations_frame(chosen_runs(self.journal, runs))

    @property
    def selection(self) -> dict[str, Any] | None:
        """The span that is selected in the side panel: its row of `Run.spans()`, and `run_id`."""
        from workbench.views.selection import selected_span

        return selected_span(self.journal)

    def snapshot(self) -> dict[str, list[Any]]:
        """A redacted, JSON-safe deep copy of the tracer's spans and the recent events."""
        return live_snapshot(self.tracer, self.recent_events.copy(), self.journal)

    def reset(self) -> None:
        """Clear the live views and start a new run. Stored runs, memory and artifacts stay."""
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
