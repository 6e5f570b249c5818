import { useMemo } from "preact/hooks";
import { Tool } from "./parts";
import { orderOf, OUTCOMES, type Query, scoreTest, SORT_KEYS, tally, TIMES } from "./query";
import type { RunList } from "./runs";

/** The rarer ones are found by the search. */
const MOST_OPTIONS = 200;

export interface Querying {
  query: Query;
  onChange(change: Partial<Query>): void;
}

const capital = (word: string) => word.charAt(0).toUpperCase() + word.slice(1);

export function RunFilters({ list, query, onChange }: Querying & { list: RunList }) {
  const [runs, scores] = [list.runs.value, list.scores.value];
  const found = useMemo(() => {
    const offered = (counts: [string, number][]) =>
      counts
        .slice(0, MOST_OPTIONS)
        .map(([value]): [string, string] => [value, value])
        .sort(([a], [b]) => a.localeCompare(b));
    return {
      tag: offered(tally(runs.values(), (run) => run.tags)),
      user: offered(tally(runs.values(), (run) => run.users)),
      score: offered(tally(runs.keys(), (id) => Object.keys(scores.get(id) ?? {}))),
    };
  }, [runs, scores]);
  const choice = (name: keyof Query, options: [string, string][], also: Partial<Query> = {}) => {
    const value = query[name];
    const all = !value || options.some(([each]) => each === value) ? [] : [[value, value]];
    if (options.length === 0 && !value) return null;
    return (
      <select
        aria-label={capital(name)}
        data-set={!!value}
        value={value}
        onChange={(event) => onChange({ ...also, [name]: event.currentTarget.value })}
      >
        <option value="">Any {name}</option>
        {[...all, ...options].map(([each, title]) => (
          <option key={each} value={each}>
            {title}
          </option>
        ))}
      </select>
    );
  };
  const day = (name: "from" | "to", label: string) => (
    <input
      type="date"
      aria-label={label}
      title={label}
      value={query[name]}
      onChange={(event) => onChange({ [name]: event.currentTarget.value })}
    />
  );
  const outcomes = OUTCOMES.map((each): [string, string] => [each, capital(each)]);
  const { by, descending } = orderOf(query);
  return (
    <>
      {choice("outcome", outcomes, { cause: "" })}
      {choice("time", Object.entries(TIMES), { from: "", to: "" })}
      {query.time === "dates" && [day("from", "First day"), day("to", "Last day")]}
      {choice("tag", found.tag)}
      {choice("user", found.user)}
      {choice("score", found.score, { value: "" })}
      {query.score && (
        <input
          aria-label="Value"
          aria-invalid={!scoreTest(query.value)}
          placeholder="< 0.5, or a label"
          value={query.value}
          onInput={(event) => onChange({ value: event.currentTarget.value })}
        />
      )}
      <span class="wb-run-order">
        <select
          aria-label="Sort by"
          value={by}
          onChange={(event) => onChange({ sort: event.currentTarget.value, reversed: "" })}
        >
          {Object.keys(SORT_KEYS)
            .filter((name) => name !== "Score" || query.score)
            .map((name) => (
              <option key={name} value={name}>
                By {name === "Started" ? "start" : name.toLowerCase()}
              </option>
            ))}
        </select>
        <Tool
          icon={descending ? "down" : "up"}
          label="Reverse the order"
          hint={`${descending ? "Descending" : "Ascending"}: click to reverse`}
          onClick={() => onChange({ reversed: query.reversed ? "" : "yes" })}
        />
      </span>
      {query.score && !scoreTest(query.value) && (
        <span class="wb-note wb-errors" role="alert">
          Compare with a number, such as 0.5.
        </span>
      )}
    </>
  );
}
