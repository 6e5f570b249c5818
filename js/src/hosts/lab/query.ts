// What a run list is asked to show, and the runs that it then shows.
import type { ListedRun, RunMatch, ScoreListing } from "./protocol";

export type Scores = ScoreListing["changed"][string];

/** All text, so that it can stand in an address. Empty means any. */
export const ANY_RUN = {
  text: "",
  outcome: "",
  cause: "",
  time: "",
  /** The first and the last day of the time "dates". */
  from: "",
  to: "",
  tag: "",
  user: "",
  score: "",
  /** Of the score: a label, or a comparison such as "< 0.5". */
  value: "",
  sort: "",
  reversed: "",
};

export type Query = typeof ANY_RUN;

export const isFiltered = (query: Query) =>
  Object.entries(query).some(([name, value]) => value && name !== "sort" && name !== "reversed");

/** From what was saved, or typed into an address. */
export function queryFrom(given: Record<string, unknown>): Query {
  const query = { ...ANY_RUN };
  for (const name of Object.keys(query) as (keyof Query)[]) {
    if (typeof given[name] === "string") query[name] = given[name];
  }
  const known = (value: string, all: string[]) => (all.includes(value) ? value : "");
  query.outcome = known(query.outcome, OUTCOMES);
  query.time = known(query.time, Object.keys(TIMES));
  query.sort = known(query.sort, Object.keys(SORT_KEYS));
  return query;
}

export const OUTCOMES = ["failed", "finished", "interrupted", "running"];

/** One that has ended may have failed, until it has been read. */
export function outcomeOf({ error, status, spans }: ListedRun): string {
  return error ? "failed" : status === "finished" && spans === null ? "unknown" : status;
}

export const TIMES = {
  hour: "Last hour",
  today: "Today",
  yesterday: "Yesterday",
  week: "Last 7 days",
  month: "Last 30 days",
  dates: "Between dates",
};

/** From and before. Days are the viewer's own, which may have 23 or 25 hours. */
function periodOf({ time, from, to }: Query, now: number): [number, number] {
  const midnight = (at: number | string, days: number) => {
    const day = new Date(at);
    return new Date(day.getFullYear(), day.getMonth(), day.getDate() + days).getTime();
  };
  const periods: Record<string, [number, number]> = {
    hour: [now - 3_600_000, Infinity],
    today: [midnight(now, 0), midnight(now, 1)],
    yesterday: [midnight(now, -1), midnight(now, 0)],
    week: [midnight(now, -6), Infinity],
    month: [midnight(now, -29), Infinity],
    dates: [midnight(`${from}T12:00`, 0) || -Infinity, midnight(`${to}T12:00`, 1) || Infinity],
  };
  return periods[time] ?? [-Infinity, Infinity];
}

type Test = (value: Scores[string]) => boolean;

/** Null for a comparison with something that is no number. */
export function scoreTest(typed: string): Test | null {
  const [, sign = "=", rest = ""] = /^\s*(<=|>=|!=|[<>≤≥≠]|==?)?\s*(.*)$/s.exec(typed) ?? [];
  const wanted = rest.trim().toLowerCase();
  if (!wanted) return () => true;
  const limit = Number(wanted.replace(/^(-?0?),/, "$1."));
  const equals: Test = (value) =>
    String(value).toLowerCase() === wanted || (typeof value !== "string" && +value === limit);
  if (sign.startsWith("=")) return equals;
  if (sign === "!=" || sign === "≠") return (value) => !equals(value);
  if (Number.isNaN(limit)) return null;
  const [below, including] = [/[<≤]/.test(sign), /[=≤≥]/.test(sign)];
  return (value) =>
    typeof value !== "string" && (+value === limit ? including : +value < limit === below);
}

export type ScoresOf = (run: ListedRun) => Scores | undefined;

const scoreIn = (scores: Scores | undefined, name: string) =>
  scores && Object.hasOwn(scores, name) ? (scores[name] ?? null) : null;

export const isTrial = ({ origin }: ListedRun) => /^trial [0-9a-f]{16}$/.test(origin);

