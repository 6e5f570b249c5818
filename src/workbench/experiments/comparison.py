"""Two experiments, paired by case."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from operator import gt
from statistics import fmean

from workbench.experiments.baselines import ScoreSheet
from workbench.experiments.statistics import LEVEL, holm, lowest_p_value, paired_difference

_ROUNDING = 1e-9
_MOST_NAMED = 8


@dataclass(frozen=True)
class ScoreChange:
    """One score's means, and their difference with its 95% interval."""

    name: str
    cases: int
    before: float
    after: float
    delta: float
    low: float
    high: float
    p_value: float
    better: list[str]
    worse: list[str]
    """The ids of the cases whose mean fell, the furthest first."""
    unscored: list[str]
    """Those that had this score before, and have none now."""
    is_noise: bool = True
    """Whether it could be, allowing for the number of scores that are compared."""

    @property
    def verdict(self) -> str:
        if not (self.better or self.worse):
            return "No case changed."
        if self.is_noise:
            return f"This could be noise{', as one of several scores' * (self.p_value < LEVEL)}."
        return f"It is {'better' if self.delta > 0 else 'worse'}, by more than noise explains."

    def __str__(self) -> str:
        interval = f"95% interval {self.low:+.2g} to {self.high:+.2g}, p = {self.p_value:.2g}"
        lines = [f"{self.name}: {self.before:.3g} → {self.after:.3g} ({interval}). {self.verdict}"]
        told = {"worse": self.worse, "better": self.better, "no longer scored": self.unscored}
        return "\n".join([*lines, *(f"  {k}: {_listed(ids)}" for k, ids in told.items() if ids)])


