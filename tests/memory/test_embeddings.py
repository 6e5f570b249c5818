import numpy as np
import pytest

from workbench import LocalMemoryStore, MemoryEntry

VECTORS = {"cat": [1, 0], "kitten": [9, 1], "dog": [1, 1], "tax": [-1, 0]}


def embed(text):
    return np.array(VECTORS[text], dtype="float32")


async def embed_later(text):
    return VECTORS[text]


@pytest.fixture(params=[embed, embed_later])
def store(request, location):
    return LocalMemoryStore(location, embedder=request.param)


async def test_entries_are_ranked_by_cosine_similarity(remember, found):
    await remember("tax", "cat", "dog")
    await remember("kitten", source_agent="vet")
    assert await found("kitten", k=3) == ["kitten", "cat", "dog"]
    assert await found("tax", source_agent="vet") == ["kitten"]


async def test_only_an_entry_without_an_embedding_gets_one(store, remember):
    entry = MemoryEntry(content="cat")
    await store.store(entry)
    await remember("dog", embedding=[0.5, 0.25])
    assert [each.embedding for each in await store.list_recent()] == [[0.5, 0.25], [1, 0]]
    assert entry.embedding is None


async def test_entries_without_a_usable_embedding_stay_findable(remember, found):
    await remember("kitten", "dog", "tax", "a cat that the embedder refused")
    await remember("cat from another model", embedding=[1, 0, 0])
    await remember("cat with no direction", embedding=[0, 0])
    assert sum("cat" in text for text in await found("cat", k=4)) == 3


async def test_a_failing_embedder_falls_back_to_words_and_says_so(remember, found, caplog):
    await remember("cat", "dog")
    assert await found("my dog") == ["dog"]
    assert "The embedder failed" in caplog.text


@pytest.mark.parametrize("junk", [None, [], [float("nan")], "text"])
async def test_an_embedder_that_returns_junk_counts_as_failing(junk):
    store = LocalMemoryStore(":memory:", embedder=lambda _: junk)
    await store.store(MemoryEntry(content="cat"))
    [entry] = await store.recall("cat")
    assert entry.embedding is None


async def test_the_first_few_are_the_same_however_many_are_asked_for():
    chance = np.random.default_rng(0)
    texts = [" ".join(f"w{n}" for n in chance.integers(300, size=3)) for _ in range(400)]
    vectors = {text: chance.standard_normal(4) for text in texts[::2] + texts[:99]}
    store = LocalMemoryStore(":memory:")
    await store.store_many(MemoryEntry(content=t, embedding=vectors.get(t)) for t in texts)
    store.embedder = vectors.get
    for query in texts[:20]:
        assert await store.search(query, k=12) == (await store.search(query, k=400))[:12]


async def test_an_embedder_of_the_users_own_is_not_called_unasked():
    store, asked = LocalMemoryStore(":memory:"), []
    await store.store(MemoryEntry(content="cat"))
    store.embedder = lambda text: asked.append(text) or VECTORS[text]
    assert (await store.recall("kitten"), asked) == ([], ["kitten"])
    assert str(await store.embedding_progress()) == "0 of 1 entries embedded."
    assert await store.embed_missing() == len(await store.recall("kitten")) == 1
