"""How costs grow with a run and with a store: python -m benchmarks.scale [PART ...]

The full sizes, which take some ten minutes, are `--spans 1000000 --runs 10000`.

    growth    CPU and peak memory to record, open, search and export a run, and one a tenth its
              size. Each is done in a fresh process, and timed after its imports.
              "open" ends when the totals are known, and "last row" when that row can be shown.
    queries   Ten failed spans among as many as those runs have, in runs of 1,000. Then a filter and
              an aggregate by `wb.sql`, beside pandas on a plain SQLite table with the same indexes.
    views     In a real JupyterLab, whose kernel records each run: from asking for it to the paint
              of its first rows, and of its last; and frames a second while scrolling. The panel is
              first to read a run. A run of one trace goes ahead, and pays for the imports.
    listing   From asking the panel for a store's runs to the paint of all their names, and until
              all their totals are known. The first listing reads every run, and keeps its totals.
              Then from choosing another order to its paint, and a search through all the runs.

A trace is an agent with nine calls under it, with inputs and outputs. Five have tokens and a price.
"""

import argparse
import json
import resource
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable
from contextlib import closing
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from workbench import Workbench

PARTS = "growth", "queries", "views", "listing"
SPANS_PER_TRACE = 10
WORDS = "which orders were late, and why? " * 4
IMPORTS = {
    "record": [],
    "last row": ["workbench.views.feed", "genai_prices.data"],
    "open": ["workbench.views.feed", "genai_prices.data"],
    "search": ["workbench.analysis.query", "genai_prices.data"],
    "export .wbrun": ["workbench.core.export"],
    "export .otlp.json": ["workbench.core.export"],
    "export .parquet": ["workbench.core.export", "pyarrow.parquet", "pandas"],
}

QUERIES = {
    "filter": "SELECT * FROM spans WHERE status = 'error'",
    "aggregate": "SELECT model, count(*), sum(cost_usd) FROM spans GROUP BY model",
}

ROOT = Path(__file__).resolve().parents[1]
SETUP = f"""
    %load_ext workbench
    import sys, time
    sys.path.append({str(ROOT)!r})
    from benchmarks.scale import record
"""
RECORD = "record(wb, {spans})"
SHOW = """
    opened = time.time() * 1000
    cockpit = wb.get_run("{spans} spans").show()
    cockpit
"""
PANEL, INLINE = "#workbench-panel", ".jp-OutputArea .wb-cockpit"
PAINTS = """([within, row, title]) => {
    const paints = (window.paints = { asked: Date.now() });
    const says = (view, part, text) => view.querySelector(part)?.textContent.startsWith(text);
    const look = () => {
        const view = [...document.querySelectorAll(within)].find(
            (view) => view.querySelector(row) && says(view, ...title));
        // The first task after an animation frame follows its paint.
        if (view) setTimeout(() => (paints.first ??= Date.now()));
        if (!view || says(view, ".wb-status [role=status]", "loading")) requestAnimationFrame(look);
        else setTimeout(() => (paints.last = Date.now()));
    };
    requestAnimationFrame(look);
}"""
SORTS = """async (value) => {
    const [select, started] = [document.querySelector("[aria-label='Sort by']"), performance.now()];
    Object.assign(select, { value }).dispatchEvent(new Event("change"));
    await new Promise((painted) => requestAnimationFrame(() => setTimeout(painted)));
    return performance.now() - started;
}"""
PATIENCE_SECONDS = 900


def trace(wb: Workbench, number: int) -> None:
    with wb.span("agent", kind="agent", attributes={"input": f"task {number}"}):
        for step in range(SPANS_PER_TRACE - 1):
            name, kind = ("search", "tool") if step % 2 else ("chat", "llm")
            given = {"input": f"Question {number}.{step}: {WORDS}"}
            model = {} if step % 2 else {"gen_ai.request.model": "gpt-4o-mini"}
            with wb.span(name, kind=kind, attributes=given | model) as span:
                span.attributes["output"] = f"Answer {number}.{step}: {WORDS}"
                if model:
                    span.attributes["gen_ai.usage.input_tokens"] = 200 + number % 999
                    span.attributes["gen_ai.usage.output_tokens"] = 30 + step


