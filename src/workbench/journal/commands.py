"""Commands: what a view asks the owner of a run to do.

The owner is the workbench that recorded the run, for as long as that is open, also once the run
has finished. A command is data, is carried out at most once, and always gets an outcome. It is no
record, so no export holds one and no import can bring one.
"""

import contextvars
import logging
import os
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeAlias
from weakref import WeakSet

import msgspec
from msgspec import Struct

from workbench.db.errors import StoreError
from workbench.errors import WorkbenchError
from workbench.journal.journal import Journal
from workbench.journal.reader import Reader
from workbench.journal.stores.base import Store
from workbench.journal.stores.mailboxes import Mailbox
from workbench.journal.unstored import Ticket, Unstored, offer, redeem

if TYPE_CHECKING:
    from workbench.journal.postgres.mailboxes import PostgresMailbox

AnyMailbox: TypeAlias = "Mailbox | PostgresMailbox"

logger = logging.getLogger(__name__)

_POLL_SECONDS = 0.2
_EAGER_POLL_SECONDS = 0.015
_GRACE_SECONDS = 1.0
"""An owner names a new run in its mailbox only at its next poll."""


class PostedCommand(Struct):
    run: str
    command: Any


class Outcome(Struct, tag="outcome"):
    state: Literal["done", "failed", "unowned"]
    message: str = ""
    result: Any = None


_UNOWNED = Outcome(
    "unowned", "No process owns this run any more: the workbench that recorded it has closed."
)
_CUT_SHORT = Outcome(
    "failed", "The run's process ended before it answered. The command may have been carried out."
)
_OUT_OF_REACH = Outcome(
    "failed", "This is never stored, so only a view on the machine of the run's process can get it."
)

awaited: set[object] = set()
"""One item for each call that waits for a command. While there is any, they are heard sooner."""

_servers: "WeakSet[CommandServer]" = WeakSet()
_servers_lock = threading.Lock()


def _mailboxes(store: Store) -> tuple[type[AnyMailbox], Any]:
    """Their class for a store that is not in RAM, and the place that it takes."""
    if isinstance(store.location, Path):
        return Mailbox, store.location
    from workbench.journal.postgres.mailboxes import PostgresMailbox

    return PostgresMailbox, store


class CommandServer:
    """The owner's end. `perform` runs on a thread of its own, so a busy cell does not delay it."""

    def __init__(self, journal: Journal, perform: Callable[[PostedCommand], object]) -> None:
        self._journal = journal
        self._perform = perform
        self._pid = os.getpid()
        self._watching: tuple[threading.Thread, threading.Event] | None = None
        with _servers_lock:
            _servers.add(self)
        if journal.store.location:
            kind, place = _mailboxes(journal.store)
            stop = threading.Event()
            thread = threading.Thread(
                target=self._watch, args=(kind(place), stop), name="workbench-commands", daemon=True
            )
            self._watching = thread, stop
            thread.start()

    def owns(self, run_id: str) -> bool:
        journal = self._journal
        return not journal.closed and (run_id == journal.current.id or run_id in journal.written)

    def carry_out(
        self, order: bytes, answer: Callable[[bytes], None], *, by_mail: bool = False
    ) -> None:
        def work() -> None:
            # Outside whichever span, run or cell happened to start this thread.
            answer(contextvars.Context().run(self._outcome, order, by_mail))

        threading.Thread(target=work, name="workbench-command", daemon=True).start()

    def close(self) -> None:
        if self._watching and os.getpid() == self._pid:
            thread, stop = self._watching
            stop.set()
            thread.join()

    def _outcome(self, order: bytes, by_mail: bool) -> bytes:
        try:
            result = self._perform(msgspec.json.decode(order, type=PostedCommand))
            # So that whoever hears the outcome can also read what the command did.
            self._journal.flush()
            outcome = msgspec.json.encode(Outcome("done", result=result))
            is_withheld = by_mail and isinstance(result, Unstored)
            return msgspec.json.encode(offer(outcome)) if is_withheld else outcome
        except BaseException as error:
            logger.debug("A command failed", exc_info=True)
            kind = "" if isinstance(error, WorkbenchError) else f"{type(error).__name__}: "
            message = f"{kind}{error}".encode(errors="replace").decode()
            return msgspec.json.encode(Outcome("failed", self._journal.redactor.text(message)))

    def _watch(self, mailbox: AnyMailbox, stop: threading.Event) -> None:
        journal = self._journal
        named, current = 0, None
        try:
            while not (
                stop.wait(_EAGER_POLL_SECONDS if awaited else _POLL_SECONDS) or journal.closed
            ):
                try:
                    if current is None:
                        mailbox.open()
                    if current != journal.current.id or named < len(journal.written):
                        new, ambient = journal.written[named:], journal.current.id
                        mailbox.own([*new, ambient])
                        named, current = named + len(new), ambient
                    for key, order in mailbox.take():
                        self.carry_out(order, _answering(mailbox, key), by_mail=True)
                except Exception:
                    # The writer reports a failing disk, and senders report a missing owner.
                    logger.debug("Commands can't be received", exc_info=True)
                    named, current = 0, None
        finally:
            mailbox.close()


