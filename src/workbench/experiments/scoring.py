"""Scorers: plain functions, and the evaluators of pydantic-evals."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from workbench.analysis.conventions.meaning import resolved
from workbench.analysis.state import RunState
from workbench.experiments.cases import Case
from workbench.experiments.errors import ExperimentError
from workbench.experiments.tasks import call, copied
from workbench.experiments.trials import Score, TrialOutcome
from workbench.journal.annotations import TEXT_CHARACTERS, new_score
from workbench.values.fingerprint import fingerprint
from workbench.values.reach import reached_from

if TYPE_CHECKING:
    from workbench.core.run import Run

Scorers = Iterable[Any] | Mapping[str, Any] | Callable[..., Any]

COLUMNS = ("case", "repeat", "input", "expected", "output", "error", "scorer_errors")
MEASURES = ("cost_usd", "saved_usd", "duration_ms", "input_tokens", "output_tokens")
TAKEN_NAMES = frozenset({*COLUMNS, *MEASURES, "run_id", "metadata"})
_OFFERED = ("output", "expected", "input", "case", "run")


@dataclass
class Scored:
    """What a scorer may look at."""

    case: Case
    output: Any
    run: Run
    outcome: TrialOutcome


class Scorer:
    def __init__(self, given: Any, name: str | None = None) -> None:
        evaluators = sys.modules.get("pydantic_evals.evaluators")
        self.is_evaluator = isinstance(given, getattr(evaluators, "Evaluator", ()))
        if not (self.is_evaluator or (callable(given) and not isinstance(given, type))):
            raise TypeError(f"A scorer is a function or an evaluator's instance, not {given!r}")
        self.given = given
        self._own_name: str = (
            given.get_default_evaluation_name()
            if self.is_evaluator
            else getattr(getattr(given, "func", given), "__name__", type(given).__name__)
        )
        self.name = name or self._own_name.replace("<lambda>", "score")
        if self.name in TAKEN_NAMES:
            raise ExperimentError(
                f"A scorer can't be named {self.name!r}, as a column of results is."
            )
        self.needs_expected = self.is_evaluator and (
            type(given).__name__ == "EqualsExpected"
            or getattr(given, "include_expected_output", False)
        )
        self.wants = () if self.is_evaluator else self._parameters()

    def hash(self) -> str:
        """Of its code, and the values that it reaches."""
        return fingerprint(sorted(reached_from(("", self.given)).items()))

    def _parameters(self) -> tuple[str, ...]:
        parameters = inspect.signature(self.given).parameters.values()
        for each in parameters:
            is_needed = each.default is each.empty and each.kind not in (
                each.VAR_KEYWORD,
                each.VAR_POSITIONAL,
            )
            self.needs_expected |= is_needed and each.name == "expected"
            if is_needed and (
                each.name not in (*_OFFERED, "ctx") or each.kind is each.POSITIONAL_ONLY
            ):
                raise ExperimentError(
                    f"The scorer {self.name!r} takes {each.name!r}. "
                    f"A scorer takes any of {', '.join(_OFFERED)}, by name."
                )
        if any(each.kind is each.VAR_KEYWORD for each in parameters):
            return _OFFERED
        return tuple(each.name for each in parameters if each.name in (*_OFFERED, "ctx"))

    async def score(self, scored: Scored) -> list[Score]:
        if self.is_evaluator:
            result = await self.given.evaluate_async(_context(scored))
        else:
            case = scored.case
            offered = (scored.output, case.expected, case.input, case, scored.run)
            values = dict(zip(_OFFERED, offered, strict=True))
            wanted = {
                each: _own(values[each]) if each in values else _context(scored)
                for each in self.wants
            }
            result = await call(self.given, **wanted)
        if not isinstance(result, Mapping):
            return [self._one(self.name, result)]
        # So that two judges, whose results have the same names, stay apart.
        is_second = self.is_evaluator and self.name != self._own_name
        named = ((str(name), value) for name, value in result.items())
        return [
            self._one(name.replace(self._own_name, self.name) if is_second else name, value)
            for name, value in named
        ]

    def _one(self, name: str, result: Any) -> Score:
        reason = ""
        if type(result).__name__ == "EvaluationReason":
            result, reason = result.value, (result.reason or "")[:TEXT_CHARACTERS]
        if name in TAKEN_NAMES:
            raise ExperimentError(f"A score can't be named {name!r}, as a column of results is.")
        if result is None:
            return Score(name, self.name)
        checked = new_score(name, result, None, reason.strip(), "code")
        return Score(name, self.name, checked.value, checked.text)


def _own(value: Any) -> Any:
    """A copy that a scorer may sort or empty, unless it would not equal the original."""
    if isinstance(value, list | dict | set | Case):
        with suppress(Exception):
            return own if (own := copied(value)) == value else value
    return value


def scorers_of(given: Scorers, before: Iterable[Scorer] = ()) -> list[Scorer]:
    """A second one of the same name gets `_2`."""
    if isinstance(given, Mapping):
        new = [Scorer(each, name) for name, each in given.items()]
    else:
        are_many = isinstance(given, Iterable) and not isinstance(given, str)
        new = [Scorer(each) for each in (given if are_many else [given])]  # type: ignore[union-attr]
    scorers = list(before)
    for scorer in new:
        base, names = scorer.name, {each.name for each in scorers}
        free = (base, *(f"{base}_{number}" for number in range(2, len(names) + 2)))
        scorer.name = next(each for each in free if each not in names)
        scorers.append(scorer)
    return scorers


def _context(scored: Scored) -> Any:
    from pydantic_evals.evaluators import EvaluatorContext

    class Context(EvaluatorContext[Any, Any, Any]):
        @property
        def span_tree(self) -> Any:
            return _span_tree(scored.run)

    case, outcome = scored.case, scored.outcome
    metrics = {"input_tokens": outcome.input_tokens, "output_tokens": outcome.output_tokens}
    return Context(
        name=case.id,
        inputs=case.input,
        metadata=case.metadata.get("metadata", case.metadata) or None,
        expected_output=case.expected,
        output=scored.output,
        duration=outcome.duration_ms / 1e3,
        _span_tree=None,  # type: ignore[arg-type]
        attributes={},
        metrics={k: v for k, v in {**metrics, "cost": outcome.cost_usd}.items() if v is not None},
    )


def _span_tree(run: Run) -> Any:
    from pydantic_evals.otel.span_tree import SpanNode, SpanTree

    tree = SpanTree()
    tree.add_spans(
        [
            SpanNode(
                name=span.name,
                trace_id=int(span.trace, 16),
                span_id=int(span.id, 16),
                parent_span_id=int(span.parent_id, 16) if span.parent_id else None,
                start_timestamp=datetime.fromtimestamp(span.started_at / 1e9, UTC),
                end_timestamp=datetime.fromtimestamp((span.ended_at or span.started_at) / 1e9, UTC),
                attributes=resolved(span.attributes, run.reader.resolve),
                status=span.end_status or "unset",
            )
            for span in RunState.read(run.reader, run.id).spans
        ]
    )
    return tree
