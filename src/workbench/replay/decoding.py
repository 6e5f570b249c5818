"""Rebuilds values from typed JSON.

A stored file chooses only among the forms here. Its classes must be loaded already and be of the
form's sort. Their instances, but for msgspec's structs, are filled in without running a
constructor or a validator.
"""

import dataclasses
import json
import warnings
from base64 import b64decode
from collections import defaultdict, deque
from collections.abc import Callable
from datetime import date, datetime, time, timedelta
from enum import Enum, Flag
from importlib import import_module
from io import BytesIO
from pathlib import Path, PurePath
from typing import Any
from zoneinfo import ZoneInfo

import msgspec

from workbench.replay.errors import RecordedError, ReplayError, ReplayWarning
from workbench.values.classes import Classes
from workbench.values.encoding import FACTORIES, FROM_TEXT, MAPPINGS, SEQUENCES, TAG
from workbench.values.markers import marker_kind

Node = dict[str, Any]

_SIMPLE: dict[str, Callable[[Any], Any]] = {
    **FROM_TEXT,
    **SEQUENCES,
    "text": json.loads,
    "int": lambda digits: int(digits, 16),
    "date": date.fromisoformat,
    "timedelta": lambda parts: timedelta(*parts),
    "range": lambda parts: range(*parts),
    "Path": Path,
    "PurePath": PurePath,
    "image": lambda data: import_module("PIL.Image").open(BytesIO(data), formats=("PNG", "TIFF")),
}


class _Unrestorable(Exception):
    pass


def decode(stored: Any, classes: Classes, what: str) -> Any:
    """`what` names the value in the `ReplayError` that is raised if it can't be rebuilt."""
    try:
        if marker_kind(stored) == "purged":
            raise _Unrestorable("it has been purged from the store")
        return _Decoder(classes).value(stored)
    except Exception as error:
        reason = error if isinstance(error, _Unrestorable) else f"{type(error).__name__}: {error}"
        raise ReplayError(f"The recorded {what} can't be rebuilt: {reason}") from None


