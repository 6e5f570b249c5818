import { useEffect, useState } from "preact/hooks";
import * as format from "../model/format";
import type { Compared, ComparedRun, Head, TextPair } from "../protocol";
import { ComparedSteps } from "./ComparedSteps";
import { useAsking, useRuns, useSession } from "./context";
import { Icon } from "./Icon";
import { Count, Empty, Progress, Section, Some, Switch } from "./parts";
import { SideBySide } from "./SideBySide";

/** Compares the run that is shown with one that the user picks: at first, the likeliest. */
export function CompareWith({ head }: { head: Head }) {
  const { comparing } = useSession();
  const { runs, refresh } = useRuns(head);
  const others = runs.filter((run) => run.name && run.id !== head.run?.id);
  const namesake = others.find((run) => run.name === head.run?.name);
  const named = typeof comparing.value === "string" ? comparing.value : null;
  const [chosen, choose] = useState(named ?? head.source?.run ?? namesake?.id ?? "");
  const asking = useAsking();
  useEffect(refresh, []);
  useEffect(() => {
    if (chosen) asking.ask({ type: "compare", run: chosen });
  }, [chosen]);
  return (
    <>
      <div class="wb-toolbar wb-compare-bar">
        <button class="wb-button" onClick={() => (comparing.value = false)}>
          <Icon name="back" /> Back
        </button>
        <select
          aria-label="Compare with"
          value={chosen}
          onChange={(event) => choose(event.currentTarget.value)}
        >
          <option value="" disabled>
            Compare with…
          </option>
          {chosen && !others.some(({ id }) => id === chosen) && (
            <option value={chosen}>
              with {asking.answer?.type === "compared" ? asking.answer.a.name : "…"}
            </option>
          )}
          {others.map(({ id, name, started }) => (
            <option key={id} value={id}>
              with {name} · {format.dateAndTime(started)}
            </option>
          ))}
        </select>
        <Progress of={asking} />
      </div>
      {asking.answer?.type === "compared" && <Comparison of={asking.answer} />}
      {!chosen && (
        <Empty icon="compare" title={others.length ? "Pick a run to compare with" : "No other run"}>
          Each <code>wb.record(name)</code> block, and each replay, is a run of its own.
        </Empty>
      )}
    </>
  );
}

export function ComparisonAlone({ of }: { of: Compared }) {
  return (
    <>
      <div class="wb-header wb-compare-bar">
        <strong class="wb-title">{of.a.name}</strong> →{" "}
        <strong class="wb-title">{of.b.name}</strong>
      </div>
      <Comparison of={of} />
    </>
  );
}

function Comparison({ of }: { of: Compared }) {
  const [part, setPart] = useState<"steps" | "answer" | "memory" | "artifacts">("steps");
  const labels: [string, string] = [`A · ${of.a.name}`, `B · ${of.b.name}`];
  const differing = of.statuses.filter((status) => status !== "same").length;
  const tab = (title: string, count: number) => [`${title} `, count > 0 && <Count of={count} />];
  const pairs = (shown: TextPair[], total: number, none: string) => (
    <div class="wb-pane-body wb-pairs" tabIndex={0}>
      {total === 0 && <Empty icon="ok" title={none} />}
      <Some of={shown} step={10}>
        {(pair) => (
          <Section title={pair.title}>
            <SideBySide pair={pair} labels={labels} />
          </Section>
        )}
      </Some>
      {total > shown.length && (
        <p class="wb-note">
          {format.number(total - shown.length)} more are in <code>run.diff(other)</code>.
        </p>
      )}
    </div>
  );
  const answers = (of.answer.a ?? of.answer.b) === null ? [] : [of.answer];
  return (
    <div class="wb-body wb-comparison" role="group" aria-label="Comparison">
      <Figures a={of.a} b={of.b} />
      <div class="wb-toolbar">
        <Switch
          label="What to compare"
          value={part}
          onChange={(chosen) => setPart(chosen)}
          options={[
            ["steps", tab("Steps", differing)],
            ["answer", tab("Answer", +of.answer.changed)],
            ["memory", tab("Memory", of.memory_changes)],
            ["artifacts", tab("Artifacts", of.artifact_changes)],
          ]}
        />
      </div>
      <div key={part} class="wb-body">
        {part === "steps" && <ComparedSteps of={of} labels={labels} />}
        {part === "answer" && pairs(answers, answers.length, "Neither run has an answer")}
        {part === "memory" && pairs(of.memory, of.memory_changes, "No difference in memory")}
        {part === "artifacts" &&
          pairs(of.artifacts, of.artifact_changes, "No difference in artifacts")}
      </div>
    </div>
  );
}

function Figures({ a, b }: { a: ComparedRun; b: ComparedRun }) {
  const figures = [
    ["Spans", "spans", format.number],
    ["Errors", "errors", format.number],
    ["Tokens in", "input_tokens", format.number],
    ["Tokens out", "output_tokens", format.number],
    ["Cost", "cost_usd", format.cost],
    ["Time", "duration_ms", format.duration],
  ] as const;
  return (
    <div class="wb-figures">
      {figures.map(([title, field, show]) => {
        const [from, to] = [a[field], b[field]];
        if (!from && !to) return null;
        const change = from === null || to === null ? 0 : to - from;
        const known = ({ [field]: value, unpriced }: ComparedRun) =>
          value === null
            ? "unknown"
            : `${field === "cost_usd" && unpriced ? "≥ " : ""}${show(value)}`;
        return (
          <div>
            <small>
              {title}{" "}
              {change !== 0 && <b>{`${change > 0 ? "+" : "−"}${show(Math.abs(change))}`}</b>}
            </small>
            <span>{from === to ? known(a) : `${known(a)} → ${known(b)}`}</span>
          </div>
        );
      })}
    </div>
  );
}
