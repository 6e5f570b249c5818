import json
import stat

from tests.server.client import Client
from tests.support.server import JupyterServer
from tests.support.waiting import wait_until
from workbench import Workbench

STEP = "with wb.span({!r}): pass"


def test_it_follows_the_kernel_from_store_to_store_and_run_to_run(client, notebook, tmp_path):
    kernel, run = client.start_kernel(notebook)
    feed = client.feed(notebook=notebook, kernel=kernel)
    assert feed.until("source")["store"] is None

    run(f"import os; os.environ['WORKBENCH_STORE'] = {str(tmp_path / 'env')!r}")
    run("%load_ext workbench")
    run(STEP.format("ambient"))
    assert feed.until("source", lambda source: source["store"])["store"] == str(tmp_path / "env")
    feed.until_span("ambient")
    run("with wb.record('named'): pass")
    feed.until_run("named")
    run(STEP.format("back"))
    assert feed.until_span("back")["head"]["run"]["name"] == "test"

    run(f"import workbench; other = workbench.Workbench(store={str(tmp_path / 'own')!r})")
    run("with other, other.span('elsewhere'): pass")
    feed.until_span("elsewhere")
    run(STEP.format("home again"))
    feed.until_span("home again")

    run("workbench.Workbench().emit('unseen')")
    assert feed.until("source", lambda source: source["in_ram"])["store"] == str(tmp_path / "env")

    notes = client.server.home / "runtime" / "workbench"
    assert {stat.S_IMODE(path.stat().st_mode) & 0o077 for path in (notes, *notes.iterdir())} == {0}


def test_the_children_of_a_kernel_do_not_speak_for_it(client, notebook):
    kernel, run = client.start_kernel(notebook)
    run("""
        import os, subprocess, sys
        child = "from workbench.journal.announce import *; assert kernel_announcer() is None"
        subprocess.run([sys.executable, "-c", child], check=True)
        if not os.fork():
            from workbench.journal.announce import kernel_announcer
            os._exit(kernel_announcer() is not None)
        assert os.wait()[1] == 0
    """)
    run("%load_ext workbench")
    run("""
        import time
        if not os.fork():
            with wb.record("child"):
                time.sleep(0.2)
            wb.close()
            os._exit(0)
        assert os.wait()[1] == 0
        assert wb.get_run("child")
    """)
    head = client.feed(notebook=notebook, kernel=kernel).until("frame")["head"]
    assert head["run"]["name"] == "test"


def test_a_notebook_keeps_its_last_run_over_a_rename_and_a_restart(tmp_path):
    with JupyterServer(tmp_path / "home") as server, Client(server) as client:
        notebook = server.write_notebook([])
        renamed = notebook.with_name("renamed.ipynb")
        kernel, run = client.start_kernel(notebook)
        run(f"import workbench; wb = workbench.Workbench(store={str(tmp_path / 'far')!r})")
        run(STEP.format("last words"))
        client.feed(notebook=renamed, kernel=kernel).until_span("last words")
    with Workbench(store=tmp_path / "far") as wb, wb.span("a later script"):
        pass
    for stale in (tmp_path / "home" / "runtime").glob("jpserver-*"):
        stale.unlink()
    with JupyterServer(tmp_path / "home") as server, Client(server) as client:
        for path in (notebook, renamed):
            assert client.feed(notebook=path).until("frame")["spans"]["name"] == ["last words"]
        stranger = client.feed(notebook=notebook.with_name("other.ipynb"), kernel=kernel)
        assert stranger.until("source")["store"] is None


def test_a_selection_reaches_the_kernel_as_data(client, notebook):
    kernel, run = client.start_kernel(notebook)
    target = {"notebook": notebook, "kernel": kernel}
    run("%load_ext workbench")
    run("assert wb.selection is None")
    run("wb.trace('double')(lambda n: [n, n])(4)")
    frame = client.feed(**target).until_span("double")
    chosen = {"run": frame["head"]["run"]["id"], "span": frame["spans"]["id"][0]}

    assert client.request("PUT", "workbench/selection", chosen, **target)[0] == 200
    run(f"""
        span = wb.selection
        assert (span["run_id"], span["span_id"]) == {chosen["run"], chosen["span"]}
        assert (span["name"], span["output"], span["cost_usd"]) == ("double", [4, 4], None)
        assert list(span) == ["run_id", *wb.run.spans()]
    """)
    client.request("PUT", "workbench/selection", chosen | {"span": "'); 1/0; ('"}, **target)
    run("assert wb.selection is None")
    client.request("PUT", "workbench/selection", chosen, **target)
    client.request("DELETE", "workbench/selection", **target)
    run("assert wb.selection is None")
    assert client.request("PUT", "workbench/selection", {"span": 3}, **target)[0] == 400

    client.request("PUT", "workbench/selection", chosen, **target)
    assert client.request("POST", f"api/kernels/{kernel}/restart", {})[0] == 200
    run("%load_ext workbench")
    run("assert wb.selection is None and wb.runs()")


def test_a_running_run_can_be_renamed_but_not_deleted(client, notebook):
    store = notebook.parent / "store"
    with Workbench(store=store) as wb, wb.record("draft") as run:
        wb.flush()
        route = f"workbench/runs/{run.id}"
        feed = client.feed(store=store)
        feed.until("frame")
        with wb.span("step"):
            assert client.request("PATCH", route, {"name": "final"}, store=store)[0] == 200
        assert run.name == wb.runs()[0].name == "final"
        feed.until_run("final")
        assert client.request("PATCH", route, {"name": " "}, store=store)[0] == 409
        status, reply = client.request("DELETE", route, store=store)
        assert (status, "final" in reply["message"]) == (409, True)

    listing = client.socket("workbench/sockets/runs", store=store)
    assert [row["spans"] for row in listing.until("listing")["changed"]] == [1]
    assert client.request("DELETE", route, store=store)[0] == 200
    assert listing.until("listing")["gone"] == [run.id]
    assert client.request("DELETE", route, store=store)[0] == 404


def test_all_of_a_long_list_and_of_a_flood_arrives(client, notebook):
    store = notebook.parent / "store"
    with Workbench(store=store) as wb:
        for number in range(75):
            with wb.record(f"run {number}"):
                pass
        wb.flush()
        listing, names = client.socket("workbench/sockets/runs", store=store), []
        while len(names) < 75:
            names += [row["name"] for row in listing.until("listing")["changed"]]
        assert names == [f"run {number}" for number in reversed(range(75))]

        feed = client.feed(store=store)
        feed.until("frame")
        for number in range(25_000):
            wb.emit("tick", number=number)
    feed.until("frame", lambda frame: frame["head"]["events"] == 25_000)


def test_a_store_that_is_removed_and_made_again_is_reopened(client, notebook):
    store = notebook.parent / "store"
    feed = client.feed(store=store)
    for name in ("first", "second"):
        with Workbench(store=store) as wb, wb.span(name):
            pass
        feed.until_span(name)
        store.rename(store.with_name(name))


def test_an_announcement_in_a_newer_format_is_explained(client, notebook):
    kernel, run = client.start_kernel(notebook)
    run("import workbench; wb = workbench.Workbench()")
    notes = client.server.home / "runtime" / "workbench"
    note = wait_until(lambda: next(notes.glob(f"*{kernel}*"), None), "the announcement")
    note.write_text(json.dumps({"format": 2}))
    source = client.feed(notebook=notebook, kernel=kernel).until("source")
    assert "newer Workbench" in source["problem"]
