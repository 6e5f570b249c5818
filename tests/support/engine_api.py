"""The Docker Engine API, as far as Workbench may use it: routes, parameters and bodies.

Written from version 1.45 of the API's specification. It is stricter than an engine, which ignores
what it does not know: here a misspelt field is an error.
"""

import re

from jsonschema import Draft202012Validator

VERSION = "1.45"


def fields(required=(), **properties):
    # The SDK sends null for what it was not given, which an engine takes as absent.
    return {
        "type": "object",
        "required": list(required),
        "additionalProperties": False,
        "properties": {
            name: schema if name in required else {"anyOf": [schema, {"type": "null"}]}
            for name, schema in properties.items()
        },
    }


def text(pattern=""):
    return {"type": "string", "pattern": pattern}


def list_of(item):
    return {"type": "array", "items": item}


def map_of(key, value):
    return {"type": "object", "propertyNames": key, "additionalProperties": value}


def at_least(minimum):
    return {"type": "integer", "minimum": minimum}


FLAG, NULL, PATH = {"type": "boolean"}, {"type": "null"}, text("^/")
NAME, PORT = text("^/?[a-zA-Z0-9][a-zA-Z0-9_.-]+$"), text(r"^\d+/(tcp|udp|sctp)$")
SWITCH = text("^(?i:0|1|true|false)$")
LABELS = map_of(text(), text())

HOST_CONFIG = fields(
    AutoRemove=FLAG,
    CapDrop=list_of(text("^[A-Z_]+$")),
    Init=FLAG,
    IpcMode=text("^(none|private|shareable|host|container:.+)$"),
    LogConfig=fields(Type={"enum": ["local", "json-file", "journald", "none"]}, Config=LABELS),
    Memory=at_least(0),
    MemorySwap=at_least(-1),
    Mounts=list_of(
        fields(
            ["Type", "Target"],
            Type={"enum": ["bind", "volume", "tmpfs", "npipe", "cluster"]},
            Source=text(),
            Target=PATH,
            ReadOnly=FLAG,
        )
    ),
    NanoCpus=at_least(0),
    NetworkMode=text(),
    PidsLimit=at_least(-1),
    PortBindings=map_of(PORT, list_of(fields(HostIp=text(), HostPort=text(r"^\d*$")))),
    ReadonlyRootfs=FLAG,
    SecurityOpt=list_of(text()),
    Tmpfs=map_of(PATH, text()),
)
CONTAINER = fields(
    ["Image"],
    **dict.fromkeys(["AttachStdin", "AttachStdout", "AttachStderr", "NetworkDisabled"], FLAG),
    **dict.fromkeys(["OpenStdin", "StdinOnce", "Tty"], FLAG),
    **dict.fromkeys(["Domainname", "Hostname", "Image", "MacAddress", "User"], text()),
    **dict.fromkeys(["Healthcheck", "NetworkingConfig", "StopSignal", "StopTimeout"], NULL),
    Cmd=list_of(text()),
    Entrypoint=list_of(text()),
    Env=list_of(text("^[^=]+")),
    ExposedPorts=map_of(PORT, fields()),
    HostConfig=HOST_CONFIG,
    Labels=LABELS,
    Runtime=NULL,
    Volumes=map_of(PATH, fields()),
    WorkingDir=PATH,
)
STREAMS = dict.fromkeys(["stdout", "stderr"], SWITCH)
ONE = "/containers/([^/]+)"

# The operation's name: its method, path, query and body.
OPERATIONS = {
    "ping": ("GET", "/_ping", fields(), NULL),
    "version": ("GET", "/version", fields(), NULL),
    "inspect_image": ("GET", "/images/(.+)/json", fields(), NULL),
    "create_volume": (
        *("POST", "/volumes/create", fields()),
        fields(Name=NAME, Driver=text(), DriverOpts=LABELS, Labels=LABELS),
    ),
    "create": ("POST", "/containers/create", fields(name=NAME), CONTAINER),
    "inspect": ("GET", f"{ONE}/json", fields(size=SWITCH), NULL),
    "start": ("POST", f"{ONE}/start", fields(), NULL),
    "attach": ("POST", f"{ONE}/attach", fields(logs=SWITCH, stream=SWITCH, **STREAMS), NULL),
    "wait": (
        *("POST", f"{ONE}/wait"),
        *(fields(condition={"enum": ["not-running", "next-exit", "removed"]}), NULL),
    ),
    "kill": ("POST", f"{ONE}/kill", fields(signal=text(r"^(SIG[A-Z]+|\d+)$")), NULL),
    "logs": (
        *("GET", f"{ONE}/logs"),
        *(fields(follow=SWITCH, timestamps=SWITCH, tail=text(r"^(all|\d+)$"), **STREAMS), NULL),
    ),
    "remove": ("DELETE", ONE, fields(v=SWITCH, force=SWITCH, link=SWITCH), NULL),
}


def check(method, path, query, body):
    """The operation's name and the parts of its path. Raises ValueError if it breaks the API."""
    for name, (verb, route, query_schema, body_schema) in OPERATIONS.items():
        if verb == method and (found := re.fullmatch(f"(?:/v{VERSION})?{route}", path)):
            for schema, value in ((query_schema, query), (body_schema, body)):
                for error in Draft202012Validator(schema).iter_errors(value):
                    raise ValueError(f"{name}: {error.json_path}: {error.message}")
            return name, found.groups()
    raise ValueError(f"There is no operation {method} {path}")
