"""The one principal of a deployment, and the organisation that publishes its crates."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from pydantic import ValidationError

from workbench.harness.contract.documents import IRI, Principal
from workbench.harness.errors import ConfigurationError

ID, NAME, KIND = "DD_PRINCIPAL_ID", "DD_PRINCIPAL_NAME", "DD_PRINCIPAL_KIND"

# ORCID's own fictitious researcher, whom it keeps for examples.
_EXAMPLE = {ID: "https://orcid.org/0000-0002-1825-0097", NAME: "Josiah Carberry"}
_NEEDS = {
    "principal_id": f"{ID} must be an absolute IRI, such as an ORCID address",
    "name": f"{NAME} must not be blank",
    "principal_kind": f"{KIND} must be person or accountable_role",
}


def read_principal(settings: Mapping[str, str]) -> Principal:
    kind = settings.get(KIND) or "person"
    if not settings.get(ID) and not settings.get(NAME):
        # The example is a person, so it can't stand for a role.
        settings = {} if kind == "accountable_role" else _EXAMPLE
    if unset := [key for key in (ID, NAME) if key not in settings]:
        raise ConfigurationError(f"{' and '.join(unset)} unset: a principal needs both.")
    fields = {"principal_id": settings[ID], "name": settings[NAME], "principal_kind": kind}
    try:
        return Principal.model_validate(fields | {"assurance": "asserted"})
    except ValidationError as error:
        why = "; ".join(_NEEDS[str(fault["loc"][0])] for fault in error.errors())
        raise ConfigurationError(f"the configured principal is malformed: {why}.") from None


class Publisher(NamedTuple):
    id: str
    name: str


def read_publisher(settings: Mapping[str, str]) -> Publisher | None:
    given = Publisher(*(settings.get(f"DD_PUBLISHER_{key}", "").strip() for key in ("ID", "NAME")))
    if any(given) and not (re.fullmatch(IRI, given.id) and given.name):
        raise ConfigurationError(
            "A publisher needs both DD_PUBLISHER_NAME and DD_PUBLISHER_ID, an absolute IRI such as "
            "a ROR address."
        )
    return given if given.id else None
