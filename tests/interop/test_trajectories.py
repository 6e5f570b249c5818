"""ATIF, SWE-agent and mini-SWE-agent."""

import json

import pytest

from tests.interop.reading import asked, calls_of, counts_of, import_content, outline, spans_of
from workbench import TraceFileError
from workbench.analysis.summary import summarize


def atif(name, *steps, **fields):
    agent = {"name": name, "version": "1"}
    return {"schema_version": "ATIF-v1.7", "agent": agent, "steps": list(steps), **fields}


def acting(*results, calls=("c",), **fields):
    calls = [{"tool_call_id": each, "function_name": "run", "arguments": {}} for each in calls]
    step = {"source": "agent", "message": "on it", "tool_calls": calls}
    return step | {"observation": {"results": list(results)}, **fields}


def test_atif_subagents_are_embedded_or_in_the_folder_and_never_outside_it(tmp_path):
    folder = tmp_path / "trial"
    folder.mkdir()
    for place in (folder / "near.json", tmp_path / "far.json"):
        place.write_text(json.dumps(atif(place.stem, acting(calls=()))))
    paths = ("near.json", "../far.json", str(tmp_path / "far.json"), "absent.json")
    references = [{"trajectory_id": "in"}, *({"trajectory_path": path} for path in paths)]
    step = acting({"source_call_id": "c", "subagent_trajectory_ref": references})
    inner = atif("inner", acting(calls=()), trajectory_id="in")
    run = import_content(folder, atif("main", step, subagent_trajectories=[inner]))
    assert outline(run) == ["main", " chat", " run", "  inner", "   chat", "  near", "   chat"]


def test_atif_steps_that_are_no_model_calls_and_totals_that_stand_in(imported):
    image = {"type": "image", "source": {"media_type": "image/png", "path": "images/1.png"}}
    steps = [
        {"source": "user", "message": [image]},
        acting(calls=(), is_copied_context=True),
        acting({"source_call_id": "c", "content": "by code"}, llm_call_count=0),
        acting({"content": "one screen for both"}, calls="de"),
        acting(calls=()),
    ]
    totals = {"total_prompt_tokens": 90, "total_completion_tokens": 9, "total_cost_usd": 0.5}
    run = imported(atif("main", *steps, final_metrics=totals))
    assert outline(run) == ["main", " run", " chat", " run", " run", " chat"]
    history = asked(run, calls_of(run)[1])
    assert (history[0], history[-1]) == ("user: image/png", "user: one screen for both")
    summary = summarize(*run)
    assert (summary.input_tokens, summary.cost_usd, summary.unmetered_calls) == (90, 0.5, 0)


def test_an_atif_step_tells_when_it_began_and_not_how_long_it_took(imported):
    steps = [acting(calls=(), timestamp=f"2026-01-01T10:00:0{n}Z") for n in (0, 4)]
    root, first, _ = spans_of(imported(atif("main", *steps)))
    assert (root.duration_ms(0), first.duration_ms(0)) == (pytest.approx(4000), None)
    assert first.known_start == root.started_at
    with pytest.raises(TraceFileError, match="in step 2, the `source` is 'robot'"):
        imported(atif("main", steps[0], {"source": "robot"}))


def test_swe_agent_with_function_calls_a_retry_and_a_shortened_observation(imported):
    call = {"id": "c", "function": {"name": "bash", "arguments": '{"command": "ls"}'}}
    history = [
        {"role": "user", "content": "fix it"},
        {"role": "assistant", "content": "look", "action": "ls", "tool_calls": [call]},
        {"role": "tool", "content": "OBSERVATION: a.py", "tool_call_ids": ["c"]},
        {"role": "assistant", "content": "end", "action": "submit"},
    ]
    shortened = [*history[:2], history[2] | {"content": "(1 line omitted)"}]
    steps = [
        {"response": "look", "action": "ls", "observation": "a.py", "execution_time": 0.25},
        {"response": "garbled", "action": "", "observation": ""},
        {"response": "end", "action": "submit", "observation": "diff", "query": shortened},
        {"response": "Exit due to cost limit", "action": "", "observation": ""},
    ]
    config = json.dumps({"agent": {"model": {"name": "gpt-4o"}}})
    info = {"exit_status": "submitted (exit_cost)", "model_stats": {"tokens_sent": 50}}
    attempt = {"trajectory": steps, "history": history, "info": info, "replay_config": config}
    run, chat = imported({"attempts": [attempt]}), " chat gpt-4o"
    assert outline(run) == ["swe-agent (error)", chat, " bash", chat, chat, " submit"]
    assert asked(run, calls_of(run)[2])[1:] == ["assistant: look | bash", "tool: (1 line omitted)"]
    bash = calls_of(run, "tool")[0]
    assert (bash.duration_ms(0), bash.known_start, summarize(*run).duration_ms) == (250, None, None)
    assert counts_of(run)[-2] == 50


def test_mini_swe_agent(imported):
    reply = {"usage": {"prompt_tokens": 30, "completion_tokens": 3}}
    messages = [
        {"role": "user", "content": "fix it"},
        {"role": "assistant", "content": "So.\n```bash\nls\n```", "extra": {"response": reply}},
        {"role": "user", "content": "<returncode>2</returncode>\n<output>no</output>"},
        {"role": "exit", "content": "LimitsExceeded"},
    ]
    info = {"exit_status": "LimitsExceeded"}
    run = imported({"trajectory_format": "mini-swe-agent-1", "messages": messages, "info": info})
    assert outline(run) == ["mini-swe-agent (error)", " chat", " bash (error)"]
    assert counts_of(run)[-2:] == (30, 3)
