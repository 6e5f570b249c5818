"""Retakes docs/images/viewer.png: `python -m tests.support.viewer_picture`."""

import tempfile
from pathlib import Path

from playwright.sync_api import expect

from tests.support.browser import Tab, launch_chromium
from tests.support.needs import ROOT
from tests.support.served_site import served_site

PICTURE = ROOT / "docs" / "images" / "viewer.png"
MESSAGES = [
    "hello Mira",
    '@archive.depositor {"schema_class": "Deposit", "title": "Upland soil", "licence": "CC0-1.0"}',
    "standards for soil chemistry",
]


def main() -> None:
    with (
        tempfile.TemporaryDirectory() as home,
        served_site(Path(home)) as served,
        launch_chromium(frugal=True) as browser,
    ):
        page = Tab(browser, size=(1120, 620)).page
        page.goto(f"{served.address}/viewer/?token={served.token}")
        for count, message in enumerate(MESSAGES, 1):
            page.get_by_label("Message", exact=True).fill(message)
            page.keyboard.press("Enter")
            expect(page.locator(".wb-thread > article")).to_have_count(count)
        page.get_by_role("link", name="Inspect").last.click()
        expect(page.locator(".wb-entry")).to_have_count(2 * len(MESSAGES))
        expect(page.locator("main")).to_contain_text("AGROVOC")
        page.mouse.move(0, 0)
        page.screenshot(path=PICTURE)


if __name__ == "__main__":
    main()
