"""The origins of the runs that belong to an experiment, by which a listing knows them unread."""

import re
from typing import Literal, NamedTuple, cast

Role = Literal["experiment", "trial", "rerun"]

# Exact, since a script may be named "experiment 2.py".
_ORIGIN = re.compile(r"(experiment|trial|rerun) ([0-9a-f]{16})")


class Membership(NamedTuple):
    role: Role
    experiment: str

    def __str__(self) -> str:
        return f"{self.role} {self.experiment}"


def membership(origin: str) -> Membership | None:
    found = _ORIGIN.fullmatch(origin)
    return Membership(cast(Role, found[1]), found[2]) if found else None


def role_of(origin: str) -> Role | None:
    return found.role if (found := membership(origin)) else None
