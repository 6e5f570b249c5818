"""What people said of trials, beside what the scorers did."""

from workbench.experiments.results import Results
from workbench.journal.annotation_store import AnnotationStore
from workbench.journal.annotations import ScoreValue
from workbench.journal.reader import Reader


def labels_of(reader: Reader, results: Results) -> dict[str, dict[str, ScoreValue]]:
    """By a trial's run, and a score's name: a person's score of that whole run."""
    annotations, scored = AnnotationStore(reader), reader.store.annotations.revisions()
    found: dict[str, dict[str, ScoreValue]] = {}
    for run in (each.outcome.run for each in results.trials if each.outcome.run in scored):
        for each in annotations.of(run):
            if each.source == "human" and each.name and each.value is not None and not each.span:
                found.setdefault(run, {})[each.name] = each.value
    return found


def labelled_pairs(
    reader: Reader, results: Results
) -> dict[str, list[tuple[ScoreValue, ScoreValue]]]:
    """By name: the scorer's value and the person's."""
    labels = labels_of(reader, results)
    pairs: dict[str, list[tuple[ScoreValue, ScoreValue]]] = {}
    for trial in results.trials:
        for score in trial.scores:
            label = labels.get(trial.outcome.run, {}).get(score.name)
            if label is not None and score.value is not None:
                pairs.setdefault(score.name, []).append((score.value, label))
    return pairs
