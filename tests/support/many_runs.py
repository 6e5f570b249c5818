"""A store with three days of a support agent's runs, and the steps of triage in a run list."""

from contextlib import closing
from datetime import datetime, time, timedelta
from pathlib import Path
from time import sleep

from playwright.sync_api import Locator, expect

from workbench.journal.annotation_store import AnnotationStore
from workbench.journal.annotations import new_score
from workbench.journal.batch import Batch, RunHeader, encode_records
from workbench.journal.reader import Reader
from workbench.journal.records import TAGS_ATTRIBUTE, Failure, SpanEnded, SpanStarted
from workbench.journal.stores.open import open_store
from workbench.values.redaction import DEFAULT_REDACTOR

SAID = "The parcel for <b>Ada</b> is held at customs in Rotterdam until the duty is paid."
"""What the tool of ticket 42 gives, and no other's."""


def add_tickets(folder: Path, count: int = 300) -> None:
    """Ticket n is from n % 3 days ago, costs more the higher n % 7 is, and fails if n % 5 is 0."""
    now = datetime.now().astimezone()
    if (now + timedelta(minutes=2)).date() != now.date():
        sleep(120)  # Or "yesterday" could become another day during the test.
    with closing(open_store(folder)) as store:
        store.append([_ticket(number) for number in range(count)])
        scores = AnnotationStore(Reader(store))
        for number in range(0, min(count, 300), 4):
            scores.add(f"{number:032x}", new_score("quality", number % 10 / 10, None, "", "code"))


def _ticket(number: int) -> Batch:
    day = datetime.combine(datetime.now().astimezone() - timedelta(days=number % 3), time())
    at = int(day.timestamp() + number) * 10**9
    causes = [
        Failure("TimeoutError", f"The carrier gave no answer for parcel {number} in 30 s"),
        Failure("RateLimitError", f"Error code: 429 - try again in {number}ms"),
    ]
    error = None if number % 5 else causes[number % 20 == 0]
    usage = {
        "gen_ai.request.model": "gpt-4o",
        "gen_ai.usage.input_tokens": 10_000 * (1 + number % 7) + number,
        "gen_ai.usage.output_tokens": 80,
    }
    whose = {"user.id": ("ada", "bo")[number % 2], TAGS_ATTRIBUTE: {"prompt": f"v{number % 4}"}}
    result = {"output": SAID if number == 42 else "The parcel is on its way."}
    agent, chat, tool = (f"{each:016x}" for each in (1, 2, 3))
    trace, status = f"{number + 1:032x}", "error" if error else "ok"
    records = [
        SpanStarted(trace, "support", None, kind="agent", attributes=whose, span=agent, time=at),
        SpanStarted(trace, "chat gpt-4o", agent, kind="llm", attributes=usage, span=chat, time=at),
        SpanEnded("ok", None, span=chat, time=at + 10**9),
        SpanStarted(trace, "track", agent, kind="tool", span=tool, time=at + 10**9),
        SpanEnded(status, error, attributes=result, span=tool, time=at + 2 * 10**9),
        SpanEnded(status, error, span=agent, time=at + 2 * 10**9 + number * 10**7),
    ]
    data = encode_records(records, 1, DEFAULT_REDACTOR, {})
    header = RunHeader(f"{number:032x}", f"ticket {number}", "support.py", at)
    return Batch(header, 1, len(records), at, data, {}, finishes=True)


def yesterdays_failures_by_cost() -> list[str]:
    numbers = sorted(range(10, 300, 15), key=lambda number: (number % 7, number), reverse=True)
    return [f"ticket {number}" for number in numbers]


def list_yesterdays_failures(view: Locator) -> Locator:
    """Returns the names in the list."""
    view.get_by_label("Outcome", exact=True).select_option("Failed")
    view.get_by_label("Time", exact=True).select_option("Yesterday")
    view.get_by_label("Sort by").select_option("Cost")
    names = view.locator(".wb-run strong")
    expect(names).to_have_text(yesterdays_failures_by_cost())
    return names


def export_from(view: Locator, title: str) -> Path:
    """The file, under the name that the browser was offered."""
    if not (formats := view.get_by_role("group", name="Formats")).is_visible():
        view.get_by_role("button", name="Export").click()
    with view.page.expect_download() as saving:
        formats.get_by_role("button", name=title).click()
    saved = saving.value.path()
    return saved.rename(saved.with_name(saving.value.suggested_filename))