/** By all but the text and the cause. Trials would bury the rest, so they have to be looked for. */
export function filtered(
  runs: Iterable<ListedRun>,
  query: Query,
  scoresOf: ScoresOf,
  now = Date.now(),
): ListedRun[] {
  const { outcome, tag, user, score } = query;
  const [from, before] = periodOf(query, now);
  const test = scoreTest(query.value);
  const passes = (value: Scores[string] | null) => value !== null && !!test?.(value);
  const listsTrials = isFiltered(query);
  return [...runs].filter(
    (run) =>
      (listsTrials || !isTrial(run)) &&
      (!outcome || outcomeOf(run) === outcome) &&
      run.started_at >= from &&
      run.started_at < before &&
      (!tag || run.tags.includes(tag)) &&
      (!user || run.users.includes(user)) &&
      (!score || passes(scoreIn(scoresOf(run), score))),
  );
}

export const fileName = (path: string) => path.split(/[\\/]/).at(-1) ?? "";

const described = new WeakMap<ListedRun, string>();

/** Those whose row holds every word, or in which the whole text was said. */
export function matching(
  runs: ListedRun[],
  text: string,
  matchOf: (run: ListedRun) => RunMatch | null | undefined,
): ListedRun[] {
  const words = text.toLowerCase().split(/\s+/).filter(Boolean);
  const holds = (run: ListedRun, word: string) => {
    if (!described.has(run)) {
      const own = [run.name, fileName(run.origin), outcomeOf(run), run.error];
      described.set(run, [own, run.tags, run.users, run.sessions].flat().join("\n").toLowerCase());
    }
    return described.get(run)?.includes(word) || (word.length > 3 && run.id.startsWith(word));
  };
  return runs.filter((run) => words.every((word) => holds(run, word)) || matchOf(run));
}

const sum = (a: number | null, b: number | null) => (a === null ? b : a + (b ?? 0));

type Key = (run: ListedRun, score: Scores[string] | null) => Scores[string] | null;

export const SORT_KEYS = {
  Started: (run) => run.started_at,
  Name: (run) => run.name,
  Outcome: outcomeOf,
  Duration: (run) => run.duration_ms,
  Spans: (run) => run.spans,
  Errors: (run) => run.errors,
  Tokens: (run) => sum(run.input_tokens, run.output_tokens),
  Cost: (run) => run.cost_usd,
  Score: (_, score) => score,
} satisfies Record<string, Key>;

export type SortKey = keyof typeof SORT_KEYS;

/** Words read from A, and figures from the largest. */
export function orderOf({ sort, reversed, score }: Query) {
  const by = ((sort !== "Score" || score) && sort) || "Started";
  return { by: by as SortKey, descending: (by !== "Name" && by !== "Outcome") === !reversed };
}

const collator = new Intl.Collator(undefined, { numeric: true });

/** Those that lack the figure come last either way, and ties go newest first. */
export function sorted(runs: ListedRun[], query: Query, scoresOf: ScoresOf): ListedRun[] {
  const { by, descending } = orderOf(query);
  const key: Key = SORT_KEYS[by];
  const compare = (a: ReturnType<Key>, b: ReturnType<Key>) => {
    if (a === null || b === null) return Number(a === null) - Number(b === null);
    const isLabel = Number(typeof a === "string") - Number(typeof b === "string");
    const rising = isLabel || (typeof a === "string" ? collator.compare(a, `${b}`) : +a - +b);
    return descending ? -rising : rising;
  };
  return runs
    .map((run) => ({ run, value: key(run, scoreIn(scoresOf(run), query.score)) }))
    .sort((a, b) => compare(a.value, b.value) || b.run.started_at - a.run.started_at)
    .map(({ run }) => run);
}

/** How many of the items have each value, the most common first. */
export function tally<Item>(
  items: Iterable<Item>,
  valuesOf: (item: Item) => readonly string[],
): [string, number][] {
  const counts = new Map<string, number>();
  for (const item of items) {
    for (const value of valuesOf(item)) counts.set(value, (counts.get(value) ?? 0) + 1);
  }
  return [...counts].sort((a, b) => b[1] - a[1]);
}
