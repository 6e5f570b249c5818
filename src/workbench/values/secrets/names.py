"""What a name says of its value, and whether a value bears that out."""

import re
from enum import Enum, auto
from functools import lru_cache

REDACTED = "[REDACTED]"


class Kind(Enum):
    PASSWORD = auto()
    """Any value, since people choose them."""
    KEY = auto()
    """Any value in a field. In free text, only one that is not made of words."""
    LIKELY = auto()
    """A value that is not made of words."""
    POSSIBLE = auto()
    """A long random value."""
    AUTHORIZATION = auto()
    COOKIE = auto()


SUFFIX = r"(?:[_-]?(?:\d\d?|base|value|string|confirm(?:ation)?|prod|dev|test|old|new))?"
_VENDORS = (
    "openai|open_ai|anthropic|claude|gemini|google|gcp|azure|aws|cohere|mistral|groq|deepseek|xai"
    "|together|replicate|openrouter|hf|huggingface|hub|github|git_hub|gh|gitlab|slack|discord"
    "|telegram|stripe|twilio|sendgrid|mailgun|notion|jira|npm|pypi|vault|databricks|datadog"
    "|pinecone|tavily|serpapi|supabase|langsmith|langfuse|wandb|logfire|jupyter|cloudflare"
)
# Names are matched in lower case, with `_` between their words. The first rule that fits decides.
_RULES = [
    # Compiled on first use, which is on the writer's thread.
    (f"(?:{rule}){SUFFIX}$", kind)
    for rule, kind in (
        (r"(?:^|_)(?:has|is|use|ask|show|forgot|reset|requires?|needs?)_[a-z]+", None),
        (r"pass_?(?:word|wd|phrase)|(?:^|_)pwd", Kind.PASSWORD),
        (
            r"(?:^|_)(?:db|pg|sql|smtp|mail|ftp|redis|admin|root|user|auth|proxy)_?pass",
            Kind.PASSWORD,
        ),
        (r"(?:^|_)(?:set_)?cookies?", Kind.COOKIE),
        (r"(?:^|(?:^|_)(?:proxy|http|headers?|x)_)authorization", Kind.AUTHORIZATION),
        (r"(?:api|secret|secret_access|private)_?key", Kind.KEY),
        (r"(?:^|_)(?:client|app|api|consumer|jwt|webhook|signing|shared)_?secret", Kind.KEY),
        (r"(?:^|_)(?:access|refresh|auth|oauth|authorization|api|bearer|bot)_?token", Kind.KEY),
        (r"(?:^|_)(?:session|security|private|personal|secret|id|sas|jwt)_?token", Kind.LIKELY),
        (r"(?:^|_)secret", Kind.LIKELY),
        (r"(?:^|_)(?:access|signing|encryption|subscription|auth|admin|role)_?key", Kind.LIKELY),
        (r"(?:^|_)(?:account|master|license|app|client|service|ssh|hmac)_?key", Kind.POSSIBLE),
        (rf"(?:^|_)(?:{_VENDORS})_(?:key|token)", Kind.LIKELY),
        (r"^(?:x_)?token|(?:^|_)(?:credentials?|auth)", Kind.POSSIBLE),
        (r"x_(?:amz|goog)_signature", Kind.POSSIBLE),
    )
]
# Environment variables are named after any vendor at all.
_VARIABLE = re.compile(rf"_(?:key|token|pass){SUFFIX}$")
_NO_SECRET = re.compile(
    r"(?:^|_)(?:primary|foreign|public|publishable|partition|sort|row|cache|object|s3|routing|gpg"
    r"|idempotency|dedupe?|page|next|continuation|cursor|sync|resume|eos|bos|pad)_[a-z]+$"
)
_WORD_BREAK = re.compile(r"[^A-Za-z0-9]+|(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
_LONGEST_NAME = 100

_STANDS_IN = re.compile(
    r"\$\{?[A-Za-z_]+\}?|\$[({].*|\{.*\}|<.*>|\[[A-Za-z_ ]*\]"
    r"|(?:%(?:\(\w+\))?s\W?)+|%\w+%|[*xX.•…?_ -]*"
    r"|.{0,12}(?:\.\.\.|…|\*\*\*)\w{0,6}|(?i:(?:your|insert|enter)[-_ ][a-z_ -]+)"
)
_ORDINARY = frozenset(
    """true false yes no none null nil undefined unknown n/a ok on off set unset empty missing
    required optional approved denied rejected pending granted revoked expired valid invalid
    enabled disabled changed updated reset hidden redacted incorrect wrong correct failed str string
    bytes text any int bool secretstr""".split()  # noqa: SIM905
)
_PART = re.compile(
    r"[a-z]{0,20}(?:[A-Z]{1,7}[a-z]{3,19}|Id|At|To|Of|Is|By|In|Key|Api|Url){0,12}[A-Z]{0,5}"
    r"|[A-Z][a-z]{1,2}|[A-Z]{1,15}|\d{1,4}|[a-zA-Z]\d\d?|(?i:sha|md|base|oauth|utf)\d{1,3}"
)
_PLACE = re.compile(r"(?:~|\.\.?)?/[\w.-]+(?:/[\w.-]*)*|[A-Za-z]:\\.*|[a-z][\w+]*://.*|arn:.*")
_COOKIE = re.compile(r"[\w.-]+=[^\s;{]")


def kind_of(name: str) -> Kind | None:
    return _kind_of(name) if len(name) <= _LONGEST_NAME and name.count(" ") < 3 else None


@lru_cache(4096)
def _kind_of(name: str) -> Kind | None:
    words = _WORD_BREAK.sub("_", name.removeprefix("b'")).strip("_").lower()
    for rule, kind in _RULES:
        if re.search(rule, words):
            return kind
    # The last part of a dotted path is a name in its own right.
    if "." in name:
        return _kind_of(name.rpartition(".")[2])
    is_variable = name.isupper() and _VARIABLE.search(words) and not _NO_SECRET.search(words)
    return Kind.POSSIBLE if is_variable else None


def is_secret(kind: Kind, value: str) -> bool:
    """For a whole value: that of a field, or one in quotes."""
    if REDACTED in value and len(value) < 2 * len(REDACTED):
        return False
    if _STANDS_IN.fullmatch(value) or value.lower().rstrip(".") in _ORDINARY:
        return False
    if kind is Kind.COOKIE:
        return _COOKIE.match(value) is not None
    if _is_place(value):
        return False
    words = value.split()
    if kind is Kind.PASSWORD:
        return len(words) == 1 or not re.search("(?i)pass(?:word|phrase)", value)
    if kind is Kind.KEY:
        return len(words) == 1 or not re.search(r"(?i)\b(?:key|token|client secret)\b", value)
    if kind is Kind.AUTHORIZATION:
        has_scheme = len(words) == 2 and words[0].lower() in ("bearer", "basic", "token")
        return len(words) == 1 or has_scheme or "=" in value or is_random(words[-1], 8)
    return len(words) == 1 and is_random(value, 6 if kind is Kind.LIKELY else 16)


def is_words(value: str) -> bool:
    """Prose, a slug or a name in code."""
    return all(map(_PART.fullmatch, re.split(r"[-_./:,'\s]", value)))


def is_random(value: str, shortest: int) -> bool:
    return len(value) >= shortest and value.isascii() and not is_words(value)


def looks_like_secret(value: str) -> bool:
    """Whether it is distinct enough to be looked for everywhere, unlike `anything` or `1234`."""
    if _is_place(value) or _STANDS_IN.fullmatch(value):
        return False
    return len(value) >= 16 or (is_random(value, 8) and not value.isdecimal())


def _is_place(value: str) -> bool:
    """A path or a URL. Base64 can begin with a slash too."""
    if not _PLACE.fullmatch(value):
        return False
    return not value.startswith("/") or is_words(value.split("/")[1])
