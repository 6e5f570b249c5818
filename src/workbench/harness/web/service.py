"""All that the routes ask of a site."""

from pathlib import Path

from pydantic import ValidationError

from workbench.harness.contract.documents import CONTRACT_VERSION, WAITING, Document, Json
from workbench.harness.errors import CallerError, HarnessError, brief, faults
from workbench.harness.files import parse_json, read_object
from workbench.harness.records.audit import alterations
from workbench.harness.records.invocation import Invocation
from workbench.harness.records.record import ENVELOPE
from workbench.harness.runtime.conductor import Conductor
from workbench.harness.runtime.gates import MOST_REQUEST_BYTES
from workbench.harness.web import accounts, agui
from workbench.harness.web.a2a import A2aEndpoint
from workbench.harness.web.index import DAMAGE, InvocationIndex


class NotThereError(CallerError, LookupError):
    """What a route names does not exist."""


class _Reasoned(Document):
    reason: str = ""


class HarnessService:
    """Its plain methods read files, and are safe on any thread."""

    def __init__(self, conductor: Conductor, public_url: str | None = None) -> None:
        self.conductor = conductor
        self.a2a = A2aEndpoint(conductor, public_url)
        self._index = InvocationIndex(conductor.store)

    def site(self) -> Json:
        site = self.conductor.site
        return {
            "name": site.folder.name,
            "contract_version": CONTRACT_VERSION,
            "policy_bundle_ref": site.profile.ref,
            "acting_for": site.principal.to_json(),
            "agents": site.profile.rules.agents,
            "actions_requiring_approval": site.profile.rules.actions_requiring_approval,
        }

    def runs(self, *, waiting: bool) -> list[Json]:
        return [row for row in self._index.rows() if row["waiting"] or not waiting]

    def invocation(self, invocation_id: str) -> Json:
        invocation = self._get(invocation_id)
        altered = alterations(invocation.folder / ENVELOPE)
        try:
            found = accounts.account(self.conductor, invocation)
        except DAMAGE as error:
            why = "; ".join(altered) or str(error).rstrip(".")
            raise HarnessError(f"Invocation {invocation.id} is damaged: {why}.") from None
        return found | {"request": invocation.request, "altered": altered}

    def referred(self, run_id: str) -> bool:
        """Whether that run of the journal is of an invocation that waits, or once did."""
        return any(r["run_id"] == run_id and r["status"] in WAITING for r in self._index.rows())

    def replay(self, invocation_id: str) -> str:
        return agui.replay(self._get(invocation_id))

    def _get(self, invocation_id: str) -> Invocation:
        try:
            return self.conductor.get(invocation_id)
        except CallerError as error:
            raise NotThereError(str(error)) from None

    def conversations(self) -> list[Json]:
        return accounts.conversations(self._index.rows())

    def conversation(self, conversation_id: str) -> Json:
        found = accounts.conversation(self.conductor, self._index.rows(), conversation_id)
        return _there(found, "conversation", conversation_id)

    def schema(self, digest: str) -> Json:
        return _there(self.conductor.store.schema(digest), "stored schema", digest)

    def _sample_files(self) -> dict[str, Path]:
        files = sorted((self.conductor.site.folder / "samples").glob("*"))
        return {path.name: path for path in files if path.suffix.lower() == ".json"}

    def samples(self) -> list[Json]:
        return [{"name": name, **_about(path)} for name, path in self._sample_files().items()]

    def sample(self, name: str) -> Json:
        path = self._sample_files().get(name)
        return _there(read_object(path, MOST_REQUEST_BYTES) if path else None, "sample", name)

    async def decide(self, invocation_id: str, reason: str, *, approve: bool) -> Json:
        decide = self.conductor.approve if approve else self.conductor.deny
        decided = await decide(self._get(invocation_id), reason=reason)
        return accounts.account(self.conductor, decided)


def read_reason(body: bytes) -> str:
    try:
        return _Reasoned.model_validate(parse_json(body or b"{}", "The body")).reason
    except ValidationError as error:
        raise CallerError(f"The body may hold a reason, and no more: {faults(error)}.") from None


def _about(sample: Path) -> Json:
    try:
        named = read_object(sample, MOST_REQUEST_BYTES).get("schema_class")
    except HarnessError as error:
        return {"problem": str(error)}
    return {"schema_class": named} if isinstance(named, str) else {}


def _there(found: Json | None, kind: str, name: str) -> Json:
    if found is None:
        raise NotThereError(f"There is no {kind} {brief(name, 80)}.")
    return found