class _Decoder:
    def __init__(self, classes: Classes) -> None:
        self._classes = classes

    def value(self, stored: Any) -> Any:
        if type(stored) is list:
            return [self.value(item) for item in stored]
        if type(stored) is not dict:
            return stored
        if TAG not in stored:
            return {key: self.value(item) for key, item in stored.items()}
        form = stored[TAG]
        if form == "deque":
            return deque(self.value(stored["v"]), stored.get("maxlen"))
        if form in _SIMPLE:
            return _SIMPLE[form](self.value(stored["v"]))
        if form in MAPPINGS:
            return MAPPINGS[form](self._pairs(stored))
        if form in _BUILDERS:
            return _BUILDERS[form](self, stored)
        from workbench.values.arrays import FORMS, decode_array

        if form not in FORMS:
            raise _Unrestorable(f"its form {form!r} is unknown to this version of Workbench")
        return decode_array(form, self.value(stored["v"]))

    def _pairs(self, node: Node) -> dict[Any, Any]:
        pairs: dict[Any, Any] = {}
        for part in node["v"] if isinstance(node["v"], list) else [node["v"]]:
            pairs.update(self.value(part) if isinstance(part, dict) else [self.value(part)])
        return pairs

    def _class(self, node: Node, fits: Callable[[type], bool]) -> Any:
        kind = self._classes.find(node["class"])
        if kind is None or not fits(kind):
            problem = "is not loaded" if kind is None else f"is no {node[TAG]} here"
            raise _Unrestorable(
                f"the class {node['class'].replace(':', '.')} {problem}. Import it before the "
                "replay, or name it in the function's return annotation."
            )
        return kind

    def build_lost(self, node: Node) -> Any:
        raise _Unrestorable(
            f"it held {node['v']}, which could not be stored. Return plain data, a dataclass or a "
            "Pydantic model, name the class in the return annotation, or replay with overrides=."
        )

    def build_bytes(self, node: Node) -> Any:
        data = b64decode(node["v"]["base64"])
        return data if node[TAG] == "bytes" else bytearray(data)

    def build_moment(self, node: Node) -> Any:
        zone = ZoneInfo(node["zone"]) if "zone" in node else None
        fold = node.get("fold", 0)
        if node[TAG] == "time":
            clock = time.fromisoformat(node["v"])
            return clock.replace(tzinfo=zone or clock.tzinfo, fold=fold)
        moment = datetime.fromisoformat(node["v"])
        return moment.astimezone(zone) if zone else moment.replace(fold=fold)

    def build_defaultdict(self, node: Node) -> Any:
        return defaultdict(FACTORIES.get(node["factory"]), self._pairs(node))

    def build_enum(self, node: Node) -> Any:
        kind, value = self._class(node, lambda kind: issubclass(kind, Enum)), self.value(node["v"])
        if issubclass(kind, Flag):
            return kind(value)
        for member in kind:
            if member.value == value:
                return member
        raise _Unrestorable(f"{kind.__name__} has no member {value!r} any more")

    def build_namedtuple(self, node: Node) -> Any:
        kind = self._class(node, lambda kind: issubclass(kind, tuple) and hasattr(kind, "_fields"))
        values = kind._field_defaults | self._pairs(node)
        return tuple.__new__(kind, [_required(kind, name, values) for name in kind._fields])

    def build_dataclass(self, node: Node) -> Any:
        kind, values = self._class(node, dataclasses.is_dataclass), self._pairs(node)
        for field in dataclasses.fields(kind):
            if field.name in values:
                continue
            if field.default_factory is not dataclasses.MISSING:
                values[field.name] = field.default_factory()
            elif field.default is not dataclasses.MISSING:
                values[field.name] = field.default
            elif field.init:
                _required(kind, field.name, values)
        return _filled(object.__new__(kind), values)

    def build_struct(self, node: Node) -> Any:
        kind = self._class(node, lambda kind: issubclass(kind, msgspec.Struct))
        values = self._pairs(node)
        # Only its constructor can make one, so what a `__post_init__` changed is put back.
        struct = kind(**self._pairs(node))
        for name, value in values.items():
            msgspec.structs.force_setattr(struct, name, value)
        return struct

    def build_model(self, node: Node) -> Any:
        from pydantic import BaseModel

        kind, values = self._class(node, lambda k: issubclass(k, BaseModel)), self._pairs(node)
        fields = {
            name: _required(kind, name, values)
            if name in values or field.is_required()
            else field.get_default(call_default_factory=True, validated_data=values)
            for name, field in kind.__pydantic_fields__.items()
        }
        private = {
            name: attribute.get_default() for name, attribute in kind.__private_attributes__.items()
        }
        model = object.__new__(kind)
        for slot, content in {
            "__dict__": fields,
            "__pydantic_fields_set__": set(node["set"]),
            "__pydantic_extra__": self.value(node["extra"]),
            "__pydantic_private__": (private | self.value(node["private"])) or None,
        }.items():
            object.__setattr__(model, slot, content)
        return model

    def build_object(self, node: Node) -> Any:
        kind = self._class(node, lambda kind: kind in self._classes.annotated.values())
        return _filled(object.__new__(kind), self._pairs(node))

    def build_secret(self, node: Node) -> Any:
        from pydantic import SecretStr

        warnings.warn("A SecretStr is replayed without its secret", ReplayWarning, stacklevel=2)
        return SecretStr(node["v"])

    def build_url(self, node: Node) -> Any:
        from pydantic import AnyUrl

        return self._class(node, lambda kind: issubclass(kind, AnyUrl))(node["v"])

    def build_error(self, node: Node) -> Any:
        kind = self._classes.find(node["class"])
        try:
            if kind is None or not issubclass(kind, Exception):
                raise _Unrestorable("its class is not loaded")
            return self._error_of(kind, node)
        except (_Unrestorable, TypeError) as problem:
            name = node["class"].replace(":", ".")
            note = f"A recorded {name} is raised as a RecordedError, because {problem}"
            warnings.warn(note, ReplayWarning, stacklevel=2)
            return RecordedError(f"{name}: {node['message']}")

    def _error_of(self, kind: type[Exception], node: Node) -> Exception:
        from pydantic_core import PydanticCustomError, ValidationError

        state, args = self._pairs(node), self.value(node["args"])
        if kind is ValidationError:
            problems: list[Any] = [
                {**each, "type": PydanticCustomError(each["type"], each["msg"])}
                for each in state["problems"]
            ]
            return ValidationError.from_exception_data(state["title"], problems)
        builtin: Any = next(base for base in kind.__mro__ if base.__module__ == "builtins")
        error: Exception = builtin.__new__(kind, *args)
        builtin.__init__(error, *args)
        error.args = tuple(args)
        _filled(error, state)
        return error


def _required(kind: type, name: str, values: dict[str, Any]) -> Any:
    if name not in values:
        raise _Unrestorable(f"{kind.__name__} has gained a field {name!r} that has no default")
    return values[name]


def _filled(instance: Any, values: dict[str, Any]) -> Any:
    for name, value in values.items():
        slot = getattr(type(instance), name, None)
        if type(slot).__name__ == "member_descriptor" and not name.startswith("__"):
            slot.__set__(instance, value)  # type: ignore[union-attr]
        elif hasattr(instance, "__dict__"):
            vars(instance)[name] = value
    return instance


_BUILDERS: dict[str, Callable[[_Decoder, Node], Any]] = {
    "lost": _Decoder.build_lost,
    "bytes": _Decoder.build_bytes,
    "bytearray": _Decoder.build_bytes,
    "datetime": _Decoder.build_moment,
    "time": _Decoder.build_moment,
    "defaultdict": _Decoder.build_defaultdict,
    "enum": _Decoder.build_enum,
    "namedtuple": _Decoder.build_namedtuple,
    "dataclass": _Decoder.build_dataclass,
    "struct": _Decoder.build_struct,
    "model": _Decoder.build_model,
    "object": _Decoder.build_object,
    "SecretStr": _Decoder.build_secret,
    "url": _Decoder.build_url,
    "error": _Decoder.build_error,
}
