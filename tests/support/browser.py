"""Headless Chromium, driven by Playwright."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from playwright.sync_api import Browser, Page, expect, sync_playwright

from tests.support.needs import program
from tests.support.waiting import TIMEOUT

OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
FRUGAL = ["--disable-gpu", "--force-prefers-reduced-motion"]
BROWSERS = ("chromium", "chromium-browser", "google-chrome", "chromium-headless-shell")

# Notebook 7 throws this while it loads its settings, with no extension installed too.
NOTEBOOK_7_OWN_ERROR = re.compile(r"TypeError: .*\(reading 'schema'\)\n.*/notebook_core\.")


@contextmanager
def launch_chromium(*, frugal: bool = False) -> Iterator[Browser]:
    """While this is open, its thread has a running event loop, and `asyncio.run` fails there.

    A `frugal` one takes a third less CPU, so it is not what users run, and no use for benchmarks.
    """
    executable = program(*(["chromium-headless-shell"] if frugal else []), *BROWSERS)
    arguments = OFFLINE + (FRUGAL if frugal else [])
    expect.set_options(timeout=TIMEOUT * 1000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=executable, args=arguments)
        try:
            yield browser
        finally:
            browser.close()


class Tab:
    """A page with its own cookies and storage, which collects uncaught errors."""

    def __init__(self, browser: Browser, *, size: tuple[int, int] = (1400, 1000), scale: float = 1):
        width, height = size
        self.page: Page = browser.new_page(
            viewport={"width": width, "height": height}, device_scale_factor=scale
        )
        self.page.set_default_timeout(TIMEOUT * 1000)
        self.errors: list[str] = []
        self.console: list[str] = []
        self.page.on("pageerror", lambda error: self._note(error.stack or error.message))
        self.page.on("console", lambda line: self.console.append(f"{line.type}: {line.text}"))

    def _note(self, error: str) -> None:
        if not NOTEBOOK_7_OWN_ERROR.match(error):
            self.errors.append(error)

    def close(self) -> None:
        self.page.close()
