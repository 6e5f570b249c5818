import * as format from "../../model/format";
import { Phrase } from "../../model/text";
import { Icon } from "../../views/Icon";
import { Marked } from "../../views/lookup";
import type { ListedRun, RunMatch } from "./protocol";
import { fileName, outcomeOf, type Query, type Scores } from "./query";

const MOST_LABELS = 5;

export interface RunProps {
  run: ListedRun;
  scores?: Scores;
  match?: RunMatch | null;
  query: Query;
}

/** What a row of the run list says. */
export function RunFacts(props: RunProps) {
  const { run, match, query } = props;
  const { spans, errors, input_tokens, output_tokens, cost_usd } = run;
  const outcome = outcomeOf(run);
  // Errors and excerpts come on one line.
  const phrase = query.text.trim().replace(/\s+/g, " ");
  const marked = (text: string) =>
    phrase ? <Marked words={new Phrase(phrase).marks(text)} /> : text;
  return (
    <>
      <span class="wb-run-title">
        <span class="wb-run-mark" data-status={outcome}>
          {outcome === "finished" && <Icon name="ok" label={outcome} />}
          {outcome === "failed" && <Icon name="error" />}
          {outcome === "interrupted" && <Icon name={outcome} />}
          {outcome === "running" && <span class="wb-dot" />}
          {run.problem && outcome === "unknown" && <Icon name="warning" />}
        </span>
        <strong class="wb-name" title={run.name}>
          {run.name}
        </strong>
        {outcome !== "finished" && outcome !== "unknown" && (
          <span class="wb-tag" data-status={outcome}>
            {outcome}
          </span>
        )}
        <span class="wb-run-origin wb-clip" title={run.origin}>
          {fileName(run.origin)}
        </span>
      </span>
      <span class="wb-run-facts">
        <span>{when(run.started_at)}</span>
        <span>
          {run.duration_ms !== null && format.duration(run.duration_ms, run.duration_is_minimum)}
        </span>
        <span>{!!spans && format.plural(spans, "span")}</span>
        <span class="wb-errors">{!!errors && format.plural(errors, "error")}</span>
        <span>{input_tokens !== null && format.tokens(input_tokens, output_tokens)}</span>
        <span>
          {cost_usd !== null && `${run.unpriced_calls ? "≥ " : ""}${format.cost(cost_usd)}`}
        </span>
      </span>
      <span class="wb-run-more">
        {run.error && (
          <span class="wb-run-error wb-errors" title={run.error}>
            {marked(run.error)}
          </span>
        )}
        {run.problem && <span class="wb-errors">{run.problem}</span>}
        <Labels {...props} />
      </span>
      {match && (
        <span class="wb-run-match">
          <span class="wb-faint">{match.span_name}: </span>
          {marked(match.excerpt)}
        </span>
      )}
    </>
  );
}

function Labels({ run, scores = {}, query }: RunProps) {
  const figure = (value: Scores[string]) =>
    typeof value === "number" ? +value.toPrecision(10) : value;
  const all = [
    ...run.users.map((user) => ({ text: `user ${user}`, asked: user === query.user })),
    ...Object.entries(scores).map(([name, value]) => ({
      text: `${name} ${figure(value)}`,
      asked: name === query.score,
    })),
    ...run.tags.map((tag) => ({ text: tag, asked: tag === query.tag })),
  ];
  if (all.length === 0) return null;
  const texts = all.sort((a, b) => +b.asked - +a.asked).map(({ text }) => text);
  return (
    <span class="wb-run-labels" title={texts.join("\n")}>
      {texts.slice(0, MOST_LABELS).map((text) => (
        <span class="wb-tag wb-clip">{text}</span>
      ))}
      {texts.length > MOST_LABELS && <span class="wb-tag">+{texts.length - MOST_LABELS}</span>}
    </span>
  );
}

const clock = new Intl.DateTimeFormat(undefined, { timeStyle: "short" });
const thisYear = new Intl.DateTimeFormat(undefined, {
  month: "short",
  day: "numeric",
  hour: "numeric",
  minute: "numeric",
});

function when(ms: number): string {
  const [then, now] = [new Date(ms), new Date()];
  if (then.toDateString() === now.toDateString()) return clock.format(ms);
  return then.getFullYear() === now.getFullYear() ? thisYear.format(ms) : format.dateAndTime(ms);
}
