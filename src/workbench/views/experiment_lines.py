"""The Experiments view in a few lines, without ids, times or costs, for a static copy."""

from workbench.errors import WorkbenchError
from workbench.journal.reader import Reader
from workbench.views.projections import answers
from workbench.views.protocol.experiments import ExperimentsRequest, ExperimentTable, ScoreRow

_MOST_CASES = 10


def experiment_lines(reader: Reader, run_id: str) -> list[str]:
    ask = ExperimentsRequest(limit=_MOST_CASES)
    try:
        table = answers.entries[ExperimentsRequest](reader, run_id, ask)
    except WorkbenchError as error:
        return [str(error)]
    if not (isinstance(table, ExperimentTable) and table.columns):
        return []
    *before, own = table.columns
    against = "".join(f" against {each.name!r}" for each in before)
    lines = [f"Experiment {own.name!r}{against}: {own.done:,} of {own.total:,} trials"]
    lines += map(_score, own.scores)
    if worse := [row.id for row in table.rows if row.change == "worse"]:
        lines.append(f"Worse: {', '.join(worse)}{', …' * (len(worse) == _MOST_CASES)}")
    return lines + table.notes


def _score(score: ScoreRow) -> str:
    mean = f"{score.mean.value:.3g}" if score.mean else "no mean"
    if change := score.change:
        return f"{score.name}: {mean} ({change.delta.value:+.2g}). {change.verdict}"
    return f"{score.name}: {mean}"
