import json
import random
from datetime import UTC, datetime, timedelta
from statistics import fmean

import pytest

from tests.support.needs import shared
from workbench import LocalMemoryStore, MemoryEntry, MemoryFilter
from workbench.memory.schema import PAGE_SIZE
from workbench.util.awaiting import run_sync

NOW = datetime.now(UTC)


@pytest.fixture
def store(location):
    return LocalMemoryStore(location)


async def scores(store, query, **options):
    return {match.entry.content: match.score for match in await store.search(query, **options)}


async def test_a_score_is_the_share_of_the_query_also_in_a_tiny_store(store):
    for number, text in enumerate(["red apple", "red pear", "green apple", "plum"]):
        await store.store(MemoryEntry(content=text, source_agent=str(number)))
    assert await scores(store, "red apple") == {"red apple": 1, "red pear": 0.5, "green apple": 0.5}
    by_rarity = await scores(store, "red plum")
    assert by_rarity["plum"] > 0.5 > by_rarity["red pear"] > 0.3


async def test_an_answer_borrows_the_words_of_its_question(store, remember):
    await remember("Ana: I love hiking", "x", "y", "z")
    await remember("Bo: Which city did you move to?", "Ana: To Porto, last May, with the dog")
    matches = {match.entry.content: match for match in await store.search("Ana's city")}
    answer, other = matches["Ana: To Porto, last May, with the dog"], matches["Ana: I love hiking"]
    assert (answer.parts.matched, answer.parts.nearby) == (["ana"], ["city"])
    assert answer.score > 0.8 > 0.5 > other.score
    assert matches.keys().isdisjoint("xyz")


@pytest.mark.parametrize(
    "apart",
    [{"scope": "other"}, {"source_agent": "other"}, {"created_at": NOW + timedelta(hours=1)}],
)
async def test_neighbours_share_a_scope_a_source_and_a_stretch_of_time(store, remember, apart):
    await remember("mesh", created_at=NOW)
    await remember("solver", **{"created_at": NOW, **apart})
    assert await scores(store, "mesh solver") == {"mesh": 0.5, "solver": 0.5}


async def test_another_source_in_between_does_not_part_neighbours(store, remember):
    await remember("mesh")
    await remember(*"bcdefg", source_agent="other")
    await remember("solver")
    assert await scores(store, "mesh solver") == {"solver": 0.9, "mesh": 0.8}


async def test_neighbours_never_lift_an_entry_over_the_best_match(store, remember):
    await remember("red green", *"wxyz", "red", "green", "blue", *"wxyz", "blue")
    matches = await store.search("red green blue")
    assert matches[0].entry.content == "red green"
    assert [match.score for match in matches] == sorted((m.score for m in matches), reverse=True)


async def test_of_equal_matches_the_shorter_comes_first(remember, found):
    await remember("mesh", "a long note that mentions the mesh once")
    assert (await found("mesh"))[0] == "mesh"


async def test_one_word_ranks_as_its_explanations_say(store, remember):
    await remember("mesh b c", "mesh", "other", "a meshes", "mesh", "mesh d")
    matches = await store.search("mesh", k=4)
    assert [match.entry.content for match in matches] == ["mesh", "mesh", "mesh d", "a meshes"]
    for match in matches:
        why = await store.explain(match.entry.id, "mesh", k=4)
        assert (why.rank, why.score, why.parts) == (match.rank, match.score, match.parts)


@pytest.mark.parametrize("place", ["path", "memory_url"])
def test_the_ranking_follows_every_change_from_any_connection(request, place):
    run_sync(change_and_compare(request.getfixturevalue(place)))


async def change_and_compare(path):
    store, other, chance = LocalMemoryStore(path), LocalMemoryStore(path), random.Random(1)

    def entry():
        text = " ".join(chance.sample(["red", "green", "blue", "grey", "pink", "teal"], 2))
        return MemoryEntry(id=str(chance.randrange(2 * PAGE_SIZE)), content=text, confidence=0.5)

    await store.store_many([entry() for _ in range(3 * PAGE_SIZE)])
    options = {"k": 2 * PAGE_SIZE, "filters": MemoryFilter(min_confidence=0.5)}
    for step in range(8):
        await store.search("red blue", **options)
        some = [each.id for each in await other.list_recent(limit=500)]
        await other.store(entry())
        await other.forget(some.pop(chance.randrange(len(some))))
        await other.edit(chance.choice(some), **[{"confidence": 0}, {"content": "red"}][step % 2])
        fresh = LocalMemoryStore(path)
        assert await store.search("red blue", **options) == await fresh.search(
            "red blue", **options
        )


async def test_recall_finds_most_of_the_evidence_in_long_conversations():
    shares = []
    for conversation in json.loads(shared("data", "recall", "locomo-dev.json").read_bytes()):
        store = LocalMemoryStore(":memory:")
        await store.store_many(
            MemoryEntry(id=turn["id"], content=f"{turn['speaker']}: {turn['text']}")
            for turn in conversation["turns"]
        )
        for question in conversation["questions"]:
            found = {entry.id for entry in await store.recall(question["question"], k=10)}
            shares.append(fmean(turn in found for turn in question["evidence"]))
    assert fmean(shares) >= 0.74
