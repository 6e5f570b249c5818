"""Sends spans as they end, from a thread of its own."""

import atexit
import logging
import threading
from contextlib import closing
from typing import Self

from workbench.analysis.conventions.meaning import Resolve
from workbench.analysis.span import SpanState
from workbench.interop.forwarding.endpoint import SPANS_PER_REQUEST, Delivery, Endpoint
from workbench.interop.forwarding.tails import RecordSource

logger = logging.getLogger(__name__)

_PAUSE_SECONDS = 0.5
_CANCEL_SECONDS = 1.0


class Forwarding:
    """Spans on their way to an endpoint. A failure is logged and kept here, and never raised.

    `sent` and `failed` count the spans that were delivered and given up on, and `problem` is the
    last failure. Leaving a `with` block, `wb.close()` and exit all `close()` it.
    """

    def __init__(self, source: RecordSource, resolve: Resolve, endpoint: Endpoint) -> None:
        self.sent = 0
        self.failed = 0
        """How many spans were given up on. Their runs still have them."""
        self.problem: str | None = None
        """The last failure, if there was any."""
        self._source = source
        self._resolve = resolve
        self._endpoint = endpoint
        self._warned: str | None = None
        self._changed = threading.Condition()
        self._asked = self._answered = 0
        self._closed = False
        self._thread = threading.Thread(target=self._work, name="workbench-forward", daemon=True)
        self._thread.start()
        atexit.register(self.close)

    def flush(self, timeout: float = 60.0) -> bool:
        """Wait for the spans that have ended. True if all so far have been delivered."""
        if not self._thread.is_alive():
            return self.problem is None
        with self._changed:
            ticket = self._asked = self._asked + 1
            self._changed.notify_all()
            done = self._changed.wait_for(lambda: self._answered >= ticket, timeout)
        return done and self.problem is None

    def close(self, timeout: float = 5.0) -> None:
        """Send what is left, for at most `timeout` seconds, and stop."""
        atexit.unregister(self.close)
        if self._closed or not self._thread.is_alive():
            return
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        self._thread.join(timeout)
        self._endpoint.cancelled.set()
        self._thread.join(_CANCEL_SECONDS)
        if self._thread.is_alive():
            self._report(f"{self._endpoint.name} did not answer in time")

    def _work(self) -> None:
        with closing(self._endpoint):
            last = False
            while not last:
                with self._changed:
                    self._changed.wait_for(self._is_wanted, _PAUSE_SECONDS)
                    ticket, last = self._asked, self._closed
                self._send_news()
                with self._changed:
                    self._answered = 2**63 if last else ticket
                    self._changed.notify_all()

    def _is_wanted(self) -> bool:
        return self._closed or self._asked > self._answered

    def _send_news(self) -> None:
        batch: list[SpanState] = []
        try:
            for span in self._source.ended():
                batch.append(span)
                if len(batch) == SPANS_PER_REQUEST:
                    self._send(batch)
                    batch = []
        except Exception as error:
            self._report(f"the run can't be read: {error}")
        if batch:
            self._send(batch)

    def _send(self, spans: list[SpanState]) -> None:
        if self._endpoint.cancelled.is_set():
            self.failed += len(spans)
            self._report(self.problem or f"{self._endpoint.name} did not take them in time")
            return
        try:
            failed, problem = self._endpoint.send(spans, self._resolve, "workbench")
        except Exception as error:
            failed, problem = Delivery(len(spans), f"{type(error).__name__}: {error}")
        self.sent += len(spans) - failed
        self.failed += failed
        if problem:
            self._report(problem)
        else:
            self._warned = None

    def _report(self, problem: str) -> None:
        self.problem = problem
        if problem != self._warned:
            self._warned = problem
            logger.warning("Workbench: spans were not forwarded: %s", problem)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def __repr__(self) -> str:
        counts = f"{self.sent:,} sent" + f", {self.failed:,} failed" * bool(self.failed)
        return f"<Forwarding to {self._endpoint.name}: {counts}{', closed' * self._closed}>"
