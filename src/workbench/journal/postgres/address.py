"""Tells a PostgreSQL URL from a path, without loading the driver."""

from typing import TypeGuard


def is_postgres_url(location: object) -> TypeGuard[str]:
    return isinstance(location, str) and location.lower().startswith(
        ("postgresql://", "postgres://")
    )
