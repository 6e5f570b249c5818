"""The format of a journal on PostgreSQL, and the names that its functions use."""

from workbench.db.migrations import read_migrations

MIGRATIONS = read_migrations(__file__, "journal.sql")

CHANGES_CHANNEL = "workbench_changes"
COMMANDS_CHANNEL = "workbench_commands"

CONTENT_LOCK = "1464991810, 1"
"""Appends share this advisory lock. Whatever removes or rewrites content has it alone."""
