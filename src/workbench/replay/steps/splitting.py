"""Splits a recorded run into steps."""

from itertools import pairwise

from workbench.analysis.state import RunState
from workbench.journal.records import CellEnded, CellStarted, EffectEnded, EffectStarted
from workbench.replay.steps.code import own_code
from workbench.replay.steps.step import ReplayStep
from workbench.replay.tape import Tape


def cell_steps(tape: Tape) -> list[ReplayStep]:
    """The cells that hold code of their own."""
    steps: dict[int | None, ReplayStep] = {}
    ended = set()
    for record in tape.reader.read(tape.run_id, 0, tape.last_seq):
        if isinstance(record, CellStarted):
            if code := own_code(str(tape.reader.resolve(record.source))):
                ids = {record.cell_id} if record.cell_id else set()
                steps[record.cell] = ReplayStep(
                    len(steps) + 1, record.seq, record.seq, [], record.cell, code, ids
                )
        elif step := steps.get(record.cell):
            if step not in ended:
                step.last_seq = record.seq
            elif isinstance(record, EffectStarted | EffectEnded):
                step.outlived = True
            if isinstance(record, CellEnded):
                ended.add(step)
    for take in tape.takes.values():
        if step := steps.get(take.start.cell):
            step.takes.append(take)
    # What a background task changed between two cells, it will change again.
    if any(step.outlived for step in steps.values()):
        for step, following in pairwise(steps.values()):
            step.last_seq = following.first_seq - 1
    return list(steps.values())


def span_steps(tape: Tape) -> list[ReplayStep]:
    roots = RunState.read(tape.reader, tape.run_id, tape.last_seq).spans.roots.values()
    steps: list[ReplayStep] = []
    by_span: dict[str | None, ReplayStep] = {}
    for root in sorted(roots, key=lambda span: span.start_seq):
        tree = list(root.subtree())
        last_seq = max(span.end_seq or tape.last_seq for span in tree)
        step = ReplayStep(len(steps) + 1, root.start_seq, last_seq, name=root.name)
        step.spans.update(span.id for span in tree)
        by_span.update(dict.fromkeys(step.spans, step))
        steps.append(step)
    for take in tape.takes.values():
        if owner := by_span.get(take.start.span):
            owner.takes.append(take)
    return steps
