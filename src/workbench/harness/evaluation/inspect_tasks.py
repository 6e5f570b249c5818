"""The program that runs Inspect AI. Its solver asks the process that started it to run each case.

It reads a job as a line of JSON, writes `{"run": key}` for each case, reads what became of it, and
ends with `{"scored": …}` or `{"error": …}`.
"""

import asyncio
import json
import math
import os
import sys
import threading
from concurrent.futures import Future
from typing import Any, TextIO

import inspect_ai
from inspect_ai.dataset import Sample
from inspect_ai.log import EvalLog, read_eval_log_samples
from inspect_ai.model import ModelOutput
from inspect_ai.scorer import Metric, SampleScore, Score, Scorer, Target, mean, metric, scorer
from inspect_ai.solver import Generate, Solver, TaskState, solver

from workbench.harness.evaluation.scoring import NEEDLESS_ANSWER, NEEDLESS_STOP, SCORERS, outcome_of

Json = dict[str, Any]


class ParentProcess:
    def __init__(self, hearing: TextIO, telling: TextIO) -> None:
        self._hearing, self._telling = hearing, telling
        self._asked: dict[int, Future[Json]] = {}
        self.job: Json = json.loads(hearing.readline())
        threading.Thread(target=self._listen, daemon=True).start()

    def _listen(self) -> None:
        for line in self._hearing:
            answer = json.loads(line)
            self._asked.pop(answer["key"]).set_result(answer)
        os._exit(1)  # The parent has died, and nobody awaits the scores.

    def tell(self, message: Json) -> None:
        print(json.dumps(message), file=self._telling, flush=True)

    async def run(self, key: int) -> Json:
        answer = self._asked[key] = Future[Json]()
        self.tell({"run": key})
        return await asyncio.wrap_future(answer)


def _counting(why: str) -> Metric:
    def count(scores: list[SampleScore]) -> int:
        return sum(each.score.explanation == why for each in scores)

    return count


@metric
def needless_stops() -> Metric:
    return _counting(NEEDLESS_STOP)


@metric
def needless_answers() -> Metric:
    return _counting(NEEDLESS_ANSWER)


def _scorer(name: str) -> Scorer:
    counts = [needless_stops(), needless_answers()] if name == "stopped_correctly" else []

    @scorer(metrics=[mean(), *counts], name=name)
    def make() -> Scorer:
        async def score(state: TaskState, target: Target) -> Score:
            observed = state.metadata["observed"]
            value, why = SCORERS[name](state.metadata["expect"], observed)
            if value is None:
                return Score.unscored(explanation=why)
            return Score(value=value, answer=outcome_of(observed), explanation=why)

        return score

    return make()


def _tasks(parent: ParentProcess) -> list[inspect_ai.Task]:
    @solver
    def harness() -> Solver:
        async def solve(state: TaskState, generate: Generate) -> TaskState:
            answer = await parent.run(state.metadata["key"])
            state.metadata |= {key: answer[key] for key in ("observed", "invocation_id")}
            state.output = ModelOutput.from_content(answer["agent"], answer["output"])
            state.messages.append(state.output.message)
            return state

        return solve

    scorers = [_scorer(name) for name in SCORERS]
    return [
        inspect_ai.Task(
            name=suite["name"],
            dataset=[_sample(case) for case in suite["cases"]],
            solver=harness(),
            scorer=scorers,
            metadata=suite["metadata"],
        )
        for suite in parent.job["suites"]
    ]


def _sample(case: Json) -> Sample:
    return Sample(
        json.dumps(case["input"], ensure_ascii=False),
        id=case["id"],
        target=outcome_of(case["expect"]),
        metadata={"key": case["key"], "expect": case["expect"]},
    )


def _scored(log: EvalLog) -> Json:
    if log.status != "success":
        raise RuntimeError(log.error.message if log.error else f"its task was {log.status}")
    marks = {
        sample.metadata["key"]: {
            name: _mark(score) for name, score in (sample.scores or {}).items()
        }
        for sample in read_eval_log_samples(log.location)
    }
    return {"log": log.location, "marks": marks}


def _mark(score: Score) -> tuple[float | None, str]:
    return None if math.isnan(value := score.as_float()) else value, score.explanation or ""


def main() -> None:
    # Whatever Inspect prints must not land between the messages.
    telling = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    parent = ParentProcess(os.fdopen(os.dup(sys.stdin.fileno())), telling)
    try:
        logs = inspect_ai.eval(
            _tasks(parent),
            model=None,
            display="none",
            ctl_server=False,
            log_dir=parent.job["log_dir"],
            log_realtime=False,
            log_header_only=True,
            max_samples=parent.job["concurrency"],
        )
        parent.tell({"scored": [_scored(log) for log in logs]})
    except Exception as error:
        parent.tell({"error": str(error) or type(error).__name__})
