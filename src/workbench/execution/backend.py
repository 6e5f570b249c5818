"""What agents and workers share: a database and an object store."""

import sqlite3
from pathlib import Path

from workbench.db.errors import StoreError
from workbench.execution.commands import Commands
from workbench.execution.config import Deployment
from workbench.execution.database import QueueDatabase
from workbench.execution.errors import ExecutionConfigError
from workbench.execution.objects import Objects, open_objects
from workbench.execution.sqlite import FILE, SqliteQueue

DEPLOYED = ""
"""The sandbox of a deployment's commands: whichever its workers are configured with."""


class ExecutionBackend:
    def __init__(self, database: QueueDatabase, objects: Objects) -> None:
        self.database = database
        self.objects = objects
        self.commands = Commands(database)
        self.closed = False

    @classmethod
    def in_folder(cls, folder: Path) -> "ExecutionBackend":
        try:
            return cls(SqliteQueue(folder), Objects(str(folder)))
        except (sqlite3.Error, OSError) as error:
            raise ExecutionConfigError(f"{folder / FILE} can't be opened: {error}") from None
        except StoreError as error:
            raise ExecutionConfigError(str(error)) from None

    @classmethod
    def of(cls, deployment: Deployment, *, waits: bool = False) -> "ExecutionBackend":
        """With `waits`, a call outlasts a restart of the database. A worker tries again itself."""
        root = deployment.root
        if deployment.database_url is None:
            return cls.in_folder(Path(root.root))
        from workbench.execution.postgres import PostgresQueue

        objects = open_objects(root.root, root.options)
        connections = 5 + min(deployment.config.execution_workspaces.worker.concurrency, 16)
        try:
            return cls(PostgresQueue(deployment.database_url, connections, waits=waits), objects)
        except StoreError as error:
            raise ExecutionConfigError(str(error)) from None

    def close(self) -> None:
        self.closed = True
        self.database.close()
