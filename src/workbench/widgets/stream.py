"""Pushes a feed to a widget from a thread, which goes on while a cell keeps the kernel busy."""

import logging
import threading
import time
from typing import Any, Protocol
from weakref import proxy

import msgspec

from workbench.journal.journal import Journal
from workbench.views.feed import Feed
from workbench.views.protocol.frames import Frame
from workbench.views.protocol.requests import Request
from workbench.widgets.gil_interval import restore_interval, shorten_interval
from workbench.widgets.pacing import Paced

logger = logging.getLogger(__name__)

_ACTIVE_SECONDS = 1 / 30
_DORMANT_SECONDS = 1.0
_STATE_SECONDS = 0.5
_SMALL_BYTES = 20_000

StoredFrame = dict[str, Any]


class Channel(Protocol):
    """The part of a widget that a stream writes to."""

    def send(self, content: Any, buffers: list[bytes]) -> None: ...

    def set_trait(self, name: str, value: Any) -> None: ...

    def retire_if_disconnected(self) -> None: ...


def stored(frame: Frame) -> StoredFrame:
    return {"number": frame.number, "data": msgspec.json.encode(frame)}


class Stream:
    """Sends deltas as messages. The widget's state holds a keyframe and all since it as a second
    frame, so that a view which mounts late or misses a delta needs no reply from the kernel."""

    def __init__(self, feed: Feed, channel: Channel) -> None:
        self.feed = feed
        self.lock = threading.RLock()
        """Guards the feed."""
        self.jobs = [Paced(self._refresh_state, _STATE_SECONDS)]
        """What has to be done again when the run has changed."""
        self.parked = False
        """Nobody is looking, so nothing is read or sent."""
        self._channel: Channel = proxy(channel)
        self._keyframe_bytes = 0
        self._stopped = False
        self._wake = threading.Event()
        self._starting = threading.RLock()
        self.thread: threading.Thread | None = None

    def stop(self) -> None:
        self._stopped = True
        self._wake.set()

    def park(self, parked: bool) -> None:
        """A stream that is parked has no thread."""
        with self._starting:
            self.parked = parked
            self._wake.set()
            if not (parked or self._stopped or self.thread):
                self.thread = threading.Thread(
                    target=self._run, name="workbench-cockpit", daemon=True
                )
                self.thread.start()

    def _goes_on(self) -> bool:
        with self._starting:
            if self._stopped or (self.parked and not self.feed.pending):
                self.thread = None
                return False
        return True

    def step(self, *, early: bool = False) -> bool:
        """Sends what is new, and tells whether there was any."""
        with self.lock:
            shown = self.feed.run
            frame = self.feed.poll()
            if shown and self.feed.run is not shown:
                self._channel.set_trait("moment", None)
            if frame and frame.after == 0:
                self._store_keyframe(frame)
            elif frame:
                envelope = {"type": "frame", "number": frame.number}
                self._channel.send(envelope, [msgspec.json.encode(frame)])
            for job in self.jobs:
                if frame:
                    job.touch()
                job.run_if_due(early=early)
            return frame is not None

    def answer(self, content: object) -> None:
        request = msgspec.convert(content, Request)
        with self.lock:
            reply = self.feed.answer(request)
            self.step()
            self._channel.send({"type": "reply"}, [msgspec.json.encode(reply)])
        self._wake.set()

    def _run(self) -> None:
        reader, pause = self.feed.reader, _ACTIVE_SECONDS
        try:
            while not (isinstance(reader, Journal) and reader.closed):
                if self._wake.wait(pause):
                    self._wake.clear()
                self._channel.retire_if_disconnected()
                if not self._goes_on():
                    return
                started = time.monotonic()
                (
                    shorten_interval
                    if not self.parked and self.feed.has_news()
                    else restore_interval
                )(self)
                if not self.parked and self.step():
                    pause = max(_ACTIVE_SECONDS - (time.monotonic() - started), 0.01)
                else:
                    pause = _ACTIVE_SECONDS if self._may_change() else _DORMANT_SECONDS
            while self.step():
                pass
            with self.lock:
                for job in self.jobs:
                    job.run()
        except ReferenceError:
            pass  # Its widget was collected.
        except Exception:
            logger.exception("The cockpit has stopped following its run")
        finally:
            restore_interval(self)

    def _may_change(self) -> bool:
        head = self.feed.head
        if self.feed.pending:
            return True
        return not self.parked and (head.following or not head.run or head.run.status == "running")

    def _refresh_state(self) -> int:
        frame = self.feed.catch_up()
        if frame.after == frame.number:
            return 0
        catch_up = stored(frame)
        # A keyframe is sent only when the run has grown by half, so their total stays linear.
        if len(catch_up["data"]) > max(_SMALL_BYTES, self._keyframe_bytes // 2):
            return self._store_keyframe(self.feed.keyframe())
        self._channel.set_trait("_catch_up", catch_up)
        return len(catch_up["data"])

    def _store_keyframe(self, frame: Frame) -> int:
        keyframe = stored(frame)
        self._keyframe_bytes = len(keyframe["data"])
        self._channel.set_trait("_keyframe", keyframe)
        self._channel.set_trait("_catch_up", None)
        return self._keyframe_bytes
