"""What may stop an invocation, and the result that it then has."""

from pydantic import ValidationError

from workbench.harness.contract.documents import (
    Json,
    Outcome,
    Problem,
    Request,
    Result,
    problem_type,
)
from workbench.harness.contract.hashing import canonical
from workbench.harness.contract.spec import AgentSpec
from workbench.harness.errors import AgentError, CallerError, brief, faults
from workbench.harness.files import parse_json
from workbench.harness.site.profile import Profile
from workbench.values.limits import DEFAULT_LIMITS, MIB

MOST_LEVELS = 24
"""Protobuf stops at 100 levels, and spends three on each JSON object."""
MOST_REQUEST_BYTES = DEFAULT_LIMITS.request_bytes // 4

_PROBLEMS = {
    "agent-not-permitted": ("The agent is not permitted", 403),
    "action-class-mismatch": ("The agent's action class is not the one assigned", 403),
    "input-not-accepted": ("The input is not accepted", 422),
    "agent-error": ("The agent gave no usable answer", 500),
    "grounding-violation": ("The answer failed its checks, and is withheld", 500),
}


def failure(slug: str, detail: str) -> Result:
    title, status = _PROBLEMS[slug]
    problem = Problem(type=problem_type(slug), title=title, http_status=status, detail=detail)
    return Result(outcome=Outcome(status="failed", statement=f"{title}."), problem=problem)


def _too_deep(value: object) -> bool:
    level = [value]
    for _ in range(MOST_LEVELS + 1):
        holders = (each for each in level if isinstance(each, dict | list))
        level = [v for each in holders for v in (each.values() if isinstance(each, dict) else each)]
    return bool(level)


def shallow(answered: Json, what: str) -> Json:
    if _too_deep(answered):
        raise AgentError(f"{what} is nested more than {MOST_LEVELS} levels deep")
    return answered


def checked_request(given: object) -> Json:
    """A copy that the caller can no longer change."""
    try:
        size = len(canonical(given))
        if size > MOST_REQUEST_BYTES:
            raise ValueError(f"it is larger than {MOST_REQUEST_BYTES // MIB} MiB")
        if _too_deep(given):
            raise ValueError(f"it is nested more than {MOST_LEVELS} levels deep")
        request = Request.model_validate(given)
    except ValidationError as error:
        raise CallerError(f"The request is invalid: {faults(error)}.") from None
    except (TypeError, ValueError, RecursionError) as error:
        raise CallerError(f"The request is invalid: {brief(error)}.") from None
    if request.parent_invocation_id:
        raise CallerError("Only the harness sets parent_invocation_id.")
    copied: Json = parse_json(request.model_dump_json(exclude_none=True), "The request")
    return copied


def permission(profile: Profile, spec: AgentSpec) -> Result | None:
    assigned = profile.rules.agents.get(spec.agent_id)
    if assigned is None:
        return failure("agent-not-permitted", f"{profile.ref} does not list {spec.agent_id}.")
    if assigned != spec.action_class:
        return failure(
            "action-class-mismatch",
            f"{spec.agent_id} declares {spec.action_class}, but {profile.ref} assigns {assigned}.",
        )
    return None


def acceptance(spec: AgentSpec, given: Json) -> Result | None:
    name = given.get("schema_class")
    if name not in spec.accepts:
        got = brief(name, 80) if name else "an input without schema_class"
        accepted = " or ".join(spec.accepts)
        return failure("input-not-accepted", f"{spec.agent_id} accepts {accepted}, not {got}.")
    if wrong := spec.schemas[str(name)].faults(given):
        return failure("input-not-accepted", f"The input is not a valid {name}: {wrong}.")
    return None


def referral(profile: Profile, spec: AgentSpec) -> Result | None:
    if spec.action_class not in profile.rules.actions_requiring_approval:
        return None
    return Result(
        outcome=Outcome(
            status="referred",
            statement=f"Under {profile.ref}, the action {spec.action_class} needs approval.",
            reason_code="policy_requires_approval",
            referred_to="data_steward",
        )
    )


def checked_result(spec: AgentSpec, given: object) -> Result:
    try:
        canonical(given)
        result = Result.model_validate(given)
    except ValidationError as error:
        raise AgentError(f"its result is invalid: {faults(error)}") from None
    except ValueError as error:
        raise AgentError(f"its result is invalid: {brief(error)}") from None
    if result.payload is not None:
        name = result.payload.get("schema_class")
        if spec.payload is None or name != spec.payload:
            raise AgentError(f"its payload is a {brief(name, 80)}, but it declares {spec.payload}")
        if wrong := spec.schemas[spec.payload].faults(result.payload):
            raise AgentError(f"its payload is not a valid {name}: {wrong}")
    return result
