"""Whose a span or a run is, and its tags, in the attributes of any convention."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from workbench.analysis.conventions.meaning import Resolve
from workbench.analysis.span import SpanState
from workbench.analysis.state import RunState
from workbench.journal.records import TAGS_ATTRIBUTE
from workbench.values.lenient import as_dict, as_list, decoded
from workbench.values.markers import marker_kind

_SESSION = ("session.id", "langfuse.session.id", "mlflow.trace.session")
_USER = ("user.id", "langfuse.user.id", "mlflow.trace.user", "enduser.id")
_SESSION_IN_METADATA = ("session_id", "sessionId", "thread_id", "conversation_id")
_USER_IN_METADATA = ("user_id", "userId")
_CONVERSATION = "gen_ai.conversation.id"
_MAPPINGS = ("metadata", "langfuse.trace.metadata", TAGS_ATTRIBUTE)
_LISTS = ("tag.tags", "langfuse.trace.tags", "langsmith.span.tags")
_PREFIXES = (
    "langfuse.trace.metadata.",
    "langsmith.metadata.",
    "traceloop.association.properties.",
    "ai.telemetry.metadata.",
)
_KEYS = (*_SESSION, *_USER, _CONVERSATION, *_MAPPINGS, *_LISTS, *_PREFIXES)


class Tagging(NamedTuple):
    session: str | None = None
    user: str | None = None
    tags: Mapping[str, Any] = {}
    """A tag that is only a word has the value True."""

    def within(self, attributes: Mapping[str, Any], resolve: Resolve) -> "Tagging":
        """Of a span with these attributes, inside one with this."""
        told = {key: resolve(value) for key, value in attributes.items() if key.startswith(_KEYS)}
        if not told:
            return self
        tags = _tags(told)
        # A framework makes up a conversation's id if it is given none.
        session = _id(told, _SESSION) or self.session
        session = session or _id(tags, _SESSION_IN_METADATA) or _id(told, [_CONVERSATION])
        user = _id(told, _USER) or self.user or _id(tags, _USER_IN_METADATA)
        return Tagging(session, user, {**self.tags, **tags})


def _id(values: Mapping[str, Any], keys: Iterable[str]) -> str | None:
    found = (values.get(key) for key in keys)
    return next((str(each) for each in found if type(each) in (str, int) and each != ""), None)


def _tags(attributes: Mapping[str, Any]) -> dict[str, Any]:
    tags: dict[str, Any] = {}
    for key, value in attributes.items():
        for prefix in filter(key.startswith, _PREFIXES):
            tags[key.removeprefix(prefix)] = value
    for key in _LISTS:
        words = decoded(attributes.get(key))
        words = words.split(",") if isinstance(words, str) else as_list(words)
        tags |= {word.strip(): True for word in words if isinstance(word, str) and word.strip()}
    for key in _MAPPINGS:
        if not marker_kind(mapping := as_dict(decoded(attributes.get(key)))):
            tags |= mapping
    return tags


def taggings_of(
    state: RunState, spans: Iterable[SpanState], resolve: Resolve
) -> dict[SpanState | None, Tagging]:
    """Each span has its run's and its ancestors', and then its own."""
    found: dict[SpanState | None, Tagging] = {None: Tagging().within(state.attributes, resolve)}
    for span in spans:
        line, above = [span], span.parent
        while above and above not in found:
            line.append(above)
            above = above.parent
        for each in reversed(line):
            found[each] = found[each.parent].within(each.attributes, resolve)
    return found
