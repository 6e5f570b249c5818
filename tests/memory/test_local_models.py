"""With the real models, which are fetched from the hub on first use."""

import asyncio
import json
import os
import shutil
import subprocess
import sys
import threading

import numpy as np
import pytest

from tests.support.needs import missing
from workbench import LocalEmbedder, LocalMemoryStore, LocalReranker, MemoryEntry, Workbench
from workbench.memory.neural import files

NOTES = ["The invoice is due on Friday", "Ana has a golden retriever", "Rain is forecast"]
QUERY = "Who owns a dog?"


def loaded(kind, *arguments, **options):
    try:
        model = kind(*arguments, threads=1, **options)
    except ImportError:
        missing("The embeddings extra")
    return missing(f"A model ({model.problem})") if model.problem else model


@pytest.fixture(scope="module")
def embedder():
    return loaded(LocalEmbedder)


@pytest.fixture
def store(path):
    return LocalMemoryStore(path)


async def until_embedded(store):
    async with asyncio.timeout(90):
        while (progress := await store.embedding_progress()).embedded < progress.total:
            await asyncio.sleep(0.01)
    return progress


async def test_meaning_finds_what_words_cannot(embedder):
    store = LocalMemoryStore(":memory:", embedder=embedder)
    await store.store_many(MemoryEntry(content=text) for text in NOTES)
    best = (await store.search(QUERY))[0]
    assert (best.entry.content, best.parts.words) == (NOTES[1], 0)
    assert best.score == pytest.approx(best.parts.vector)
    assert (await store.recall("invoice"))[0].content == NOTES[0]


async def test_existing_entries_are_embedded_in_the_background(store, remember, found, embedder):
    await remember(*NOTES)
    assert await found(QUERY) == []
    store.embedder = embedder
    assert str(await until_embedded(store)) == f"3 of 3 entries embedded with {embedder.model_id}."
    assert await found(QUERY, k=1) == [NOTES[1]]


async def test_closing_stops_the_background_and_a_recall_resumes_it(store, embedder):
    await store.store_many(MemoryEntry(content=f"note {number}") for number in range(2000))
    store.embedder = embedder
    assert (await store.embedding_progress()).running
    await store.close()
    assert "workbench-embed" not in [thread.name for thread in threading.enumerate()]
    await store.recall("note")
    assert (await store.embedding_progress()).running
    await store.close()


async def test_vectors_of_another_model_are_never_compared(store, remember, embedder):
    def reverse(text):
        return [-number for number in embedder(text)]

    reverse.model_id = "reverse"
    store.embedder = embedder
    await remember(*NOTES)
    store.embedder = reverse
    assert await store.search(QUERY) == []
    assert [await store.embed_missing(progress=False) for _ in range(2)] == [3, 0]
    assert (await store.recall(QUERY))[0].content == NOTES[1]
    store.embedder = embedder
    assert (await store.embedding_progress()).embedded == 3


async def test_a_replay_ranks_by_the_same_vectors(embedder):
    wb = Workbench(memory=LocalMemoryStore(":memory:", embedder=embedder))
    await wb.memory.store_many(MemoryEntry(content=text) for text in NOTES)
    with wb.record("run") as run:
        recorded = await wb.memory.search(QUERY)
    with wb.replay(run):
        assert await wb.memory.search(QUERY) == recorded


def test_a_folder_gives_the_same_vectors_and_another_recipe_another_id(embedder, tmp_path):
    folder = shutil.copytree(embedder._network.folder, tmp_path / "all-MiniLM-L6-v2")
    same = LocalEmbedder(folder, threads=1)
    assert (same.model_id, same(QUERY)) == (embedder.model_id, embedder(QUERY))
    assert LocalEmbedder(folder, pooling="cls", threads=1).model_id != embedder.model_id


@pytest.mark.parametrize("text", ["", "\ud83d\0", "word " * 100_000], ids=len)
def test_any_text_gets_a_vector(embedder, text):
    assert np.linalg.norm(embedder(text)) == pytest.approx(1, abs=1e-5)


def test_weights_without_an_onnx_file_give_what_onnx_gives(embedder, tmp_path):
    from huggingface_hub import hf_hub_download

    for name in ("model.safetensors", "config.json", "tokenizer.json"):
        (tmp_path / name).symlink_to(
            hf_hub_download("sentence-transformers/all-MiniLM-L6-v2", name)
        )
    assert LocalEmbedder(tmp_path)(QUERY) == pytest.approx(embedder(QUERY), abs=1e-3)


def test_the_reranker_prefers_the_answer():
    scores = loaded(LocalReranker)("When must the invoice be paid?", NOTES)
    assert 1 > scores[0] > 0.5 > max(scores[1:]) > 0


@pytest.mark.usefixtures("embedder")
async def test_without_a_model_it_says_so_once_and_words_go_on(tmp_path, caplog):
    store = LocalMemoryStore(":memory:", embedder=LocalEmbedder(tmp_path / "gone"))
    await store.store_many(MemoryEntry(content=text) for text in NOTES)
    assert [match.score for match in await store.search("invoice")] == [1]
    [warning] = caplog.messages
    assert warning.endswith("there is no such folder. Memory is searched by words alone.")
    assert "no such folder" in (await store.embedding_progress()).problem


@pytest.mark.usefixtures("embedder")
def test_offline_a_cached_model_loads_another_does_not_and_telemetry_is_off():
    program = """if True:
        import os, huggingface_hub.constants as hub, workbench
        assert workbench.LocalEmbedder(threads=1).problem is None
        assert workbench.LocalEmbedder("someone/never-fetched").problem
        assert hub.HF_HUB_DISABLE_TELEMETRY and os.environ["ORT_DISABLE_TELEMETRY"] == "1"
    """
    environment = {name: value for name, value in os.environ.items() if "TELEMETRY" not in name}
    done = subprocess.run(
        [sys.executable, "-c", program],
        env=environment | {"HF_HUB_OFFLINE": "1"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert "searched by words alone" in done.stderr


def test_a_missing_extra_gives_the_install_command(monkeypatch):
    monkeypatch.setattr(files, "find_spec", lambda name: None)
    with pytest.raises(ImportError, match=r"pip install .*\[embeddings\]"):
        LocalEmbedder()


@pytest.mark.parametrize(
    ("config", "mode"),
    [
        ({"pooling_mode": "cls"}, "cls"),
        ({"pooling_mode": ["mean"]}, "mean"),
        ({"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}, "cls"),
        ({"pooling_mode": "lasttoken"}, None),
        ({"pooling_mode_max_tokens": True, "pooling_mode_mean_tokens": True}, None),
    ],
)
def test_the_models_pooling_mode_is_read_or_refused(embedder, tmp_path, config, mode):
    folder = shutil.copytree(embedder._network.folder, tmp_path / "model")
    (folder / "1_Pooling").mkdir(exist_ok=True)
    (folder / "1_Pooling" / "config.json").write_text(json.dumps(config))
    read = LocalEmbedder(folder, threads=1)
    if mode:
        assert read(QUERY) == LocalEmbedder(folder, pooling=mode, threads=1)(QUERY)
    else:
        assert "its pooling mode is" in read.problem
