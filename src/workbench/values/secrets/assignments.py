"""Secrets in free text that follow their name: in code, settings, headers, URLs and commands."""

import re
from collections.abc import Iterator

from workbench.values.secrets.names import SUFFIX, Kind, is_random, is_secret, kind_of
from workbench.values.secrets.shapes import Span

_ANY_VALUE = (Kind.PASSWORD, Kind.KEY, Kind.AUTHORIZATION)
_QUOTE = r"\\{0,7}[\"'`]"
# From a name to its value: `name: v`, `env["name"] = v`, `name: str = v`, `("name", "v")`.
_SEPARATOR = (
    rf"(?P<sign>(?:{_QUOTE}\]?|\*\*|: str)?[ \t]{{0,20}}"
    rf"(?::=|=>|[:=](?![:=]))(?:\*\* )?[ \t]{{0,20}})"
    rf"|(?P<comma>{_QUOTE},\s{{0,20}}(?:{_QUOTE}value{_QUOTE}: ?)?(?=b?{_QUOTE}))"
    r"|(?P<tag>>)|(?P<space> +)"
)
_ENDINGS = "pass(?:word|wd|phrase)?|pwd|secret|token|key|cookies?|auth(?:orization)?|credentials?"
_NAME_END = re.compile(rf"(?P<end>(?:{_ENDINGS}|sig(?:nature)?){SUFFIX})(?:{_SEPARATOR})")
_NAME_START = re.compile(r"(?:(?i:api|secret|access|private|auth|client) )?[\w.-]*\Z", re.ASCII)
_QUOTED = re.compile(
    r"[bru]?(?P<quote>\"{3}|'{3}|(?P<escape>\\{0,7})[\"'`])"
    r"(?P<value>(?>(?!(?P=quote))(?:(?P=escape)\\(?P=escape)[\"'\\]|[^\n])){0,4096})(?:(?P=quote)|\Z)"
)
_BARE = re.compile(r"[^\s\"'`\\<>&;]{1,4096}")
_LINE = re.compile(r"[^\r\n\"'\\]{1,8192}")
_REST_OF_LINE = re.compile(r"(?:(?!\\n)[^\r\n]){1,8192}")
_SCHEME = re.compile(r"(?i:bearer|basic|token|apikey|api-key|key) +")
_EXPRESSION = re.compile(
    r"[A-Za-z_][\w.]*[(\[].*|[A-Za-z_]+(?:\.[A-Za-z_]\w*)+|[(\[{$%*].*[^\w]|[(\[{].*"
)
_VARIABLE = re.compile(r"(?i)[a-z_]*(?:pass|pwd?)[a-z_]*")
_LINE_START = re.compile(r"(?:\A|\n|\\n)([ \t-]*)\Z")
_LINE_END = re.compile(r"[ \t]*(?:\Z|[\r\n]|\\[rn])")
_ENV_MAGIC = re.compile(r"%(?:set_)?env +\Z")

_BEARER = re.compile(r"bearer +([\w.~+/-]{6,}=*)", re.ASCII)
_LOGINS = {
    "://": re.compile(r"://(?<=[a-z0-9]://)[^\s:/@\"']{0,256}:([^\s/\"'<>]{1,256})@[\w\[]"),
    "curl ": re.compile(r"curl [^\n]{0,500}?(?<= )(?:-u ?|--user[ =])[\"']?[\w.@-]+:([^\s\"'\\]+)"),
}


def find(text: str) -> Iterator[Span]:
    lower = text.lower()
    if len(lower) != len(text):
        lower = re.sub("[A-Z]+", lambda letters: letters[0].lower(), text)
    position = 0
    while match := _NAME_END.search(lower, position):
        found = _value(text, match)
        if found:
            yield found
        position = found[1] if found else match.end("end")
    for match in _BEARER.finditer(lower):
        token = text[slice(*match.span(1))].rstrip(".")
        if is_random(token, 6) or (len(token) >= 12 and "-" in token and "token" in token):
            yield match.start(1), match.start(1) + len(token)
    for marker, login in _LOGINS.items():
        for match in login.finditer(text) if marker in text else ():
            if is_secret(Kind.PASSWORD, match[1]) and match[1] != "password":
                yield match.span(1)


