"""Keys and tokens that say what they are, by a prefix.

Prefixes, alphabets and lengths follow the default rules of gitleaks 8, with room for longer keys.
Those of model providers that it lacks follow the providers' own keys.
"""

import re
from collections.abc import Iterator
from functools import cache

from workbench.values.secrets.names import is_words

Span = tuple[int, int]

_HEX, _ALNUM, _URL, _BASE64 = "[a-fA-F0-9]", "[A-Za-z0-9]", r"[\w-]", "[A-Za-z0-9+/=]"

# What follows, for each list of prefixes.
_SHAPES = {
    "sk- xai- pplx- nvapi- tvly-": f"{_URL}{{20,250}}",
    "gsk_ hf_ api_org_ r8_ pnu_ ntn_ npm_ lin_api_ rdme_ ico- whsec_": f"{_ALNUM}{{30,100}}",
    "lsv2_pt_ lsv2_sk_ pcsk_ github_pat_ glsa_ sgp_ wandb_v1_": r"\w{32,250}",
    "ghp_ gho_ ghu_ ghs_ ghr_": f"{_ALNUM}{{20,250}}",
    "glpat- gldt- glrt- glft- glcbt- glptt- gloas- glsoat- glimt- glagent- glffct-": (
        rf"{_URL}{{20,300}}(?:\.[a-z0-9.]{{9,12}})?"
    ),
    "xoxa- xoxb- xoxe- xoxo- xoxp- xoxr- xoxs- xapp-": f"{_URL}{{16,250}}",
    "sk_live_ sk_test_ sk_prod_ rk_live_ rk_test_ rk_prod_": f"{_ALNUM}{{16,250}}",
    "sm_aat_ sm_pat_ sm_sat_ p8e- CLOJARS_ NRAK- AGE-SECRET-KEY-": f"{_ALNUM}{{16,70}}",
    "shpat_ shpca_ shppa_ shpss_ dop_v1_ doo_v1_ dor_v1_ sntryu_ rubygems_": f"{_HEX}{{32,64}}",
    "pul- shippo_live_ shippo_test_": f"{_HEX}{{40}}",
    "GOCSPX- sq0atp- sq0csp- HRKU- PMAK- xkeysib- fio-u- tk-us- fo1_": f"{_URL}{{22,100}}",
    "pscale_tkn_ pscale_oauth_ pscale_pw_ duffel_live_ duffel_test_ tfp_": r"[\w=.-]{32,64}",
    "pypi-": f"AgE{_URL}{{50,1000}}",
    "glc_ fm2_ fm1a_ fm1r_ ops_ sntrys_ bedrock-api-key-": r"[A-Za-z0-9+/]{32}[\w+/=]{0,3000}",
    "ya29. hvs. hvb. dp.pt.": r"[\w-]{40}[\w.-]{0,2000}",
    "dt0c01.": rf"{_ALNUM}{{24}}\.{_ALNUM}{{64}}",
    "SG.": rf"{_URL}{{22}}\.{_URL}{{43}}",
    "sha256~": f"{_URL}{{43}}",
    "AKIA ASIA ABIA ACCA": "[A-Z0-9]{16}",
    "AIza": f"{_URL}{{30,40}}",
    "LTAI": f"{_ALNUM}{{20}}",
    "AKCp": f"{_ALNUM}{{69}}",
    "EZAK": f"{_ALNUM}{{54}}",
    "ABSK": f"Qm{_BASE64}{{107,270}}",
    "ATATT3": r"[\w=-]{186}",
    "dapi": r"[a-f0-9]{32}(?:-\d)?",
    "eyJ": rf"{_URL}{{8,2000}}\.eyJ{_URL}{{8,}}\.{_URL}*",
}
_PREFIXES = " ".join(_SHAPES).split()
_KEY = "|".join(
    rf"(?:{'|'.join(map(re.escape, prefixes.split()))}){body}" for prefixes, body in _SHAPES.items()
)
# After an escape: JSON's \n, a URL's %20 or a terminal's colour.
_ESCAPE = re.compile(r"(?:\\[nrt]|\\u[0-9a-f]{4}|%[0-9A-F]{2}|\[[\d;]*m)\Z")
_RUN_BEFORE = re.compile(r"[\w+/-]*\Z", re.ASCII)
_RUN_AFTER = re.compile(r"[+/][A-Za-z0-9+/]{24}")

