import json
import subprocess

import psutil
import pytest
from rocrate.rocrate import ROCrate

from tests.cli.stores import COMMAND
from tests.harness.sites import command, problem, write_site
from tests.support.processes import running_python
from tests.support.waiting import wait_until
from workbench import Workbench
from workbench.harness import Conductor, init_site
from workbench.harness.demo.standards import standards


@pytest.fixture(scope="module")
def wb():
    wb = Workbench()
    yield wb
    wb.close()


@pytest.fixture(scope="module")
def demo(tmp_path_factory, wb):
    with Conductor(init_site(tmp_path_factory.mktemp("demo")), workbench=wb) as conductor:
        yield conductor


def sample(demo, name):
    return demo.site.folder / "samples" / f"{name}.json"


async def test_each_agent_is_a_process_of_its_own(demo):
    found = await demo.agents()
    assert len({spec["pid"] for spec in found["agents"]}) == 4
    assert all(spec["url"].startswith("http://127.0.0.1:") for spec in found["agents"])


@pytest.mark.parametrize(
    ("language", "text"),
    [(None, "Hello"), ("cy", "Helo"), ("FR-ca", "Bonjour"), ("de_AT", "Hallo")],
)
async def test_it_greets(demo, language, text):
    done = await demo.invoke("example.hello", {"greeted_name": "Mira", "language": language})
    assert done.payload["greeting_text"] == f"{text}, Mira!"


async def test_the_samples(demo):
    greeted = await demo.invoke("example.hello", sample(demo, "hello.salutation"))
    assert greeted.payload["greeting_text"] == "Hello, Mira!"
    misdirected = await demo.invoke("advisor.quality", sample(demo, "hello.salutation"))
    assert problem(misdirected) == "input-not-accepted"
    review = (await demo.invoke("advisor.quality", sample(demo, "orda-record.metadata"))).payload
    serious = [
        (f["criterion"], f["severity"]) for f in review["findings"] if f["severity"] != "info"
    ]
    assert (review["score"], serious) == (0.769, [("licence_present", "error")])
    empty = await demo.invoke("advisor.standards", sample(demo, "empty.profile"))
    assert empty.envelope["outcome"]["reason_code"] == "insufficient_input"
    relayed = await demo.invoke("orchestrator.stub", sample(demo, "director.message"))
    assert relayed.payload["reply_text"] == "Hello, world!"
    assert [citation.label for citation in relayed.citations] == ["observed"] * 2


async def test_standards_cite_retrievals_in_the_journal(demo, wb):
    done = await demo.invoke("advisor.standards", sample(demo, "soil-chemistry.profile"))
    items = {
        (i["grounded_on"][0]["source_id"], i["kind"], i["target"]) for i in done.payload["items"]
    }
    assert items >= {
        ("local:agrovoc", "controlled_vocabulary", "dataset"),
        ("local:envo", "ontology", "dataset"),
        ("local:csv", "data_format", "dataset"),
        ("local:iso-8601", "field_format", "field:sampled_on"),
    }
    assert "model-compiled" in done.payload["searched"]["provenance"]
    assert len(done.record.sources.verified) == len(items)

    run = wb.get_run(done.run_id)
    spans = run.spans().set_index("span_id")
    (verdict,) = [r.data for r in wb.journal.read(run.id) if hasattr(r, "event_type")]
    assert (run.name, run.status, set(spans.status)) == ("advisor.standards", "finished", {"ok"})
    assert len(verdict["grounding"]["citations"]) == 2 * len(items)
    for citation in verdict["grounding"]["citations"]:
        span = spans.loc[citation["span_id"]]
        assert (citation["label"], span.kind) == ("observed", "retriever")
        assert span.attributes["dd.source_id"] == citation["source_id"]

    crate = ROCrate(done.folder)
    action = crate.get(f"#{done.id}")
    assert crate.root_dataset["conformsTo"].id == "https://w3id.org/ro/wfrun/process/0.5"
    assert (action.type, action["instrument"]["softwareVersion"]) == ("CreateAction", "0.1.0")
    assert action["agent"].id == done.envelope["acting_for"]["principal_id"]
    files = [each.id for each in (action["object"], *action["result"])]
    assert files == ["request.json", "envelope.json", "spans.jsonl"]
    for part in crate.data_entities:
        assert int(part["contentSize"]) == (done.folder / part.id).stat().st_size


async def test_a_deprecated_standard_is_dropped(demo):
    done = await demo.invoke("advisor.standards", {"title": "Causes of death and diseases"})
    cited = {citation.source_id for citation in done.citations}
    assert cited & {"local:icd-11", "local:icd-9"} == {"local:icd-11"}


