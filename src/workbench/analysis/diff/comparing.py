"""Compares two runs, which may be in different stores."""

from workbench.analysis.diff.generated_ids import generated_ids
from workbench.analysis.diff.model import AlignedRuns, Side
from workbench.analysis.diff.nodes import Node, read_nodes
from workbench.analysis.diff.normalize import Normalizer
from workbench.analysis.diff.state_changes import artifact_changes, memory_changes
from workbench.analysis.diff.trees import align, first_divergence
from workbench.analysis.state import RunState
from workbench.analysis.summary import summary_of
from workbench.db.errors import RunNotFoundError
from workbench.journal.reader import Reader


def compare(reader_a: Reader, run_a: str, reader_b: Reader, run_b: str) -> AlignedRuns:
    a, b = _Compared(reader_a, run_a), _Compared(reader_b, run_b)
    ids = generated_ids(a.state, reader_a.resolve) | generated_ids(b.state, reader_b.resolve)
    normalize = Normalizer([a.period(), b.period()], ids | dict.fromkeys((run_a, run_b), "<id>"))
    roots_a, answer_a = read_nodes(a.state, reader_a.resolve, normalize, live=a.live)
    roots_b, answer_b = read_nodes(b.state, reader_b.resolve, normalize, live=b.live)
    steps = align(roots_a, roots_b)
    sources = (reader_a, a.state), (reader_b, b.state)
    return AlignedRuns(
        a=a.side(answer_a),
        b=b.side(answer_b),
        steps=steps,
        first_divergence=first_divergence(steps),
        answer_changed=(answer_a and answer_a.output) != (answer_b and answer_b.output),
        memory=memory_changes(*sources, normalize),
        artifacts=artifact_changes(*sources, normalize),
    )


class _Compared:
    def __init__(self, reader: Reader, run_id: str) -> None:
        info = reader.info(run_id)
        if info is None:
            raise RunNotFoundError(f"The run {run_id} is not in the store.")
        self.info = info
        self.live = info.status == "running"
        self.state = RunState.read(reader, run_id, info.last_seq)

    def period(self) -> tuple[int, int]:
        # An imported trace's spans are older than its run.
        start = min(self.info.started_at, self.state.totals.started_at or self.info.started_at)
        return start, max(start, self.state.time)

    def side(self, answer: Node | None) -> Side:
        return Side(
            run_id=self.info.id,
            name=self.info.name,
            summary=summary_of(self.state, live=self.live),
            answer=answer.step.output if answer else None,
        )