def _answering(mailbox: AnyMailbox, key: str) -> Callable[[bytes], None]:
    def answer(outcome: bytes) -> None:
        try:
            mailbox.answer(key, outcome)
        except OSError as error:
            logger.warning("Workbench: the outcome of a command can't be delivered: %s", error)

    return answer


class PendingCommand:
    """The sender's end. If the run has no owner, that of the run `stand_in` is asked instead."""

    def __init__(
        self, reader: Reader, run_id: str, command: object, stand_in: str | None = None
    ) -> None:
        self._reader = reader
        self._runs = [run_id, *filter(None, [stand_in])]
        self._order = msgspec.json.encode(PostedCommand(run_id, command))
        self._give_up_at = time.monotonic() + (_GRACE_SECONDS if reader.store.location else 0)
        self._delivered = False
        self._posted: tuple[AnyMailbox, str] | None = None
        self._answers: list[bytes] = []

    def poll(self) -> Outcome | None:
        """The first call sends the command. Call it until it gives the outcome."""
        try:
            if not self._delivered:
                self._delivered = any(map(self._deliver, self._runs))
            if self._posted:
                return self._collect(*self._posted)
        except OSError as error:
            return Outcome("failed", f"The command can't be passed on: {error.strerror or error}")
        except StoreError as error:
            return Outcome("failed", f"{error}. The command may have been carried out.")
        if self._answers:
            return msgspec.json.decode(self._answers[0], type=Outcome)
        return None if self._delivered or time.monotonic() < self._give_up_at else _UNOWNED

    def _deliver(self, run_id: str) -> bool:
        with _servers_lock:
            servers = list(_servers)
        if server := next((server for server in servers if server.owns(run_id)), None):
            server.carry_out(self._order, self._answers.append)
            return True
        if self._reader.store.location:
            kind, place = _mailboxes(self._reader.store)
            if mailbox := kind.of_owner(place, run_id):
                self._posted = mailbox, mailbox.post(self._order)
                return True
        return False

    def _collect(self, mailbox: AnyMailbox, key: str) -> Outcome | None:
        attended = mailbox.attended
        if answer := mailbox.collect(key):
            return _opened(answer)
        if attended:
            return None
        return _UNOWNED if mailbox.withdraw(key) else _CUT_SHORT


def _opened(answer: bytes) -> Outcome:
    found: Outcome | Ticket = msgspec.json.decode(answer, type=Outcome | Ticket)
    if isinstance(found, Outcome):
        return found
    return msgspec.json.decode(data, type=Outcome) if (data := redeem(found)) else _OUT_OF_REACH
