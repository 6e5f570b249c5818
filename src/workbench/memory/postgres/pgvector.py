"""Compares vectors on the server, so that no process has to hold them all.

Every vector is compared: an approximate index would change the ranking, to which words and
neighbours can bring any entry.
"""

import logging

import numpy as np
import psycopg

from workbench.db.postgres import Connection
from workbench.db.sql import Row, Sql
from workbench.memory.ranking import Cosines, Integers

logger = logging.getLogger(__name__)

_AVAILABLE = "SELECT 1 FROM pg_available_extensions WHERE name = 'vector'"
_INSTALLED = "SELECT extnamespace::regnamespace::text FROM pg_extension WHERE extname = 'vector'"
_CONVERTED = """
    SELECT 1 FROM pg_attribute JOIN pg_type ON pg_type.oid = atttypid
    WHERE attrelid = 'vectors'::regclass AND attname = 'direction' AND typname = 'vector'
"""
_PAIR = np.dtype([("seq", ">i8"), ("cosine", ">f8")])


def enable(connection: Connection, lock_key: int) -> str | None:
    """Returns the extension's schema, or None if it is missing or this user may not set it up."""
    execute = connection.execute
    if not execute(_CONVERTED).fetchall():
        if not execute(_AVAILABLE).fetchall():
            return None
        try:
            with connection.transaction():
                execute("SELECT pg_advisory_xact_lock(%s)", (lock_key,))
                execute("CREATE EXTENSION IF NOT EXISTS vector SCHEMA public")
                [(schema,)] = execute(_INSTALLED)
                if not execute(_CONVERTED).fetchall():
                    # In the row, since every search reads it.
                    execute(f"ALTER TABLE vectors ALTER direction TYPE {schema}.vector")
                    execute("ALTER TABLE vectors ALTER direction SET STORAGE MAIN")
        except (psycopg.errors.InsufficientPrivilege, psycopg.errors.InvalidSchemaName) as error:
            logger.info("Vectors are compared without pgvector: %s", error.diag.message_primary)
            return None
    [(schema,)] = execute(_INSTALLED)
    return str(schema)


def cosines(
    sql: Sql, schema: str, where: str, parameters: Row, model: str, towards: Cosines
) -> tuple[Integers, Cosines]:
    """For the entries that pass `where`."""
    product = f"{schema}.inner_product(direction, (SELECT CAST(:towards AS {schema}.vector)))"
    [row] = sql.rows(
        f"""
        SELECT string_agg(int8send(seq) || float8send({product}), '') AS pairs FROM vectors
        WHERE model = :model AND dimensions = :length AND direction IS NOT NULL
            AND seq IN (SELECT seq FROM entries WHERE {where})
        """,
        **{**parameters, "model": model, "length": len(towards), "towards": towards.tolist()},
    )
    pairs = np.frombuffer(row["pairs"] or b"", _PAIR)
    pairs = pairs[np.argsort(pairs["seq"], kind="stable")]
    return pairs["seq"].astype(np.int64), pairs["cosine"].astype(np.float32)