@pytest.mark.parametrize(
    ("agent", "given", "reason"),
    [
        ("example.hello", {"greeted_name": "M", "language": "es"}, "capability_not_implemented"),
        ("advisor.quality", {"title": " ", "creators": []}, "insufficient_input"),
        ("advisor.standards", {"title": "Untitled dataset"}, "insufficient_input"),
        (
            "advisor.standards",
            {"media_types": [""], "fields": [{"name": ""}]},
            "insufficient_input",
        ),
        (
            "advisor.standards",
            {"fields": [{"name": "a", "field_description": "Xylophones", "field_format": "%d"}]},
            "no_candidates_retrieved",
        ),
        ("advisor.standards", {"title": "Xylophones"}, "no_candidates_retrieved"),
        ("advisor.standards", {"title": "Used"}, "no_qualifying_resource"),
        ("orchestrator.stub", {"message_text": "history of tea"}, "outside_agent_scope"),
        ("orchestrator.stub", {"message_text": "@orchestrator.stub hi"}, "not_applicable"),
    ],
)
async def test_it_abstains(demo, agent, given, reason):
    done = await demo.invoke(agent, given)
    assert (done.status, done.envelope["outcome"]["reason_code"]) == ("abstained", reason)


async def test_the_adviser_abstains_without_its_catalogue(harness_with):
    harness = harness_with([], admitted={"advisor.standards": "advise"})
    await harness.add(standards)
    done = await harness.invoke("advisor.standards", {"title": "Soil"})
    assert done.envelope["outcome"]["reason_code"] == "registry_unavailable"


@pytest.mark.parametrize(
    ("text", "child", "status"),
    [
        ("GREET Ada", "example.hello", "succeeded"),
        ("Which standards for soil?", "advisor.standards", "succeeded"),
        ("standards for xylophones", "advisor.standards", "abstained"),
        ("Review metadata for My survey", "advisor.quality", "succeeded"),
        ("@example.hello Ada", "example.hello", "succeeded"),
        ('@example.hello {"schema_class": "Other"}', "example.hello", "failed"),
    ],
)
async def test_the_orchestrator_relays_any_outcome(demo, text, child, status):
    done = await demo.invoke("orchestrator.stub", {"message_text": text})
    (made,) = done.envelope["delegations"]
    assert (made["delegated_agent_id"], made["delegated_status"]) == (child, status)
    assert done.status == "succeeded"


def test_the_commands_work_in_a_new_site(tmp_path):
    assert "model-compiled" in command(tmp_path, "init", "site").stdout
    site, message = tmp_path / "site", ["--input", "samples/director.message.json"]
    invoke = [*COMMAND, "invoke", "--agent", "orchestrator.stub", *message]
    done = subprocess.run(invoke, cwd=site, capture_output=True, text=True, timeout=200)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["payload"]["reply_text"] == "Hello, world!"
    assert "grounding: passed [delegation]" in done.stderr
    stored = {run["name"] for run in json.loads(command(site, "runs", "--json").stdout)}
    assert stored == {"orchestrator.stub", "example.hello"}


def test_the_exit_code_tells_a_failure_and_agents_are_listed(harness, tmp_path):
    (wrong := tmp_path / "in.json").write_text("{}")
    asked = ["invoke", "--agent", "stranger.none", "--input", wrong, "--input-type", "Other"]
    done = command(harness.site.folder, *asked)
    assert (done.exit_code, json.loads(done.stdout)["outcome"]["status"]) == (3, "failed")
    assert "accepts Question, not Other" in done.stderr
    assert "grounding and sources: no answer to check" in done.stderr
    assert "passed" not in done.stderr
    assert "stranger.input_only" in command(harness.site.folder, "agents").stdout


MORTAL = """
import os, signal
from pydantic import BaseModel
from workbench.harness import agent

class Order(BaseModel):
    die: bool

class Pulse(BaseModel):
    pid: int

@agent("mortal", version="1", grounding="none")
def mortal(order: Order) -> Pulse:
    print("An agent may print.", flush=True)
    if order.die:
        os.kill(os.getpid(), signal.SIGKILL)
    return Pulse(pid=os.getpid())
"""
OUTLIVED = """
    import asyncio, json, sys, time
    from workbench.harness import Conductor
    from workbench import Workbench
    (wb := Workbench()).instrument()
    conductor = Conductor(sys.argv[1], workbench=wb, write_crate=False)
    for die in (False, True, False):
        print(json.dumps(asyncio.run(conductor.invoke("mortal", {"die": die})).envelope))
    print(json.dumps(asyncio.run(conductor.agents())["unavailable"]))
    print(json.dumps([run.name for run in wb.runs()]))
    time.sleep(300)
"""


def test_a_killed_agent_fails_is_restarted_and_ends_with_a_killed_harness(tmp_path):
    (tmp_path / "mortal.py").write_text(MORTAL)
    (tmp_path / "gone.py").write_text("\nimport absent")
    write_site(tmp_path, [{"start": "mortal.py:mortal"}, {"start": "gone:x"}], {"mortal": "advise"})
    with running_python(OUTLIVED, tmp_path) as process:
        first, killed, again, lost, runs = (json.loads(process.stdout.readline()) for _ in range(5))
        agent = psutil.Process(again["payload"]["pid"])
    assert "closed the connection" in killed["problem"]["detail"]
    assert (tmp_path / "runs" / killed["invocation_id"] / "envelope.json").exists()
    assert first["payload"]["pid"] != agent.pid
    assert "No module named 'absent' (gone.py, line 2)" in lost["gone:x"]
    assert runs == ["mortal"] * 3, "The SDK's own spans must not make a run."
    wait_until(lambda: not agent.is_running(), "the agent to end")