def _value(text: str, match: re.Match[str]) -> Span | None:
    window = text[max(match.start() - 80, 0) : match.start()]
    # An escaped line break is no part of the name.
    stem = found[0] if (found := _NAME_START.search(window.replace("\\n", "\n\n"))) else ""
    before, name = window.removesuffix(stem), stem + text[slice(*match.span("end"))]
    kind = kind_of(name)
    if kind is None and name in ("key", "sig") and before.endswith(("?", "&")):
        kind = Kind.POSSIBLE
    if kind is None or (match["tag"] and not _is_element(text, match, before)):
        return None
    at, quoted = match.end(), _QUOTED.match(text, match.end())
    is_setting = name.startswith("--") or _ENV_MAGIC.search(before) is not None
    if match["space"] and not (is_setting or (name == "PASSWORD" and quoted)):
        return None
    if _ENV_MAGIC.search(before) and (line := _REST_OF_LINE.match(text, at)):
        return line.span() if is_secret(kind, line[0]) else None
    if match["comma"] and "value" not in match["comma"] and kind in _ANY_VALUE:
        # It may be a list of names.
        sets_variable = name.isupper() and quoted and not quoted["value"].isupper()
        kind = kind if sets_variable else Kind.LIKELY
    if quoted and _is_own_quote(match, before, quoted):
        start, end = quoted.span("value")
        if kind is not Kind.PASSWORD and (scheme := _SCHEME.match(text, start, end)):
            start, kind = scheme.end(), Kind.LIKELY
        return (start, end) if is_secret(kind, text[start:end]) else None
    if kind is not Kind.PASSWORD and (scheme := _SCHEME.match(text, at)):
        at = scheme.end()
    if not (bare := (_LINE if kind is Kind.COOKIE else _BARE).match(text, at)):
        return None
    if kind is Kind.PASSWORD and _LINE_START.search(before.removesuffix("export ")):
        # On a line of its own, nothing else can follow an `&` or `;` that has no `=` after it.
        bare = re.compile(r"[^\s\"'`\\=]+(?=\s|\Z|\\n)").match(text, at) or bare
    value = bare[0].rstrip(",.:;)]}")
    if not is_secret(kind, value) or _EXPRESSION.fullmatch(bare[0].rstrip(",")):
        return None
    if " =" in match[0] and _VARIABLE.fullmatch(value.rstrip("12")):
        return None
    if kind is Kind.COOKIE or is_random(value, 6 if kind is Kind.PASSWORD else 8):
        return (at, at + len(value)) if not _is_attribute(value) else None
    if kind is not Kind.PASSWORD or value != bare[0]:
        return None
    # A plain word is a password in `password=word` and in a file of settings, but not in prose.
    line = _LINE_START.search(before) if _LINE_END.match(text, bare.end()) else None
    in_settings = line and not name.istitle() and (":" in match[0] or not line[1])
    is_argument = line and line[1] and _VARIABLE.fullmatch(value)
    tight = (match["sign"] == "=" and not is_argument) or match["tag"]
    return bare.span() if tight or in_settings else None


def _is_own_quote(match: re.Match[str], before: str, quoted: re.Match[str]) -> bool:
    """In `input("Password: ")` it closes the text that the name is in."""
    mark = quoted["quote"][-1]
    name_is_quoted = mark in (match["sign"] or match["comma"] or "")
    line = before.rpartition("\n")[2]
    prompt = not name_is_quoted and line.count(mark) % 2 and quoted["value"][:1] in ")+, \\]};"
    return not prompt


def _is_element(text: str, match: re.Match[str], before: str) -> bool:
    return before.endswith("<") and "</" in text[match.end() : match.end() + 500]


def _is_attribute(value: str) -> bool:
    return re.fullmatch(r"[a-z_]+\d*(?:\.[A-Za-z_]+\d*)+", value) is not None


HINT = "(?i:{})".format(
    "|".join(
        (
            # Also the keys of JSON, but for the plain `key` that each effect has.
            rf"""(?:{_ENDINGS.replace("key", '[^"]key')}){SUFFIX}(?:\\*["'`]|\*\*|[ \t]*[:=>])""",
            rf"(?:pass(?:word|wd|phrase)|pwd|[^ ](?:pass|secret|token|key|auth)){SUFFIX} ",
            r"bearer |curl |sig(?:nature)?=|://[^ /]*:[^ /]*@",
        )
    )
)
"""What any text holds in which `find` finds something, also as JSON."""
