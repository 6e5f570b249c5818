"""An invocation as a Process Run Crate."""

from hashlib import sha256
from urllib.parse import quote

from workbench.harness.contract.documents import Json
from workbench.harness.records.record import ENVELOPE, REQUEST, SPANS, Record
from workbench.harness.records.store import as_file
from workbench.harness.site.principal import Publisher
from workbench.util.extras import needs

with needs("harness", "Writing a crate"):
    from rocrate.model import ContextEntity
    from rocrate.rocrate import ROCrate

CRATE = "ro-crate-metadata.json"
PROFILE = "https://w3id.org/ro/wfrun/process/0.5"

_ACTION_STATUS = {
    "succeeded": "Completed",
    "abstained": "Completed",
    "failed": "Failed",
    "referred": "Potential",
    "suspended": "Active",
}
_MEDIA_TYPES = {"json": "application/json", "jsonl": "application/jsonl", "txt": "text/plain"}


def _add(crate: ROCrate, identifier: str, kind: str, **properties: object) -> ContextEntity:
    return crate.add(ContextEntity(crate, identifier, {"@type": kind, **properties}))


def _principal(crate: ROCrate, principal: Json) -> ContextEntity:
    kind = "Person" if principal["principal_kind"] == "person" else "Organization"
    return _add(crate, principal["principal_id"], kind, name=principal["name"])


def _software(crate: ROCrate, agent_id: str, version: str, url: str | None) -> ContextEntity:
    identifier = f"{url or ''}#{quote(agent_id)}@{quote(version)}"
    place = {"url": url} if url else {}
    return _add(
        crate, identifier, "SoftwareApplication", name=agent_id, softwareVersion=version, **place
    )


def crate_of(
    envelope: Json, record: Record, files: dict[str, bytes], publisher: Publisher | None
) -> bytes:
    """`files` holds the other files of the folder. Without a publisher, the principal is it."""
    agent_id, version = envelope["agent_id"], envelope["agent_version"]
    outcome, title = envelope["outcome"], f"Invocation of {agent_id}@{version}"
    # The version of RO-Crate that the profile is written for.
    crate = ROCrate(version="1.1")
    crate.metadata.extra_contexts.append("https://w3id.org/ro/terms/workflow-run/context")
    crate.name, crate.description = title, outcome["statement"]
    crate.root_dataset["datePublished"] = envelope["completed_at"][:10]
    crate.license = _add(
        crate,
        "#licence",
        "CreativeWork",
        name="No licence stated",
        description="The harness grants no rights. Ask the site that keeps this record.",
    )
    crate.root_dataset["conformsTo"] = _add(
        crate, PROFILE, "CreativeWork", name="Process Run Crate", version="0.5"
    )
    parts = {
        name: crate.add_file(
            dest_path=name,
            properties={
                "name": name,
                "encodingFormat": _MEDIA_TYPES[name.rpartition(".")[2]],
                "contentSize": str(len(data)),
                "sha256": sha256(data).hexdigest(),
            },
        )
        for name, data in files.items()
    }
    action = _add(
        crate,
        f"#{record.invocation_id}",
        "CreateAction",
        name=title,
        description=outcome["statement"],
        # The profile's times stop at milliseconds.
        startTime=f"{record.started_at[:23]}+00:00",
        endTime=f"{envelope['completed_at'][:23]}+00:00",
        actionStatus=f"http://schema.org/{_ACTION_STATUS[outcome['status']]}ActionStatus",
    )
    action["instrument"] = _software(crate, agent_id, version, record.agent_url)
    action["agent"] = crate.root_dataset["author"] = _principal(crate, envelope["acting_for"])
    crate.root_dataset["publisher"] = (
        _add(crate, publisher.id, "Organization", name=publisher.name, url=publisher.id)
        if publisher
        else action["agent"]
    )
    action["object"] = parts[REQUEST]
    action["result"] = [parts[ENVELOPE], parts[SPANS]]
    action["additionalProperty"] = _add(
        crate, "#outcome", "PropertyValue", name="outcome.status", value=outcome["status"]
    )
    if outcome["status"] == "failed":
        action["error"] = "{title}: {detail}".format_map(envelope["problem"])
    crate.root_dataset["mentions"] = action
    if approval := record.approval:
        name = f"Approval of invocation {approval.invocation_id}"
        approved = _add(crate, "#approval", "AuthorizeAction", name=name)
        approved["endTime"] = approval.decided_at
        approved["agent"] = _principal(crate, approval.decided_by)
        approved["object"] = action
        crate.root_dataset["mentions"] = [action, approved]
    return as_file(crate.metadata.generate())
