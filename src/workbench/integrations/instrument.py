"""Records whatever the process traces with OpenTelemetry, and switches on frameworks' tracing."""

import logging
import threading
import weakref
from contextlib import ExitStack

from opentelemetry import trace
from opentelemetry.sdk.trace import SpanLimits, TracerProvider
from opentelemetry.sdk.trace.sampling import ALWAYS_ON

from workbench.errors import WorkbenchError
from workbench.integrations.base import ON, integrations
from workbench.integrations.catalog import install_integrations
from workbench.interop.bridge import BRIDGE, SpanSource
from workbench.journal.binding import carry_into_threads
from workbench.journal.journal import Journal

logger = logging.getLogger(__name__)

_lock = threading.RLock()
_active = weakref.WeakKeyDictionary[Journal, "Instrumentation"]()
# What was changed in the process, on behalf of all instrumented journals.
_changes = ExitStack()


class Instrumentation:
    """What `instrument()` switched on."""

    def __init__(self, journal: Journal) -> None:
        self._journal = weakref.ref(journal)

    @property
    def frameworks(self) -> dict[str, str]:
        """By name: `on`, `on once imported`, `not installed`, `failed: ` and why, or `off`."""
        return {
            each.name: each.state() if self._is_on() else "off" for each in integrations.values()
        }

    def __str__(self) -> str:
        states = {"OpenTelemetry": ON if self._is_on() else "off", **self.frameworks}
        width = max(map(len, states))
        lines = []
        for name, state in states.items():
            covers = name in integrations and state.startswith(ON) and integrations[name].covers
            told = f"{state:16}  traces and replays {covers}" if covers else state
            lines.append(f"{name:{width}}  {told}")
        return "\n".join(lines)

    def __repr__(self) -> str:
        """It tells what is imported, not what is installed, so a notebook's saved output holds."""
        if not self._is_on():
            return "<Instrumentation: off>"
        agents = [each for each in integrations.values() if each.is_framework_of_agents]
        on = [each.name for each in agents if each.covers and each.state() == ON]
        failed = [f"{each.name} ({each.failure})" for each in integrations.values() if each.failure]
        told = f"recording {', '.join(['OpenTelemetry', 'models over HTTP', *on])}"
        missing = f"; missing: {', '.join(failed)}" if failed else ""
        return f"<Instrumentation: {told}; other frameworks once imported{missing}>"

    def undo(self) -> None:
        """Records no new spans; open ones still get their ends.

        Once no workbench is instrumented, frameworks' tracing and threads go back to how they were.
        """
        with _lock:
            if (journal := self._own_journal()) is not None:
                del _active[journal]
                BRIDGE.subscribers.detach(journal)
            if not BRIDGE.subscribers:
                _changes.close()

    def _is_on(self) -> bool:
        journal = self._own_journal()
        return journal is not None and not journal.closed

    def _own_journal(self) -> Journal | None:
        journal = self._journal()
        return journal if journal is not None and _active.get(journal) is self else None


def instrument(journal: Journal) -> Instrumentation:
    """Repeatable, also for several journals: no journal gets a span twice."""
    with _lock:
        BRIDGE.join(_global_provider())
        if not BRIDGE.subscribers:
            _changes.close()
            _changes.callback(carry_into_threads())
            _changes.callback(_activate, traces=False)
        install_integrations()
        _activate(traces=True)
        BRIDGE.subscribers.attach(journal)
        return _active.setdefault(journal, Instrumentation(journal))


def _activate(*, traces: bool) -> None:
    for each in integrations.values():
        each.activate(traces=traces)


def _global_provider() -> SpanSource:
    if isinstance(trace.get_tracer_provider(), trace.ProxyTracerProvider):
        # The SDK's default of 128 attributes would drop the start of a long conversation.
        unlimited = SpanLimits.UNSET
        limits = SpanLimits(
            max_attributes=unlimited, max_span_attributes=unlimited, max_events=unlimited
        )
        trace.set_tracer_provider(TracerProvider(sampler=ALWAYS_ON, span_limits=limits))
    provider = trace.get_tracer_provider()
    if not isinstance(provider, SpanSource):
        raise WorkbenchError(
            f"The global OpenTelemetry provider, a {type(provider).__name__}, takes no span "
            "processors, so its spans can't be recorded. Use the SDK's TracerProvider, or set none."
        )
    if isinstance(provider.get_tracer("workbench"), trace.NoOpTracer):
        logger.warning("OpenTelemetry makes no spans to record, as OTEL_SDK_DISABLED is set")
    return provider
