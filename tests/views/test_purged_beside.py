"""A view of one run holds parts of others, from which a purge may take text."""

import pytest

from tests.support.long_chat import ask
from workbench import MemoryEntry, Workbench
from workbench.views.feed import Feed
from workbench.views.protocol.requests import (
    CompareRequest,
    MessageRequest,
    Request,
    SessionRequest,
    StepRequest,
)

FACT = "Ada lives at 12 Quince Lane"


@pytest.mark.parametrize("beside", ["comparison", "session"])
async def test_what_was_purged_from_another_run_is_no_longer_given(beside):
    with Workbench(store=None) as wb:
        with wb.record("first") as first, wb.context(session="s"):
            await wb.memory.store(entry := MemoryEntry(content=FACT))
            ask([{"role": "user", "content": FACT}], {"role": "assistant", "content": "ok"})
            await wb.memory.forget(entry.id)
        with wb.record("second") as second, wb.context(session="s"):
            ask([{"role": "user", "content": "Hello"}], {"role": "assistant", "content": "ok"})
        (feed := Feed(wb.journal, second.id)).poll()
        if beside == "session":
            feed.answer(Request("", SessionRequest()))
            asks = [MessageRequest(0, session=True)]
        else:
            feed.answer(Request("", CompareRequest(first.id)))
            asks = [StepRequest(first.id, second.id, index) for index in range(3)]

        def told():
            feed.poll()
            return repr([feed.answer(Request("", each)) for each in asks])

        assert FACT in told()
        await wb.memory.purge(entry.id)
        assert FACT not in told()
