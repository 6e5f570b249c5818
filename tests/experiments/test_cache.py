import openai
import pytest
from langchain_core.language_models import FakeListChatModel
from pydantic_ai import Agent
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

from tests.support.kernel import Kernel
from tests.support.model_server import ModelServer
from workbench import Workbench

CASES = [{"input": f"case {n}"} for n in range(31)]


async def test_one_more_case_pays_for_that_one_with_its_judge(wb, server, ask):
    def judged(output):
        return bool(ask(f"Is {output} good?"))

    first = await wb.evaluate(ask, CASES[:30], [judged], cache=True)
    second = await wb.evaluate(ask, CASES, [judged], cache=True)
    assert len(server.requests) == 62
    assert list(second.results().output)[:30] == list(first.results().output)
    assert (second.results().cost_usd > 0).tolist() == [False] * 30 + [True]
    assert "The cache saved $" in repr(second)


async def test_a_repeat_reuses_only_its_own_sample(wb, server, ask):
    first = await wb.evaluate(ask, CASES[:1], repeats=2, cache=True, concurrency=1)
    second = await wb.evaluate(ask, CASES[:1], repeats=3, cache=True)
    answers = [f"Answer {n} to case 0" for n in (1, 2, 3)]
    assert (list(first.results().output), list(second.results().output)) == (answers[:2], answers)


@pytest.mark.parametrize("stream", [False, True])
def test_a_later_process_is_served_each_sample_in_turn_while_tools_run(wb, server, ask, stream):
    ran = []
    with wb.record("first", cache=True):
        first = [ask("Hi", stream), ask("Hi", stream), wb.effect("tool")(ran.append)(1)]
    wb.close()
    with Workbench(store=wb.store_path) as later:
        with later.record("second", cache=True) as run:
            assert [
                ask("Hi", stream),
                ask("Hi", stream),
                later.effect("tool")(ran.append)(1),
            ] == first
            assert ask("Hi", stream) == "Answer 3 to Hi"
        assert list(later.effects(run)["mode"]) == ["cached", "cached", "recorded", "recorded"]
        assert (ran, run.summary().saved_usd) == ([1, 1], pytest.approx(2 * run.summary().cost_usd))
        with later.replay(run) as again:
            assert ask("Hi", stream) == first[0]
        assert len(again.report().served) == 1


def test_only_a_models_own_whole_answer_is_served(wb, server, ask):
    wb.instrument()
    server.failures = [500]
    with wb.record("spoiled"):
        with pytest.raises(openai.InternalServerError):
            ask("Hi")
        with wb.breakpoint(handler=lambda pause: pause.answer("Made up")):
            ask("Hi")
        with wb.breakpoint(handler=lambda pause: pause.resume(texts={0: "Edited"})):
            ask("Hi")
        elsewhere = openai.OpenAI(base_url=f"{server.url}/v1".replace("127.0.0.1", "localhost"))
        elsewhere.chat.completions.create(
            model="gpt-4o", messages=[{"role": "user", "content": "Hi"}]
        )
    with wb.record("cached", cache=True):
        assert ask("Hi") == "Answer 4 to Hi"


def test_the_magic_serves_cells_and_leaves_a_fork_live(tmp_path):
    with Kernel(tmp_path) as kernel:
        kernel.run_all(
            "%load_ext workbench\nmade = []",
            "ask = wb.effect('ask', kind='llm')(lambda text: made.append(text) or len(made))",
            "%workbench cache on",
            "first = ask('Hi')",
            "with wb.record('again') as run:\n    second = ask('Hi')",
            "with wb.replay(run, fork_at=wb.effects(run).span_id[0]):\n    forked = ask('Hi')",
            "%workbench cache off",
            "last = ask('Hi')",
        )
        assert kernel.evaluate("[first, second, forked, last]") == [1, 1, 2, 3]


@pytest.mark.parametrize("through", ["sdk", "pydantic"])
async def test_two_servers_on_one_machine_are_two_models(wb, server, through):
    async def ask(url):
        client = openai.AsyncOpenAI(base_url=f"{url}/v1")
        if through == "sdk":
            messages = [{"role": "user", "content": "Hi"}]
            return await client.chat.completions.create(model="gpt-4o", messages=messages)
        model = OpenAIChatModel("gpt-4o", provider=OpenAIProvider(openai_client=client))
        return await Agent(model).run("Hi")

    wb.instrument()
    with ModelServer() as tuned:
        for each in (server, tuned, server, tuned):
            with wb.record("asked", cache=True):
                await ask(each.url)
        assert (len(server.requests), len(tuned.requests)) == (1, 1)


