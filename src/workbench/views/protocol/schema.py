"""The JSON Schema of all that crosses the wire."""

from typing import Any, get_type_hints

import msgspec

from workbench.views.commands import command_type, handlers
from workbench.views.protocol.frames import Frame
from workbench.views.protocol.replies import Reply
from workbench.views.protocol.requests import Request
from workbench.views.protocol.rows import Row


def schema() -> dict[str, Any]:
    results = [get_type_hints(handler)["return"] for handler in handlers.entries.values()]
    types = [command_type(), Frame, Reply, Request, *Row.__subclasses__(), *results]
    (commands, *_), definitions = msgspec.json.schema_components(types)
    definitions["CommandRequest"]["properties"]["command"] = commands
    return {"$defs": dict(sorted(definitions.items()))}
