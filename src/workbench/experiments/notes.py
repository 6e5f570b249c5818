"""An experiment in a few sentences: what its table of means leaves out."""

from workbench.analysis.summary import Summary, summarize
from workbench.experiments.results import Results
from workbench.journal.reader import Reader


def judges_of(reader: Reader, results: Results) -> list[Summary]:
    return [summarize(reader, run.id) for run in results.runs]


def cost_of(summaries: list[Summary]) -> float | None:
    is_known = not any(each.unpriced_calls for each in summaries)
    return sum(each.cost_usd or 0 for each in summaries) if is_known else None


def notes_on(reader: Reader, results: Results) -> list[str]:
    done = results.trials
    count = len(done) if results.is_complete else f"{len(done)} of {results.total}"
    trials, cases = f"{count} trial{'s' * (count != 1)}", len({each.case for each in done})
    notes = [f"Experiment {results.name!r}: {trials} of {cases} case{'s' * (cases != 1)}."]
    if failed := [each for each in done if each.outcome.error]:
        first = f"{failed[0].case}: {failed[0].outcome.error:.200}"
        notes.append(f"The task raised in {len(failed)}, which score the worst. {first}")
    if raised := [each for trial in done for each in trial.scores if each.error]:
        first = f"{raised[0].scorer}: {raised[0].error:.200}"
        notes.append(f"Scorers raised {len(raised)} times, which no mean counts. {first}")
    scores = [each for trial in done if not trial.outcome.error for each in trial.scores]
    gave = {each.scorer for each in scores if each.value is not None or each.error}
    if len(failed) < len(done) and results.design:
        notes += [
            f"The scorer {e!r} gave no value." for e in results.design.scorers if e not in gave
        ]
    if any(type(e.output) is not str and str(e.output) == e.expected for e in done):
        notes.append("Some outputs equal what is expected only as text. A CSV's cells are text.")
    judges, costs = judges_of(reader, results), [each.outcome.cost_usd for each in done]
    saved = [*(each.saved_usd for each in judges), *(each.outcome.saved_usd for each in done)]
    amounts = {
        "Trials cost": None if None in costs else sum(filter(None, costs)),
        "Judges cost": cost_of(judges),
        "The cache saved": sum(saved),
    }
    told = [
        f"{what} {'an unknown amount' if usd is None else f'${usd:.4f}'}."
        for what, usd in amounts.items()
        if usd != 0
    ]
    return [*notes, " ".join(told)] if told else notes
