"""Recorded or imported runs, as cases."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from workbench.analysis.state import RunState
from workbench.analysis.transcript.lines import lines_of
from workbench.analysis.transcript.reading import read_transcript
from workbench.calls.messages import TextPart, ToolCallPart, ToolResultPart
from workbench.experiments.cases import Case, Cases
from workbench.experiments.errors import ExperimentError
from workbench.experiments.interceptors import ToolAnswer, TraceTools
from workbench.journal.annotation_store import AnnotationStore
from workbench.journal.reader import Reader
from workbench.replay.allowed import ToolPolicy, bare_name
from workbench.replay.tape import Tape
from workbench.replay.unserved import tool_name
from workbench.values.lenient import decoded

if TYPE_CHECKING:
    from workbench.core.run import Run

DATASET_SCORE = "dataset: "
"""With a dataset's name, the score of a run that is in it. Its comment is what is expected."""

TOOLS_FROM = "tools_from_run"
"""In a case's metadata, where it outlasts a slice, a filter and a file."""


class TraceCases(Cases):
    """Their tool calls are answered from their runs."""

    def __init__(self, runs: Sequence[Run], expected: dict[str, str] | None = None) -> None:
        self.runs = {run.id: run for run in runs}
        super().__init__(_case_of(run, (expected or {}).get(run.id)) for run in runs)


def traces_of(cases: Cases, own: Reader) -> dict[str, tuple[Reader, str]]:
    """By case: the run that answers its tools, and its store."""
    runs = cases.runs if isinstance(cases, TraceCases) else {}
    found = {}
    for case in cases:
        if run_id := str(case.metadata.get(TOOLS_FROM) or ""):
            reader = runs[run_id].reader if run_id in runs else own
            if reader.info(run_id) is None:
                raise ExperimentError(
                    f"The case {case.id!r} has its tools answered from the run {run_id!r}, which "
                    f"is not in this store. To let them run, remove its {TOOLS_FROM!r}."
                )
            found[case.id] = reader, run_id
    return found


def tools_of(reader: Reader, run_id: str, policy: ToolPolicy) -> TraceTools:
    tape = Tape(reader, run_id)
    roots = list(tape.state.spans.roots.values())
    steps = (span for span in tape.state.spans if span.kind == "step" and span.id in tape.takes)
    live = (s for s in steps if roots == [s] or any(each.kind == "llm" for each in s.subtree()))
    return TraceTools(tape.name, list(_tool_answers(tape)), policy, frozenset(s.name for s in live))


def dataset_members(reader: Reader, name: str) -> dict[str, str]:
    """What is expected of each run in it, oldest run first."""
    annotations, scored = AnnotationStore(reader), reader.store.annotations.revisions()
    found: dict[str, dict[str, str]] = {}
    for run in reversed(reader.runs()):
        for each in annotations.of(run.id) if run.id in scored else ():
            if each.name and each.name.startswith(DATASET_SCORE):
                found.setdefault(each.name.removeprefix(DATASET_SCORE), {})[run.id] = each.text
    if name not in found:
        known = f"There are: {', '.join(sorted(found))}." if found else "There are none yet."
        raise ExperimentError(f"No run has been added to a dataset named {name!r}. {known}")
    return found[name]


def _case_of(run: Run, expected: str | None) -> Case:
    given, output = _input_and_output(run.reader, run.id)
    if given is None:
        raise ExperimentError(f"The run {run.name!r} ({run.id}) shows no input to make a case of.")
    return Case(run.id, given, expected or output, {"run_name": run.name, TOOLS_FROM: run.id})


def _input_and_output(reader: Reader, run_id: str) -> tuple[Any, Any]:
    """Of its one outermost span, if that took a plain value. Or else of its conversation."""
    roots = list(RunState.read(reader, run_id).spans.roots.values())
    if len(roots) == 1 and roots[0].kind != "llm":
        told = roots[0].exchange(reader.resolve)
        given = told.input
        if given not in (None, {}) and not told.input_messages:
            # A traced function's one argument is recorded under its name.
            is_named = isinstance(given, dict) and len(given) == 1 and roots[0].name != "task"
            given = next(iter(given.values())) if is_named else given
            return given, told.output
    lines = [each for each in lines_of(read_transcript(reader, run_id)) if not each.turn.sub_agents]
    said = [each for each in lines if any(isinstance(part, TextPart) for part in each.parts)]
    asked = [each.text for each in said if each.role == "user"]
    last = max((at for at, each in enumerate(said) if each.role == "user"), default=0)
    answer = next((each.text for each in reversed(said[last:]) if each.role == "assistant"), None)
    if len(asked) < 2:
        return next(iter(asked), None), answer
    history = [each for each in said[: last + 1] if each.role in ("user", "assistant")]
    return [{"role": each.role, "content": each.text} for each in history], answer


def _tool_answers(tape: Tape) -> Iterator[ToolAnswer]:
    """From its tools' spans, and for a tool that has none, from what the model was told."""
    reader, run_id, known = tape.reader, tape.run_id, set()
    for span in tape.state.spans:
        take, error = tape.takes.get(span.id), span.error.text if span.error else None
        is_function = take is not None and take.start.kind == "function"
        is_asked = span.kind == "tool" or (is_function and span.kind in ("retriever", "step"))
        told = span.exchange(reader.resolve) if is_asked and span.end_status else None
        if told is None or (
            told.output is None and not (error or take or "output" in span.attributes)
        ):
            continue
        name, outer, effect = tool_name(span), span.parent, None
        if outer and outer.kind == "tool" and bare_name(tool_name(outer)) == bare_name(name):
            continue  # A framework's tool around an effect is one call, with one answer.
        if take and (end := take.end):
            if end.outcome not in ("returned", "raised"):
                continue
            effect = take.start.name, reader.resolve(end.result), reader.resolve(end.error)
        arguments = reader.resolve(take.start.arguments) if take else decoded(told.input) or {}
        known.add(name.removeprefix("execute_tool "))
        yield ToolAnswer(name, arguments, told.output, error, effect)
    parts = [part for each in read_transcript(reader, run_id).messages for part in each.parts]
    results = {part.id: part for part in parts if isinstance(part, ToolResultPart) and part.id}
    for part in parts:
        if isinstance(part, ToolCallPart) and part.name not in known and part.id in results:
            yield ToolAnswer(part.name, part.arguments or {}, results[part.id].result, None)