def record(wb: Workbench, spans: int) -> None:
    with wb.record(f"{spans} spans"):
        for number in range(spans // SPANS_PER_TRACE):
            trace(wb, number)
    wb.flush()


def open_whole(wb: Workbench, spans: int) -> None:
    """All that a kernel or a server does for a view, up to the bytes that it sends."""
    import msgspec

    from workbench.views.feed import Feed

    feed = Feed(wb.journal, wb.runs()[0].id, gradual=True)
    while frame := feed.poll():
        msgspec.json.encode(frame)
    page = feed.head.page
    assert (page.whole.spans if page else len(feed.run.all.spans)) == spans


def reach_last_row(wb: Workbench, spans: int) -> None:
    import msgspec

    from workbench.views.feed import Feed
    from workbench.views.protocol.requests import PageRequest, Request

    feed = Feed(wb.journal, (info := wb.journal.runs()[0]).id, gradual=True)
    while feed.head.last_seq < info.last_seq:
        msgspec.json.encode(feed.poll())
        feed.answer(Request("", PageRequest(info.last_seq)))


def search(wb: Workbench, spans: int) -> None:
    assert len(wb.runs()[0].spans(text="answer 7.3:")) == 1


def export(suffix: str, wb: Workbench, spans: int) -> None:
    wb.runs()[0].export(wb.store_path.parent / f"exported{suffix}").unlink()


JOBS: dict[str, Callable[[Workbench, int], None]] = {
    "record": record,
    "last row": reach_last_row,
    "open": open_whole,
    "search": search,
    "export .wbrun": partial(export, ".wbrun"),
    "export .otlp.json": partial(export, ".otlp.json"),
    "export .parquet": partial(export, ".parquet"),
}


def work(job: str, store: str, spans: int) -> None:
    for module in IMPORTS[job]:
        import_module(module)
    with Workbench(store=store) as wb:
        began = time.process_time()
        JOBS[job](wb, spans)
        cpu = time.process_time() - began
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(json.dumps([cpu, peak / (1e6 if sys.platform == "darwin" else 1e3)]))


def in_child(job: str, store: Path, spans: int) -> tuple[float, float]:
    command = [sys.executable, "-m", "benchmarks.scale", "--work", job, store, str(spans)]
    return json.loads(subprocess.check_output(command))


def report_growth(home: Path, sizes: list[int]) -> None:
    print(f"{'spans':<18}" + "".join(f"{size:>22,}" for size in sizes) + "   CPU ratio")
    for job in JOBS:
        small, large = (in_child(job, home / f"growth-{size}", size) for size in sizes)
        figures = "".join(f"{cpu:>10.2f} s {peak:>6,.0f} MB" for cpu, peak in (small, large))
        print(f"{job:<18}{figures}{large[0] / small[0]:>11.1f}x", flush=True)


def quickest(work: Callable[[], object]) -> float:
    return min(timeit.repeat(work, number=1, repeat=7)) * 1000


def report_queries(home: Path, sizes: list[int]) -> None:
    import pandas as pd

    for size in sizes:
        with Workbench(store=home / f"queries-{size}") as wb:
            for number in range(runs := max(size // 1_000, 10)):
                with wb.record("run"):
                    for each in range(size // runs // SPANS_PER_TRACE):
                        trace(wb, each)
                    with wb.span("check") as span:
                        span.status = "ok" if number % (runs // 10) else "error"
            wb.flush()
            began = time.perf_counter()
            assert len(wb.spans(failed=True)) == 10
            first, later = time.perf_counter() - began, quickest(partial(wb.spans, failed=True))
            print(f"{size:>9,} spans: ten failed in {later:.0f} ms, after {first:.1f} s to index")
            with closing(sqlite3.connect(shutil.copy(wb.store_path / "index.db", home))) as plain:
                for name, query in QUERIES.items():
                    ours = quickest(partial(wb.sql, query))
                    theirs = quickest(partial(pd.read_sql, query, plain))
                    print(f"{'':>17}{name}: {ours:.1f} ms, {ours / theirs:.2f}x", flush=True)


def paints(notebook: Any) -> dict[str, float]:
    notebook.page.wait_for_function("window.paints.last", polling=100)
    return notebook.page.evaluate("window.paints")


def report_views(open_notebook: Callable[..., Any], sizes: list[int]) -> None:
    from benchmarks.live import SCROLL, run

    cells = [source.format(spans=spans) for spans in sizes for source in (RECORD, SHOW)]
    notebook = open_notebook([SETUP, *cells])
    page = notebook.page
    page.set_default_timeout(PATIENCE_SECONDS * 1000)

    def report(spans: int, host: str, within: str) -> None:
        times, view = paints(notebook), page.locator(within).last
        asked = times["asked"] if host == "panel" else notebook.evaluate("opened")
        view.locator(".wb-header .wb-facts", has_text=f"{spans:,} spans").wait_for()
        first, last = times["first"] - asked, times["last"] - asked
        line = f"{spans:>9,} spans, {host:<8} first rows {first:>6,.0f} ms, all {last:>7,.0f} ms"
        if spans > SPANS_PER_TRACE:
            line += f", {view.get_by_role('tree').evaluate(SCROLL):.0f} frames a second"
        print(line, flush=True)

    run(notebook, 0)
    for turn, spans in enumerate(sizes):
        title = [".wb-title", f"{spans} spans"]
        run(notebook, 2 * turn + 1)
        page.evaluate(PAINTS, [PANEL, ".wb-row", title])
        notebook.command("workbench:open")
        report(spans, "panel", PANEL)
        page.get_by_role("tab", name="Workbench").click()
        page.evaluate(PAINTS, [INLINE, ".wb-row", title])
        run(notebook, 2 * turn + 2)
        report(spans, "cockpit", INLINE)
        notebook.evaluate("cockpit.close()")
        notebook.command("notebook:clear-all-cell-outputs")
    notebook.close()


def report_listing(open_notebook: Callable[..., Any], runs: int) -> None:
    notebook = open_notebook(["pass"])
    page = notebook.page
    with Workbench(store=notebook.folder / "many") as wb:
        for number in range(runs):
            with wb.record(f"run {number}"):
                trace(wb, number)
        wb.flush()
        for which in ("first", "second"):
            page.evaluate(PAINTS, [PANEL, ".wb-run", [".wb-run-count", f"{runs:,} runs"]])
            notebook.command("workbench:open-store", path=f"{notebook.folder.name}/many")
            times = paints(notebook)
            totalled, give_up = times["last"], time.time() + PATIENCE_SECONDS
            while len(wb.journal.store.summaries()) < runs and time.time() < give_up:
                time.sleep(0.1)
                totalled = time.time() * 1000
            names, totals = times["last"] - times["asked"], totalled - times["asked"]
            print(f"{runs:,} runs, {which} listing: names {names:,.0f} ms, totals {totals:,.0f} ms")
            if which == "second":
                report_triage(page, runs)
            notebook.command("workbench:toggle-pin")
            page.locator(".wb-run").first.wait_for(state="detached")
    notebook.close()


def report_triage(page: Any, runs: int) -> None:
    for order in ("Name", "Cost"):
        print(f"{runs:,} runs, sorted by {order.lower()}: {page.evaluate(SORTS, order):,.0f} ms")
    page.get_by_label("Sort by").select_option("Started")
    started = time.monotonic()
    page.get_by_label("Search runs").fill("Answer 0.8:")  # Only the oldest run holds it.
    match, go_on = page.locator(".wb-run-match"), page.get_by_role("button", name="Go on")
    while not match.count():
        match.or_(go_on).first.wait_for()
        if go_on.count():
            go_on.click()
    print(f"{runs:,} runs, searched to the last: {time.monotonic() - started:,.1f} s")


def main(parts: list[str], spans: int, runs: int) -> None:
    sizes = [size - size % SPANS_PER_TRACE for size in (spans // 10, spans)]
    with tempfile.TemporaryDirectory() as home:
        if "growth" in parts:
            report_growth(Path(home), sizes)
        if "queries" in parts:
            report_queries(Path(home), sizes)
        if {"views", "listing"}.isdisjoint(parts):
            return
        # Only here, so that the peak memory of a child is Workbench's own.
        from tests.support.browser import launch_chromium
        from tests.support.notebook_page import NotebookPage
        from tests.support.server import JupyterServer

        with JupyterServer(Path(home)) as server, launch_chromium() as browser:
            open_notebook = partial(NotebookPage, browser, server)
            if "listing" in parts:
                report_listing(open_notebook, runs)
            if "views" in parts:
                report_views(open_notebook, [SPANS_PER_TRACE, *sizes])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--spans", type=int, default=20_000, help="in the larger run")
    parser.add_argument("--runs", type=int, default=1_000)
    parser.add_argument("--work", nargs=3, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.work:
        work(options.work[0], options.work[1], int(options.work[2]))
    elif not set(options.parts) <= set(PARTS) or options.spans < 1_000:
        parser.error(f"the parts are {', '.join(PARTS)}, and --spans is at least 1000")
    else:
        main(options.parts or list(PARTS), options.spans, options.runs)
