"""A conversation, turn by turn."""

from collections.abc import Iterator
from itertools import groupby

from workbench.analysis.transcript.lines import Line, lines_of
from workbench.analysis.transcript.model import Turn
from workbench.cli.text.open_run import OpenRun
from workbench.cli.text.plain import Cuts, joined, label, parts_text
from workbench.widgets.wording import counted


def transcript_lines(run: OpenRun, cuts: Cuts, turns: range | None = None) -> Iterator[str]:
    yield run.title()
    if not (count := len(run.transcript.turns)):
        yield "No model call of this run has its messages recorded."
        return
    yield f"{counted(count, 'turns')}. Each is a model call, with the messages that are new in it."
    for turn, lines in groupby(lines_of(run.transcript), key=lambda line: line.turn):
        if turns is None or turn.number in turns:
            yield ""
            yield _heading(run, turn)
            for line in lines:
                yield from message_lines(run, line, cuts)


def message_lines(run: OpenRun, line: Line, cuts: Cuts) -> Iterator[str]:
    speaker, span = label(line.speaker) + " (rewritten)" * line.is_rewritten, line.span
    own = "" if span is line.turn.span else f" ({joined(f'span {span.id}', run.figures(span))})"
    yield f"{speaker}{own}:"
    yield from cuts.message(line.parts)
    text, error = parts_text(line.parts), line.error
    if error and not (text and error in (text, f"Error: {text}")):
        yield from cuts.block(f"[error] {error}")
    elif not text:
        yield from cuts.block("[nothing recorded]")


def context_change(turn: Turn) -> str:
    """What happened to the prompt, other than that it grew."""
    change = turn.change
    said = [
        f"{counted(len(messages), 'messages')} {deed}"
        for deed, messages in (("dropped", change.dropped), ("rewritten", change.rewritten))
        if messages
    ]
    return ", ".join([*said, *["tools changed"] * change.tools])


def _heading(run: OpenRun, turn: Turn) -> str:
    return joined(
        f"Turn {turn.number}",
        f"in {label(' > '.join(turn.sub_agents))}" if turn.folds else None,
        label(turn.span.facts.model or ""),
        f"span {turn.span.id}",
        run.figures(turn.span),
        context_change(turn),
    )
