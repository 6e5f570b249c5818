"""The conversations of one session, of which some were begun by others."""

from collections.abc import Iterator
from dataclasses import dataclass

from workbench.interop.formats.drafts import SpanDraft
from workbench.interop.formats.transcripts.conversation import Conversation, attach


@dataclass(eq=False)
class Thread:
    conversation: Conversation
    parent: "Thread | None" = None
    call: SpanDraft | None = None
    """The parent's tool call that began it."""

    def put_below(self, parent: "Thread", call: SpanDraft | None = None) -> None:
        """Does nothing if that would make it its own ancestor."""
        above: Thread | None = parent
        while above and above is not self:
            above = above.parent
        if above is None:
            self.parent, self.call = parent, call


def roots_of(threads: list[Thread]) -> Iterator[SpanDraft]:
    """Finishes each, after those below it."""
    below: dict[Thread | None, list[Thread]] = {}
    for thread in threads:
        below.setdefault(thread.parent, []).append(thread)

    def finished(thread: Thread) -> SpanDraft | None:
        for child in below.get(thread, ()):
            if span := finished(child):
                attach(span, child.call or thread.conversation.span)
        return None if thread.conversation.is_empty else thread.conversation.finish()

    return filter(None, map(finished, below.get(None, ())))
