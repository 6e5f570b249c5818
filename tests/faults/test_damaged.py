"""An agent on a store that is damaged."""

import pytest

from tests.faults.agent import HISTORY, Agent, contents, problems
from workbench import Workbench
from workbench.errors import WorkbenchError

WRITES = {"memory.db": "memory", "annotations.db": "score"}


def damage(file):
    file.write_bytes(data := b"\xab" * file.stat().st_size)
    return data


@pytest.mark.parametrize("file", ["journal.db", HISTORY])
def test_a_damaged_journal_or_history_is_refused_and_left_untouched(store, file):
    damage(store / file)
    before = contents(store)
    with pytest.raises(WorkbenchError, match="not a database"):
        Workbench(store=store)
    assert contents(store) == before


@pytest.mark.parametrize("file", WRITES)
def test_another_damaged_file_refuses_only_its_own_writes(store, file):
    damaged, acknowledged = damage(store / file), []
    with Workbench(store=store) as wb:
        agent = Agent(wb, "later", acknowledged.append)
        agent.step(0)
    [(what, message)] = agent.refusals
    assert what == WRITES[file]
    assert str(store / file) in message
    assert len(acknowledged) == 3
    assert (store / file).read_bytes() == damaged
    assert str(store / file) in problems(store)[0]
