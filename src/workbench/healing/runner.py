"""`HealingRunner`: watchdogs, their policy and the hook, for as long as it is started."""

from __future__ import annotations

import asyncio
import logging
import threading
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Self

from workbench.awaiting import run_sync
from workbench.events.bus import EventBus
from workbench.healing.config import HealingConfig
from workbench.healing.decisions import Ask, Policy, default_policy
from workbench.healing.functions import F, gated
from workbench.healing.gate import Gate, entered_gate, open_gates
from workbench.healing.hook import HealingHook
from workbench.healing.ledger import Ledger
from workbench.healing.watchdogs import Detector, Watchdog, configured

if TYPE_CHECKING:
    from workbench.healing.fallback import FallbackModel

logger = logging.getLogger(__name__)


class HealingRunner:
    """Use it with `async with` or `with`, or across cells with `start()` and `stop()`."""

    def __init__(
        self,
        config: HealingConfig | None = None,
        *,
        bus: EventBus,
        api_key: str | Mapping[str, str] | None = None,
        watchdogs: Iterable[Watchdog] | None = None,
        policy: Policy | None = None,
        ask: Ask | None = None,
    ) -> None:
        self.config = config = HealingConfig() if config is None else config
        if not isinstance(config, HealingConfig):
            raise TypeError(f"config is a HealingConfig, not {type(config).__name__}")
        if policy is not None and not callable(policy):
            raise TypeError(f"A policy is a function of a Detection, not {type(policy).__name__}")
        self.watchdogs = configured(config) if watchdogs is None else list(watchdogs)
        self.hook = HealingHook(self.watchdogs, bus, policy or default_policy, ask)
        self.model: FallbackModel | None = None
        if config.fallback_models:
            from workbench.healing.chain import fallback_chain

            self.model = fallback_chain(config.fallback_models, api_key, bus)
        self._bus = bus
        self._gate: Gate | None = None
        self._outer_gate: Gate | None = None
        self._poller: asyncio.Task[None] | None = None

    async def start(self) -> None:
        if gate := self._open():
            self._poller = asyncio.create_task(self._keep_polling(gate), name="workbench-healing")

    async def stop(self) -> None:
        poller, self._poller = self._poller, None
        try:
            # What happened since the last poll is reported too.
            await self.hook._poll(may_wait=False)
        finally:
            self._close()
            if poller and not poller.get_loop().is_closed():
                poller.get_loop().call_soon_threadsafe(poller.cancel)
        if poller and poller.get_loop() is asyncio.get_running_loop():
            await asyncio.wait([poller])

    def protect(self, tool: F) -> F:
        """Decorate a tool of a hand-written agent loop, so that it is watched and stopped."""
        return gated(tool, find_gate=lambda: self._gate)

    async def __aenter__(self) -> Self:
        await self.start()
        self._enter()
        return self

    async def __aexit__(self, *error: object) -> None:
        entered_gate.set(self._outer_gate)
        await self.stop()

    def __enter__(self) -> Self:
        if gate := self._open():
            polling = self._keep_polling(gate)
            threading.Thread(target=asyncio.run, args=(polling,), daemon=True).start()
        self._enter()
        return self

    def __exit__(self, *error: object) -> None:
        entered_gate.set(self._outer_gate)
        run_sync(self.stop())

    def _enter(self) -> None:
        self._outer_gate = entered_gate.get()
        entered_gate.set(self._gate)

    def _open(self) -> Gate | None:
        """None if it is started already."""
        from workbench.healing.frameworks.hooks import install_gates

        if self._gate:
            return None
        install_gates()
        ledger = Ledger()
        for watchdog in self.watchdogs:
            try:
                if isinstance(watchdog, Detector):
                    watchdog.forget()
                watchdog.subscribe(ledger.feed)
            except Exception:
                logger.warning("The watchdog %r could not subscribe", watchdog, exc_info=True)
        self._gate = Gate(self._bus, ledger, self.hook, self.config.poll_interval_s)
        self.hook._listen(True)
        self._bus.subscribe_all(ledger.on_event)
        open_gates.append(self._gate)
        return self._gate

    def _close(self) -> None:
        gate, self._gate = self._gate, None
        if gate:
            open_gates.remove(gate)
            self._bus.unsubscribe_all(gate.ledger.on_event)
            gate.ledger.feed = EventBus()
            self.hook._listen(False)

    async def _keep_polling(self, gate: Gate) -> None:
        while self._gate is gate:
            await asyncio.sleep(gate.poll_interval_s)
            if self._gate is gate:
                await self.hook._poll()

    def __repr__(self) -> str:
        names = ", ".join(watchdog.name for watchdog in self.watchdogs) or "no watchdogs"
        return f"<HealingRunner, {'started' if self._gate else 'stopped'}: {names}>"
