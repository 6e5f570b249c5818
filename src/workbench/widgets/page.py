"""The one HTML page that `workbench serve`, its viewer and an exported run all are."""

import re
from base64 import b64encode
from functools import cache
from hashlib import sha256
from html import escape
from importlib.resources import files
from typing import Literal

Host = Literal["served", "exported", "viewer"]

_FRAME_SCRIPT = re.compile(r"<script>(.*?)<\\/script>", re.DOTALL)


@cache
def _asset(name: str) -> str:
    return files("workbench.widgets").joinpath("static", name).read_text("utf-8")


def _script(host: Host) -> str:
    # After `<!--`, this tag in a string would keep the parser from seeing the script's end.
    return _asset(f"{host}.js").replace("<script", r"\x3Cscript")


def policy(host: Host, *, figures: bool) -> str:
    """Only our own script runs. With `figures`, so do the libraries in sandboxed frames."""
    scripts = [_script(host)]
    if figures:
        # A frame inherits the policy of its page.
        scripts += _FRAME_SCRIPT.findall(_asset(f"{host}.js"))
    hashes = [f"'sha256-{b64encode(sha256(s.encode()).digest()).decode()}'" for s in scripts]
    rules = [
        "default-src 'none'",
        " ".join(["script-src", *hashes, *["'unsafe-eval'"] * figures]),
        "style-src 'unsafe-inline'",
        "img-src data: blob:",
        "media-src data:",
        "font-src data:",
        "base-uri 'none'",
        "form-action 'none'",
    ]
    if host != "exported":
        rules.append("connect-src 'self'")
    return "; ".join(rules)


def opening(title: str, rules: str) -> str:
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{rules}">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        '<meta name="referrer" content="no-referrer">\n'
        '<link rel="icon" href="data:,">\n'
        f"<title>{escape(title)}</title>\n"
        f"<style>{_asset('page.css')}</style></head>\n<body>\n"
    )


def ending(host: Host, *, renderers: bool = False) -> str:
    """With `renderers`, the page holds those too, and so their licences."""
    names = ["third-party-licenses.txt", *["renderer-licenses.txt"] * renderers]
    licences = escape("\n\n".join(map(_asset, names)), quote=False)
    return (
        f'<script type="module">{_script(host)}</script>\n'
        f'<template id="third-party-licenses">\n{licences}</template>\n</body></html>\n'
    )