def test_a_model_of_your_own_is_known_by_its_settings_and_its_prompt(wb):
    class Local:
        def __init__(self, heat):
            self.heat = heat

        @wb.effect(kind="llm")
        def ask(self, text):
            return f"{system} {text} {self.heat}"

    def asked(heat):
        with wb.record("asked", cache=True) as run:
            answers = Local(heat).ask("Hi"), FakeListChatModel(responses=[str(heat)]).invoke("Hi")
        return answers[0], answers[1].text, list(wb.effects(run)["mode"]).count("cached")

    wb.instrument()
    system = "Old"
    assert [asked(0), asked(1), asked(1)] == [
        ("Old Hi 0", "0", 0),
        ("Old Hi 1", "1", 0),
        ("Old Hi 1", "1", 2),
    ]
    system = "New"
    assert asked(1) == ("New Hi 1", "1", 1)


def test_a_call_that_adds_to_its_history_is_made_again(wb):
    chat = wb.effect("chat", kind="llm")(lambda history: history.append("Hello"))
    for _ in "12":
        with wb.record("chat", cache=True):
            chat(history := ["Hi"])
        assert history == ["Hi", "Hello"]


def test_an_answer_that_is_of_no_use_does_not_hide_a_later_one(wb, server, ask):
    key = "sk-ant-api03-" + "a1B2" * 20
    for secret in (key, f"{key}x", f"{key}x"):
        server.turns = ["Fine"]
        with wb.record("asked", cache=True):
            ask(secret)
    assert len(server.requests) == 2


def test_a_call_that_the_cache_has_stops_at_a_breakpoint(wb, ask):
    with wb.record("first", cache=True):
        ask("Hi")
    with wb.record("second", cache=True), wb.breakpoint(handler=lambda p: p.answer("Held")):
        assert ask("Hi") == "Held"


async def test_a_trial_pays_for_the_runs_that_its_task_records(wb, ask):
    def task(text):
        with wb.record("own"):
            return ask(text)

    cost = (await wb.evaluate(task, CASES[:1])).results().cost_usd[0]
    assert cost == wb.get_run("own").summary().cost_usd > 0
    recording = wb.record("open", cache=True)
    recording.open()
    assert ask("case 0") == "Answer 1 to case 0"
    recording.close()


def test_a_model_of_your_own_is_known_by_all_that_it_reads_but_its_tallies(wb):
    config, shots, log = {"system": "Old", "calls": 0}, [], []

    @wb.effect(kind="llm")
    def ask(text):
        config["calls"] += 1
        log.append(text)
        return f"{config['system']} {shots} {len(log)}"

    def asked():
        with wb.record("asked", cache=True):
            return ask("Hi")

    assert asked() == asked() == "Old [] 1"
    config["system"] = "New"
    assert asked() == "New [] 2"
    shots.append(7)
    assert asked() == "New [7] 3"


def test_a_setting_beside_a_count_by_name_is_no_tally(wb):
    config, uses = {"system": "Old", "Hi": 0}, {"Hi": 0}

    @wb.effect(kind="llm")
    def ask(text):
        config[text] += 1
        return config["system"]

    @wb.effect(kind="llm")
    def count(text):
        uses[text] += 1
        return text

    def asked():
        with wb.record("asked", cache=True):
            return ask("Hi"), count("Hi")

    assert asked() == ("Old", "Hi")
    config["system"] = "New"
    assert (asked(), uses) == (("New", "Hi"), {"Hi": 1})


async def test_cases_that_ask_the_same_keep_their_own_samples(wb, server, ask):
    async def outputs(*ids):
        cases = [{"id": each, "input": "A joke"} for each in ids]
        return list((await wb.evaluate(ask, cases, cache=True)).results().output)

    first = await outputs("a", "b", "c")
    assert await outputs("c", "b", "a") == first[::-1]
    assert sorted(await outputs("x", "y", "z")) == sorted(first)
    assert len(set(first)) == len(server.requests) == 3
