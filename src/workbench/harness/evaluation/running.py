"""An evaluation, from its cases to its report."""

from __future__ import annotations

import asyncio
import json
import logging
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from workbench.db.errors import StoreError
from workbench.harness.contract.documents import Json
from workbench.harness.contract.hashing import digest
from workbench.harness.contract.ids import now
from workbench.harness.errors import CallerError, HarnessError, brief
from workbench.harness.evaluation.baseline import Baseline, CaseScores, git_state
from workbench.harness.evaluation.cases import Case, CaseSet
from workbench.harness.evaluation.experiment import store_experiment
from workbench.harness.evaluation.inspect_process import InspectProcess
from workbench.harness.evaluation.planning import Cases, EvaluationPlan, Planned, plan_evaluation
from workbench.harness.evaluation.report import CaseResult, Evaluation, Suite
from workbench.harness.evaluation.scoring import SCORERS, Mark, Observed, mean_of
from workbench.harness.records.invocation import Invocation
from workbench.harness.records.verdict import verdict_of
from workbench.harness.site.loading import PathLike, Site
from workbench.journal.annotation_store import AnnotationStore
from workbench.journal.annotations import new_score

if TYPE_CHECKING:
    from workbench.harness.runtime.conductor import Conductor

logger = logging.getLogger(__name__)

LOGS = "inspect"


async def evaluate(
    conductor: Conductor,
    cases: Cases | None = None,
    *,
    agent_id: str | None = None,
    baseline: PathLike | None = None,
    concurrency: int = 4,
) -> Evaluation:
    """Run cases through the whole harness, score them, and compare them with their baselines.

    `cases` is a file, a folder, several of those or a list of dicts; by default the site's `evals`.

    Paths start from the site's folder. A list of dicts needs `agent_id`, and its baseline is
    `evals/baselines/lists/AGENT.json`.

    The result prints as `workbench eval` does, so a test can `assert found.passed, found`. It also
    has `regressions`, `misses`, `suites`, `to_json()`, `save_baseline()`, and `scores()`, a
    DataFrame with a row for each case.
    """
    plan = plan_evaluation(conductor.site.folder, cases, agent_id, baseline)
    with InspectProcess(conductor.site.folder) as inspect:
        return await carry_out(plan, conductor, inspect, concurrency)


@dataclass(frozen=True)
class _Ran:
    """All that is kept of an invocation, so that answers don't pile up in memory."""

    invocation_id: str
    run_id: str
    agent_version: str
    observed: Observed


async def carry_out(
    plan: EvaluationPlan,
    conductor: Conductor,
    inspect: InspectProcess,
    concurrency: int,
    advance: Callable[[], object] = lambda: None,
) -> Evaluation:
    if concurrency < 1:
        raise HarnessError("concurrency must be 1 or more.")
    listed = [(suite.cases, case) for suite in plan.suites for case in suite.cases.cases]
    keys = {id(case): key for key, (_, case) in enumerate(listed)}
    ran: dict[int, _Ran] = {}

    async def run_case(key: int) -> Json:
        invocation = await _invoke(conductor, *listed[key])
        envelope, observed = invocation.envelope, _observed(invocation)
        ran[key] = _Ran(invocation.id, invocation.run_id, envelope["agent_version"], observed)
        advance()
        answer = invocation.payload or {k: envelope.get(k) for k in ("outcome", "problem")}
        return {
            "observed": observed,
            "invocation_id": invocation.id,
            "agent": envelope["agent_id"],
            "output": json.dumps(answer, ensure_ascii=False),
        }

    site = conductor.site
    git = await asyncio.to_thread(git_state, site.folder)
    await conductor.agents()
    job = {
        "suites": [_job_of(suite.cases, keys) for suite in plan.suites],
        "log_dir": str(site.runs_dir / LOGS),
        "concurrency": concurrency,
    }
    suites = []
    for planned, scored in zip(plan.suites, await inspect.score(job, run_case), strict=True):
        own = [(case, keys[id(case)]) for case in planned.cases.cases]
        results = [_result(case, ran[key], scored["marks"][str(key)]) for case, key in own]
        version = ran[own[-1][1]].agent_version
        suites.append(
            Suite(planned, results, _measured(planned, results, version, site, git), scored["log"])
        )
    await asyncio.to_thread(_store, conductor, suites)
    return Evaluation(suites, plan.orphans)


def _job_of(cases: CaseSet, keys: dict[int, int]) -> Json:
    return {
        "name": cases.name,
        "metadata": {"agent_id": cases.agent_id, "description": cases.description},
        "cases": [{"key": keys[id(case)], **case.model_dump()} for case in cases.cases],
    }


async def _invoke(conductor: Conductor, cases: CaseSet, case: Case) -> Invocation:
    try:
        invocation = await conductor.invoke(cases.agent_id, case.input)
    except CallerError as error:
        raise CallerError(f"{cases.origin}, case {brief(case.id, 80)}: {error}") from None
    # Or someone might approve a test, and so have it carried out.
    children = invocation.envelope.get("delegations", [])
    for each in [invocation, *(conductor.get(c["delegated_invocation_id"]) for c in children)]:
        if each.waiting:
            await conductor.deny(each, reason=f"It was the evaluation case {brief(case.id)}.")
    return invocation


def _observed(invocation: Invocation) -> Observed:
    verdict = verdict_of(invocation)
    delivered = invocation.citations if invocation.payload else []
    return Observed(
        status=invocation.status,
        reason_code=verdict["code"] or None,
        checked=verdict["checks"]["grounding"] != "skipped",
        violations=invocation.violations,
        cited=list(dict.fromkeys(citation.source_id for citation in delivered)),
    )


def _result(case: Case, ran: _Ran, marks: Json) -> CaseResult:
    scored = {name: Mark(*marks[name]) for name in SCORERS}
    return CaseResult(case, ran.invocation_id, ran.run_id, ran.observed, scored)


def _measured(
    planned: Planned,
    results: list[CaseResult],
    agent_version: str,
    site: Site,
    git: tuple[str | None, bool | None],
) -> Baseline:
    # A source's last name, since its first often holds its pin.
    names = {snapshot.ref: name for name, snapshot in site.sources.items()}
    pins = {f"source {name}": site.sources[name].sha256 for name in names.values()}
    return Baseline(
        agent_id=planned.cases.agent_id,
        agent_version=agent_version,
        created_at=now(),
        git_revision=git[0],
        git_dirty=git[1],
        input_hashes={"profile": site.profile.digest, **pins},
        means={name: mean_of(each.scores[name] for each in results) for name in SCORERS},
        cases={
            each.id: CaseScores(
                input_hash=digest(each.case.input),
                expect_hash=digest(each.case.expect.to_json()),
                scores=each.scores,
            )
            for each in results
        },
    )


def _store(conductor: Conductor, suites: list[Suite]) -> None:
    """Also names each case on its run, for the cockpit."""
    try:
        for suite in suites:
            store_experiment(conductor.journal, suite)
            named = {
                each.run_id: [
                    new_score("case", brief(each.id, 150), None, brief(suite.name), "code")
                ]
                for each in suite.cases
            }
            AnnotationStore(conductor.journal).add_to_each(named)
    except StoreError as error:
        logger.warning("The evaluation is whole, but its scores are not on its runs. %s", error)
