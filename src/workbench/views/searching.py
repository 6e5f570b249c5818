"""Finds text in what a view was not sent."""

from itertools import islice

import msgspec

from workbench.analysis.search import TextSearch, find_in_run
from workbench.views.protocol.replies import Found, Match
from workbench.views.rows import RunRows

_MOST_MATCHES = 2_000


def search(run: RunRows, text: str) -> Found:
    """A turn is left out, or each one after a message would match it."""
    talk, spans = run.conversation, run.state.spans.by_id
    turns, messages = talk.transcript.turns, talk.transcript.messages
    matches = (
        Match(record.span, record.seq, excerpt)
        for record, excerpt in find_in_run(run.reader, run.run_id, text)
        if record.span and spans.get(record.span) not in turns
    )
    holds = TextSearch(run.reader, text).search
    cut = [place for place in talk.cut if holds(msgspec.to_builtins(messages[place].parts))]
    return Found(list(islice(matches, _MOST_MATCHES)), cut)
