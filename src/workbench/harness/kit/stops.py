"""What an agent raises to end without an answer."""

from workbench.harness.contract.documents import AbstainReason, Json, ReferReason, problem_type


class Stop(Exception):
    def __init__(
        self, status: str, statement: str, problem: Json | None = None, **why: str
    ) -> None:
        super().__init__(statement)
        self.result: Json = {"outcome": {"status": status, "statement": statement, **why}}
        if problem:
            self.result["problem"] = problem


def _problem(slug: str, http_status: int, detail: str) -> Json:
    title = slug.replace("-", " ").capitalize()
    return {
        "type": problem_type(slug),
        "title": title,
        "http_status": http_status,
        "detail": detail,
    }


class Abstain(Stop):
    """There is no answer that the agent can stand behind."""

    def __init__(self, reason: AbstainReason, statement: str) -> None:
        super().__init__("abstained", statement, reason_code=reason)


class Refer(Stop):
    """A person has to decide. If they approve, the agent is called again with `call.approved`."""

    def __init__(
        self,
        statement: str,
        *,
        to: str = "data_steward",
        reason: ReferReason = "requires_human_judgement",
    ) -> None:
        super().__init__("referred", statement, reason_code=reason, referred_to=to)


class Suspend(Stop):
    """The agent can go on once `until` holds. `after` is an ISO 8601 time with a zone."""

    def __init__(self, statement: str, *, until: str, after: str | None = None) -> None:
        resume = {"resume_condition": until} | ({"resume_after": after} if after else {})
        super().__init__("suspended", statement, _problem("suspended", 503, statement) | resume)


class Fail(Stop):
    """Something went wrong. `slug`, such as `quota-exceeded`, names the kind of problem."""

    def __init__(self, slug: str, detail: str, *, http_status: int = 500) -> None:
        super().__init__("failed", detail, _problem(slug, http_status, detail))
