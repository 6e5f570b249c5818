"""A run as numbered frames, and the answers to a front end's requests."""

import logging
import time
from collections.abc import Callable

import msgspec

from workbench.analysis.diff.model import AlignedRuns
from workbench.analysis.transcript.reading import read_session
from workbench.db.errors import ServerAwayError
from workbench.errors import WorkbenchError
from workbench.journal.commands import Outcome, PendingCommand
from workbench.journal.journal import Journal
from workbench.journal.reader import Reader
from workbench.journal.stores.base import RunInfo
from workbench.views import comparison, details, files, pages
from workbench.views.commands import parse
from workbench.views.conversation import Conversation
from workbench.views.loading import IncrementalLoader
from workbench.views.pages import Pages
from workbench.views.projections import answers
from workbench.views.protocol.frames import Frame, Head, RunRow, Totals
from workbench.views.protocol.replies import Answer, Done, Refusal, Reply, RunListing
from workbench.views.protocol.requests import (
    CommandRequest,
    CompareRequest,
    DetailRequest,
    EventRequest,
    FileRequest,
    MessageRequest,
    MoreTurnsRequest,
    OpenRequest,
    PageRequest,
    PlotlyRequest,
    RendererRequest,
    Request,
    ReviewRequest,
    RunsRequest,
    SearchRequest,
    SessionRequest,
    StepRequest,
    TextRequest,
    ValueRequest,
)
from workbench.views.protocol.rows import columns
from workbench.views.pushing import Pusher
from workbench.views.review import Review
from workbench.views.rows import Rows, RunRows
from workbench.views.run_picker import RunPicker, run_row
from workbench.views.searching import search

logger = logging.getLogger(__name__)

_RECORDS_PER_DELTA = 20_000
_SECONDS_BETWEEN_LISTINGS = 1.0