class Comparison:
    """How an experiment differs from an earlier one. Higher scores are taken to be better.

    Example:
        from workbench import Workbench

        wb, cases = Workbench(), [{"input": n, "expected": abs(n)} for n in range(-9, 3)]
        right = lambda output, expected: output == expected
        old = await wb.evaluate(lambda n: n, cases, scorers={"right": right})
        new = await wb.evaluate(abs, cases, scorers={"right": right})
        assert len(new.compare(old).scores["right"].better) == 9
        new.compare(old).assert_no_regression()
    """

    def __init__(self, before: ScoreSheet, after: ScoreSheet) -> None:
        self._before, self._after = before, after
        old, new = before.cases, after.cases
        self.only_before = [case for case in old if case not in new]
        self.only_after = [case for case in new if case not in old]
        self.changed = [case for case in new if old.get(case, new[case]) != new[case]]
        """The ids that stand for another input or expected output now, and so are not paired."""
        self.paired = [case for case in new if old.get(case) == new[case]]
        changes = [each for name in before.scores if (each := self._change(name))]
        adjusted = holm([each.p_value for each in changes])
        self.scores = {
            each.name: replace(each, is_noise=not p < LEVEL)
            for each, p in zip(changes, adjusted, strict=True)
        }
        self.lost_scores = [name for name in before.scores if name not in self.scores]
        self.lost_scores += [name for name in before.labels if name not in after.labels]
        self.relabelled = {
            name: [e for e in self.paired if set(own.get(e, ())) != set(now.get(e, ()))]
            for name, own in before.labels.items()
            if (now := after.labels.get(name))
        }
        """For each score that is a label, the ids of the cases in which it is another."""

    def _change(self, name: str) -> ScoreChange | None:
        old, new = _on_one_floor(name, self._before, self._after)
        failed = self._before.failed
        # Where every trial failed, nothing says that the score applied.
        scored = (case for case in self.paired if len(old.get(case, ())) > failed.get(case, 0))
        if not (both := [case for case in self.paired if case in old and case in new]):
            return None
        moved = {case: fmean(new[case]) - fmean(old[case]) for case in both}
        a, b = [old[case] for case in both], [new[case] for case in both]
        ranked = sorted(moved, key=lambda case: -abs(moved[case]))
        return ScoreChange(
            name,
            len(both),
            fmean(map(fmean, a)),
            fmean(map(fmean, b)),
            *paired_difference(a, b),
            better=[case for case in ranked if moved[case] > _ROUNDING],
            worse=[case for case in ranked if moved[case] < -_ROUNDING],
            unscored=[case for case in scored if case not in new],
        )

    def assert_no_regression(self, *, strict: bool = False) -> None:
        """Raise `AssertionError` if a score fell by more than noise, or can't be checked.

        So it does if the task or a scorer raises more often, or for the first time.

        Args:
            strict: Also if any one case got worse, or another label. For an agent that always
                answers alike. With too few cases to tell a fall from noise, it is always strict.
        """
        __tracebackhide__ = True
        changes = self.scores.values()
        are_few = lowest_p_value(len(self.paired)) * max(len(changes), 1) >= LEVEL
        strict = strict or are_few
        fell = [e for e in changes if (strict and e.worse) or (e.delta < 0 and not e.is_noise)]
        few = ", in too few cases to tell from noise" * are_few
        problems = [f"{each.name} got worse{few}" for each in fell]
        problems += [
            f"{name} changed{few}" for name, ids in self.relabelled.items() if ids and strict
        ]
        for who, field in (("the task", "failed"), ("a scorer", "unscored")):
            problems += [f"{who} raises more often"] * self._raises_more(field, strict)
        problems += [f"{each.name} is missing for some cases" for each in changes if each.unscored]
        problems += [f"{name} can't be compared" for name in self.lost_scores]
        problems += ["cases of the baseline are gone or changed"] * bool(
            self.only_before or self.changed
        )
        problems += ["the experiment is not finished"] * bool(self._after.lacking)
        problems += ["the baseline is not finished"] * bool(self._before.lacking)
        problems += ["the baseline has no scores"] * (not self._before.is_scored)
        if problems:
            raise AssertionError(f"Regression: {'; '.join(problems)}.\n\n{self}")

    def _raises_more(self, field: str, strict: bool) -> bool:
        """Apart from the scores, in which a failure may be no worse than an answer."""
        old, new = (
            [getattr(sheet, field).get(case, 0) / sheet.repeats for case in self.paired]
            for sheet in (self._before, self._after)
        )
        if strict or not any(old):
            return any(map(gt, new, old))
        change = paired_difference([[each] for each in old], [[each] for each in new])
        return change.delta > 0 and change.p_value < LEVEL

    def notes(self) -> list[str]:
        """What the scores leave out."""
        before, after = self._before, self._after
        left_out = {
            f"Only {before.name!r} had": self.only_before,
            f"Only {after.name!r} had": self.only_after,
            "Not paired, since their input or expected output changed": self.changed,
            f"The task raised in {before.name!r}, which counts as the worst score": before.failed,
            f"The task raised in {after.name!r}, which counts as the worst score": after.failed,
            f"A scorer raised in {before.name!r}, which no mean counts": before.unscored,
            f"A scorer raised in {after.name!r}, which no mean counts": after.unscored,
            **{f"The label {name!r} changed in": ids for name, ids in self.relabelled.items()},
            "No case has this score in both": self.lost_scores,
            "These scorers have changed, which may be why scores differ": [
                name for name, old in before.scorers.items() if after.scorers.get(name, old) != old
            ],
        }
        notes = [f"{what}: {_listed(ids)}." for what, ids in left_out.items() if ids]
        return notes + [
            f"{e.name!r} lacks {e.lacking} trials." for e in (before, after) if e.lacking
        ]

    def __repr__(self) -> str:
        cases = f"{len(self.paired):,} case{'s' * (len(self.paired) != 1)}"
        head = f"{self._after.name!r} against {self._before.name!r}, on {cases}"
        return "\n".join([head, *map(str, self.scores.values()), *self.notes()])


def _on_one_floor(name: str, *sheets: ScoreSheet) -> list[dict[str, list[float]]]:
    """A failed trial has its own side's lowest value, which may be above the other side's."""
    sides = [sheet.scores.get(name, {}) for sheet in sheets]
    floor = min([0, *(value for side in sides for own in side.values() for value in own)])

    def floored(values: list[float], failed: int) -> list[float]:
        return [floor if at < failed else each for at, each in enumerate(sorted(values))]

    return [
        {case: floored(own, sheet.failed.get(case, 0)) for case, own in side.items()}
        for sheet, side in zip(sheets, sides, strict=True)
    ]


def _listed(ids: Iterable[str]) -> str:
    named = list(ids)
    more = f" and {len(named) - _MOST_NAMED} more" if len(named) > _MOST_NAMED else ""
    return ", ".join(named[:_MOST_NAMED]) + more