_LINE_BREAKS = r"(?:\s|\\+[nr])+"
_PRIVATE_KEY = re.compile(
    rf"-----BEGIN [A-Z0-9 ]{{0,30}}PRIVATE KEY(?: BLOCK)?-----(?:{_LINE_BREAKS})?(?P<secret>"
    # To its last line, or as far as it goes if that was cut off or is yet to come.
    r"(?=[\w+/=]{16}|[\w-]+: |[\w+/=]+\Z)"
    r"(?:(?:(?!-----).){1,16000}?(?=(?:\s|\\+[nr]){0,20}-----END )"
    rf"|(?:[\w-]+: [\w,. -]+|[\w+/=]{{16,}}"
    rf"|[\w+/=]+(?=(?:{_LINE_BREAKS})?(?:-|\Z))|{_LINE_BREAKS}(?=[\w+/=]))+))",
    re.DOTALL | re.ASCII,
)
_IN_URLS = {
    "hooks.slack.com/": r"(?:services|workflows|triggers)/(?P<secret>[A-Za-z0-9+/]{40,})",
    ".com/api/webhooks/": r"\d+/(?P<secret>[\w-]{60,})",
    "/IncomingWebhook/": r"(?P<secret>[a-z0-9]{32})",
    "api.telegram.org/bot": r"\d+:(?P<secret>[\w-]{35})",
}
_WEBHOOKS = {start: re.compile(re.escape(start) + rest) for start, rest in _IN_URLS.items()}


@cache
def _patterns() -> tuple[re.Pattern[str], re.Pattern[str]]:
    """They take milliseconds to compile, and most programs never need them."""
    prefix = re.compile("|".join(map(re.escape, _PREFIXES)))
    return prefix, re.compile(rf"(?:{_KEY})(?![\w-])", re.ASCII)


def find(text: str) -> Iterator[Span]:
    (any_prefix, whole_key), position = _patterns(), 0
    while prefix := any_prefix.search(text, position):
        start = prefix.start()
        key = whole_key.match(text, start) if _starts_a_word(text, start) else None
        if key and not _is_slug(text[prefix.end() : key.end()]):
            if not _RUN_AFTER.match(text, key.end()):
                yield key.span()
            position = key.end()
        else:
            position = start + 1
    for start_text, pattern in (("PRIVATE KEY", _PRIVATE_KEY), *_WEBHOOKS.items()):
        if start_text in text:
            yield from (match.span("secret") for match in pattern.finditer(text))


def _starts_a_word(text: str, start: int) -> bool:
    """Not in the middle of encoded data, where any prefix turns up sooner or later."""
    before = text[max(start - 40, 0) : start]
    run = match[0] if (match := _RUN_BEFORE.search(before)) else ""
    if not run or _ESCAPE.search(before):
        return True
    return run[-1] in "/_-" and len(run) < len(before) and is_words(run) and not _is_noise(run)


def _is_noise(run: str) -> bool:
    return not run.islower() and not run.isupper() and any(map(str.isalpha, run))


def _is_slug(body: str) -> bool:
    parts = re.split("[-_]", body)
    words = sum(part.isalpha() and part.islower() and len(part) > 2 for part in parts)
    return len(parts) > 1 and max(map(len, parts)) < 20 and (words >= 3 or is_words(body))


HINT = "|".join(
    (
        f"(?:{'|'.join(each.replace('.', '[.]') for each in _PREFIXES)})[A-Za-z0-9_+/=.-]{{11}}",
        "PRIVATE KEY",
        *_IN_URLS,
    )
)
"""What any text holds in which `find` finds something, also as JSON."""