class Feed:
    """Follows one run or, without `run_id`, whichever is the latest. It is not thread-safe.

    A host sends each frame that `poll` gives. For a front end that joins late or missed one, it
    sends a `keyframe`, or its last keyframe and a `catch_up`.

    `latest` gives the id of the run to follow, in place of the reader's newest. With `gradual`, a
    large run comes in parts, and `head.loading` is set until the last. A very large one then
    comes a page at a time. Without it, the rows hold all of the run.
    """

    def __init__(
        self,
        reader: Reader,
        run_id: str | None = None,
        *,
        latest: Callable[[], str | None] | None = None,
        gradual: bool = False,
    ) -> None:
        self.reader = reader
        self.pinned = run_id
        self.head = Head(None, run_id is None, -1, 0, 0, Totals(), None, [])
        self.run: RunRows | None = None
        self._choose_latest = latest
        self._gradual = gradual
        self._loader: IncrementalLoader | None = None
        self._pusher: Pusher | None = None
        self._review = Review(reader)
        self._shown: tuple[str, int] | None = None
        self._pages: Pages | None = None
        self._session: Conversation | None = None
        self._rewrites = self._edits = 0
        self._number = 0
        self._keyframe_due = True
        self._keyframe_at = 0, -1
        """The number of the last keyframe, and the `seq` that it reached."""
        self._since_keyframe = Rows()
        self._runs: list[RunRow] = []
        self._picker = RunPicker(reader)
        self.pending: dict[str, PendingCommand] = {}
        """The commands that await their outcome, by the id of their request."""
        self._outcomes: dict[str, Outcome] = {}
        self._passed_over: str | None = None
        self._comparison: AlignedRuns | None = None
        self._beside: dict[str, int] = {}
        """The runs in the comparison and the session, and how often each had been purged."""
        self._known: tuple[RunInfo, float] | None = None
        self._listed_at = -_SECONDS_BETWEEN_LISTINGS

    def poll(self) -> Frame | None:
        """What changed: a delta, a keyframe if the run is another, or None. Never raises."""
        before = self._number, self.head.last_seq
        self._collect_outcomes()
        try:
            head, fresh = self._advance()
            head.annotations = self._review.revision(head.run.id) if head.run else ""
        except Exception as error:
            problem = f"The run cannot be read: {error}"
            if isinstance(error, ServerAwayError):
                # Rows may have been read and not sent, so it starts afresh with the server.
                self._shown = self._known = None
            elif problem != self.head.problem:
                logger.warning("The cockpit cannot read its run", exc_info=True)
            head, fresh = msgspec.structs.replace(self.head, problem=problem), Rows()
        if head == self.head and not (self._keyframe_due or self._outcomes):
            return None
        self.head = head
        self._number += 1
        if self._keyframe_due:
            return self.keyframe()
        self._since_keyframe.extend(fresh)
        frame = self._frame(*before, fresh)
        # Never with a keyframe, which a host may keep and save.
        frame.outcomes, self._outcomes = self._outcomes, {}
        return frame

    def unload(self) -> None:
        """Free the run's rows. The next `poll` reads them again, and gives a keyframe."""
        self.run = self._pusher = self._loader = self._comparison = self._shown = None
        self._pages = self._session = None
        self._since_keyframe = Rows()

    def _collect_outcomes(self) -> None:
        for request_id, command in list(self.pending.items()):
            if outcome := command.poll():
                self._outcomes[request_id] = outcome
                del self.pending[request_id]

    def keyframe(self) -> Frame:
        """All up to the last `poll`."""
        self._keyframe_due = False
        self._keyframe_at, self._since_keyframe = (self._number, self.head.last_seq), Rows()
        return self._frame(0, -1, self.run.all if self.run else Rows())

    def catch_up(self) -> Frame:
        """All from the last keyframe to the last `poll`."""
        return self._frame(*self._keyframe_at, self._since_keyframe)

    def answer(self, request: Request) -> Reply:
        try:
            return Reply(request.id, self._answer(request))
        except (WorkbenchError, msgspec.ValidationError) as error:
            return Reply(request.id, Refusal(str(error)))
        except Exception as error:
            logger.warning("The cockpit cannot answer %r", request.ask, exc_info=True)
            return Reply(request.id, Refusal(f"This cannot be read: {error}"))

    def _answer(self, request: Request) -> Answer:
        run = self.run
        if run and isinstance(request.ask, ReviewRequest):
            return self._review.answer(run, request.ask)
        if run and (answer := answers.entries.get(type(request.ask))):
            return answer(self.reader, run.run_id, request.ask)
        if isinstance(request.ask, CompareRequest | StepRequest | SessionRequest | MessageRequest):
            self._drop_purged()
        match request.ask:
            case RunsRequest():
                return RunListing(self._picker.many())
            case OpenRequest(run=run_id):
                if run_id is not None and self.reader.info(run_id) is None:
                    return Refusal("That run no longer exists.")
                self.pinned = run_id
                return Done()
            case CommandRequest(run=run_id, command=command):
                if self.reader.info(run_id) is None:
                    return Refusal("That run no longer exists.")
                stand_in = None if parse(command).needs_owner else self._latest()
                self.pending[request.id] = PendingCommand(self.reader, run_id, command, stand_in)
                return Done()
            case CompareRequest(run=other) if run:
                from workbench.analysis.diff.comparing import compare

                self._beside[other] = self.reader.store.rewrites(other)
                self._comparison = compare(self.reader, other, self.reader, run.run_id)
                return comparison.compared(self._comparison)
            case StepRequest(a=a, b=b, index=index) if held := self._comparison:
                if (a, b) != (held.a.run_id, held.b.run_id) or not 0 <= index < len(held.steps):
                    return Refusal("Another comparison has been opened since. Compare again.")
                return comparison.step_diff(held.steps[index])
            case DetailRequest(span=span, full=full) if run and span in run.all.spans:
                return details.span_detail(run, span, full=full)
            case MessageRequest(message=place, session=of_session) if run:
                talk = self._session if of_session else run.conversation
                if talk and 0 <= place < len(talk.transcript.messages):
                    return talk.whole_message(place)
            case MoreTurnsRequest() if run:
                run.conversation.allow_more()
                return Done()
            case SessionRequest() if run:
                self._session = Conversation(read_session(self.reader, run.run_id))
                runs = {turn.run_id for turn in self._session.transcript.turns.values()}
                self._beside |= {each: self.reader.store.rewrites(each) for each in runs}
                return self._session.as_answer()
            case SearchRequest(text=text) if run:
                return search(run, text)
            case PageRequest(record=record) if self._pages:
                self._pages.wanted = record
                return Done()
            case EventRequest(seq=seq) if run and (data := details.event_data(run, seq)):
                return data
            # Only what rows have named: the store also holds content that is not redacted.
            case TextRequest(hash=digest) if run and digest in run.contents:
                return files.artifact_text(run, digest)
            case FileRequest(hash=digest) if run and digest in run.contents:
                return files.artifact_file(run, digest)
            case RendererRequest(name=name):
                return files.renderer_script(name)
            case PlotlyRequest():
                return files.plotly_script()
            case ValueRequest(hash=digest) if run and digest in run.blobs:
                return details.large_value(run, digest)
        return Refusal("This is not part of the run shown.")

    def _drop_purged(self) -> None:
        if any(self.reader.store.rewrites(run) != then for run, then in self._beside.items()):
            self._comparison, self._session, self._beside = None, None, {}

    def _advance(self) -> tuple[Head, Rows]:
        run_id = self.pinned or self._followed()
        info = self._info(run_id) if run_id else None
        self._edits += bool(self.run and self.run.conversation.transcript.is_outdated)
        shown = (info.id, self._rewrites + self._edits) if info else None
        if shown != self._shown:  # Another run, or a purge or an edit has changed this one.
            self._shown = shown
            self._pages = self._session = self._comparison = None
            self._beside = {}
            self._begin(info)
        page_records = None
        if info and self._gradual and info.last_seq > pages.MOST_RECORDS:
            self._pages = self._pages or Pages(self.reader, info.id)
            if (page_records := self._pages.turn(info)) is not None:
                self._begin(info)
                self._loader = None
        following, problem = self.pinned is None, self.reader.problem
        run, fresh = self.run, Rows()
        if not (info and run and self._pusher):
            problem = problem if following else "This run no longer exists."
            return Head(None, following, -1, 0, 0, Totals(), problem, self._runs), fresh
        state, row = run.state, run_row(info)
        if row != self.head.run:
            self._list_runs()
        loading = None
        if page_records is not None:
            self._pusher.push(run.show_page(page_records), first=True)
        elif self._loader:
            fresh, loading = self._loader.advance(info)
            if self._keyframe_due or not loading:
                self._pusher.push(run.all, first=True)
            self._loader = self._loader if loading else None
        elif info.last_seq > self.head.last_seq and not (self._pages and self._pages.last):
            fresh = run.advance(_RECORDS_PER_DELTA)
            self._pusher.push(fresh, first=False)
        elif run.conversation.is_behind:
            fresh = run.take(())
        page = self._pages.describe(info, counts=page_records is None) if self._pages else None
        is_unread = 0 < state.seq < info.last_seq and not (loading or (page and page.last))
        if is_unread and row.status == "finished":
            row.status = "running"  # Or spans whose ends are still unread would look interrupted.
        state.note_heartbeat(info)
        counts = state.seq, state.now(live=False) / 1e6, len(state.events), run.totals()
        head = Head(row, following, *counts, problem, self._runs, run.source, run.replayable)
        head.loading, head.page, head.session = loading, page, run.session
        head.more_turns, head.rewrites = run.conversation.has_more, self._rewrites + self._edits
        head.has_experiments = self._picker.has_experiments
        if not (page or loading or run.source):  # A replay's calls are served too, by no cache.
            head.saved_usd = state.totals.saved_usd()
        if page:
            head.failure = page.whole.failure if page.whole else None
        elif not loading:
            head.failure = self._picker.failure_of(state, row.status)
        return head, fresh

    def _begin(self, info: RunInfo | None) -> None:
        self.run = RunRows(self.reader, info.id, whole=not self._gradual) if info else None
        self._pusher = Pusher(self.run) if self.run else None
        self._loader = IncrementalLoader(self.run, gradual=self._gradual) if self.run else None
        self._keyframe_due = True

    def has_news(self) -> bool:
        """Whether this process has records that the next `poll` will read. It never blocks."""
        log = self.reader.latest if isinstance(self.reader, Journal) else None
        if log is None or self.head.run is None or self.head.run.id != log.id:
            return False
        return bool(log.queue) or log.last_seq > self.head.last_seq

    def _info(self, run_id: str) -> RunInfo | None:
        """For a run being written here, the store is asked only now and then: a rename, a purge.

        Each query gives up the GIL several times, which a CPU-bound cell is slow to give back.
        """
        log = self.reader.latest if isinstance(self.reader, Journal) else None
        if log and self._known and log.id == run_id and not log.finished:
            known, asked_at = self._known
            fresh = time.monotonic() - asked_at < _SECONDS_BETWEEN_LISTINGS
            if fresh and known.id == run_id and known.last_seq:
                log.seal()
                return msgspec.structs.replace(known, last_seq=log.last_seq, alive_at=log.alive_at)
        info = self.reader.info(run_id)
        self._known = (info, time.monotonic()) if info else None
        self._rewrites = self.reader.store.rewrites(run_id)
        return info

    def _followed(self) -> str | None:
        """The latest run, unless that is a resend, whose answer is read beside the original."""
        latest = self._latest()
        if not (latest and self.run) or latest == self.run.run_id:
            return latest
        if not self.pending and latest != self._passed_over:
            origin = self.reader.origin_of(latest)
            if origin is None or origin.reason != "resend":
                return latest
            self._passed_over = latest
        return self.run.run_id

    def _latest(self) -> str | None:
        if self._choose_latest:
            return self._choose_latest()
        if isinstance(self.reader, Journal):
            return self.reader.latest.id
        if time.monotonic() - self._listed_at >= _SECONDS_BETWEEN_LISTINGS:
            self._list_runs()
        return self._runs[0].id if self._runs else None

    def _list_runs(self) -> None:
        self._runs = self._picker.newest()
        self._listed_at = time.monotonic()

    def _frame(self, after: int, after_seq: int, rows: Rows) -> Frame:
        pusher = self._pusher
        return Frame(
            after=after,
            number=self._number,
            now=time.time() * 1e3,
            head=self.head,
            spans=columns(list(rows.spans.values())),
            events=columns(list(rows.events)),
            memory=columns(rows.memory),
            recalls=columns(rows.recalls),
            versions=columns(rows.versions),
            cells=columns(rows.cells),
            ui=columns(rows.ui),
            messages=list(rows.messages),
            turns=list(rows.turns.values()),
            details=pusher.details.since(after_seq) if pusher else [],
            texts=pusher.texts.since(after_seq) if pusher else [],
        )
