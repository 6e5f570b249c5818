"""Tells a PostgreSQL URL from a path, without loading the driver."""

import re
from typing import TypeGuard

# Also as SQLAlchemy spells it, lest that become the name of a folder, password and all.
_SCHEME = re.compile(r"\s*postgres(ql)?(\+\w+)?://", re.IGNORECASE)


def is_postgres_url(location: object) -> TypeGuard[str]:
    return isinstance(location, str) and _SCHEME.match(location) is not None
