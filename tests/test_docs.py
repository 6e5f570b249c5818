import re
import subprocess
import sys
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

import workbench
from tests.support import api_reference, run_blocks
from tests.support.environment import isolated_environment
from tests.support.model_server import ModelServer
from tests.support.needs import ROOT, program

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def path_of(page):
    return str(page.relative_to(ROOT))


def run_page(page, folder, environment=None):
    home = folder / "home"
    return subprocess.run(
        [sys.executable, run_blocks.__file__, page],
        cwd=folder,
        env=isolated_environment(home) | {"HOME": str(home)} | (environment or {}),
        capture_output=True,
        text=True,
    )


def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def anchors(page):
    """The headings' anchors, as GitHub spells them."""
    parsed = tokens(page)
    titles = [parsed[i + 1].content for i, t in enumerate(parsed) if t.type == "heading_open"]
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


def broken_links(page):
    inline = [child for token in tokens(page) for child in token.children or []]
    for link in filter(None, (child.attrGet("href") or child.attrGet("src") for child in inline)):
        url = urlsplit(link)
        if url.scheme:
            continue
        target = page.parent / unquote(url.path) if url.path else page
        if not target.exists() or (
            url.fragment and target.suffix == ".md" and unquote(url.fragment) not in anchors(target)
        ):
            yield link


@pytest.mark.parametrize("page", [*filter(run_blocks.python_blocks, PAGES)], ids=path_of)
def test_the_examples_run(page, tmp_path):
    if page.stem in ("execution", "generated-tools"):
        program("bwrap")
    with ModelServer() as server:
        done = run_page(page, tmp_path, server.environment)
    assert done.returncode == 0, done.stderr


def test_the_guides_test_is_recorded_and_then_runs_offline(tmp_path):
    (example,) = run_blocks.python_blocks(ROOT / "docs" / "guide" / "test.md")
    (tmp_path / "test_forecast.py").write_text(example)

    def run_pytest(*flags):
        environment = isolated_environment(tmp_path / "home") | model
        command = [sys.executable, "-m", "pytest", *flags]
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert "2 passed" in done.stdout, done.stdout

    with ModelServer() as server:
        model = server.environment
        run_pytest("--workbench-record")
    run_pytest()


@pytest.mark.parametrize("page", PAGES, ids=path_of)
def test_relative_links_lead_somewhere(page):
    assert list(broken_links(page)) == []


def test_a_faulty_page_is_caught(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# A `title`\n[a](#a-title) [b](#other) ![c](gone.png)\n"
        "```python\nimport asyncio\n```\n"
        "```python\n1 / await asyncio.sleep(0, 0)\n```\n"
    )
    assert list(broken_links(page)) == ["#other", "gone.png"]
    stderr = run_page(page, tmp_path).stderr
    assert 'page.md", line 7' in stderr
    assert "ZeroDivisionError" in stderr


def test_the_api_reference_is_up_to_date():
    written = api_reference.PAGE.read_text(encoding="utf-8")
    assert written == api_reference.reference(), "Run: python -m tests.support.api_reference"
    assert [
        name for name in workbench._PUBLIC_NAMES if not re.search(rf"\b{name}\b", written)
    ] == []
