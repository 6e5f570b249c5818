"""What people said of trials, beside what the scorers did."""

from workbench.experiments.results import Results
from workbench.journal.annotation_store import AnnotationStore
from workbench.journal.annotations import ScoreValue
from workbench.journal.reader import Reader

KnownLabels = dict[str, tuple[str, dict[str, ScoreValue]]]
"""What was read of each run, with the revision of its annotations then."""


def labels_of(
    reader: Reader, results: Results, known: KnownLabels | None = None
) -> dict[str, dict[str, ScoreValue]]:
    """By a trial's run, and a score's name: a person's score of that whole run."""
    annotations, scored = AnnotationStore(reader), reader.store.annotations.revisions()
    known = {} if known is None else known
    runs = [each.outcome.run for each in results.trials if each.outcome.run in scored]
    for run in runs:
        if run not in known or known[run][0] != scored[run]:
            own = (e for e in annotations.of(run) if e.source == "human" and not e.span)
            labels = {e.name: e.value for e in own if e.name and e.value is not None}
            known[run] = scored[run], labels
    return {run: known[run][1] for run in runs if known[run][1]}


def labelled_pairs(
    reader: Reader, results: Results, known: KnownLabels | None = None
) -> dict[str, list[tuple[ScoreValue, ScoreValue]]]:
    """By name: the scorer's value and the person's."""
    labels = labels_of(reader, results, known)
    pairs: dict[str, list[tuple[ScoreValue, ScoreValue]]] = {}
    for trial in results.trials:
        for score in trial.scores:
            label = labels.get(trial.outcome.run, {}).get(score.name)
            if label is not None and score.value is not None:
                pairs.setdefault(score.name, []).append((score.value, label))
    return pairs
