import { expect, test } from "vitest";
import type { ListedRun, RunSearchRequest } from "../src/hosts/lab/protocol";
import { ANY_RUN, filtered, matching, type Query, queryFrom } from "../src/hosts/lab/query";
import { scoreTest, sorted } from "../src/hosts/lab/query";
import { Search } from "../src/hosts/lab/search";

const at = (day: number, hour: number, minute = 0) => +new Date(2026, 2, day, hour, minute);
const NOW = at(9, 10);

const run = (name: string, started_at: number, cost_usd: number | null, more = {}) =>
  ({
    ...{ name, started_at, cost_usd, spans: 1, error: null, tags: [], users: [], sessions: [] },
    ...{ id: `abcdef-${name}`, origin: "/projects/eval.py", status: "finished", ...more },
  }) as unknown as ListedRun;

const runs = [
  run("Try 10", at(7, 23, 59), 0, { tags: ["prompt=v2"], users: ["ada"] }),
  run("try 9", at(8, 0), null, { error: "TimeoutError: slow", sessions: ["s-17"] }),
  run("base", at(8, 23, 59), 2, { status: "interrupted" }),
  run("copy", at(9, 9, 30), 2, { spans: null }),
];
const SCORES = new Map<string, Record<string, number | boolean | string>>([
  ["Try 10", { quality: 0.5, good: true }],
  ["try 9", { quality: 0.25, good: false }],
  ["base", { quality: "n/a" }],
]);
const scoresOf = ({ name }: ListedRun) => SCORES.get(name);

function names(asked: Partial<Query>, said = "") {
  const query = { ...ANY_RUN, ...asked };
  const kept = sorted(filtered(runs, query, scoresOf, NOW), query, scoresOf);
  const match = { span: "", span_name: "", seq: 1, excerpt: "" };
  return matching(kept, query.text, ({ name }) => (name === said ? match : null)).map(
    (r) => r.name,
  );
}

test("names sort as people count, and an unknown figure comes last either way", () => {
  expect(names({ sort: "Name" })).toEqual(["base", "copy", "try 9", "Try 10"]);
  expect(names({ sort: "Cost" })).toEqual(["copy", "base", "Try 10", "try 9"]);
  expect(names({ sort: "Cost", reversed: "yes" })).toEqual(["Try 10", "copy", "base", "try 9"]);
  expect(names({ sort: "Score", score: "good", reversed: "yes" })).toEqual(["try 9", "Try 10"]);
});

test("a search needs every word in the row, or the whole text to have been said", () => {
  expect(names({ text: " TRY  eval.py finished" })).toEqual(["Try 10"]);
  for (const text of ["failed", "timeout", "s-17"]) expect(names({ text })).toEqual(["try 9"]);
  expect(names({ text: "abcdef-b" })).toEqual(["base"]);
  expect(names({ text: "projects" })).toEqual([]);
  expect(names({ text: "ada" }, "copy")).toEqual(["copy", "Try 10"]);
});

test("a run that failed, or has not been read, is not among the finished", () => {
  expect(names({ outcome: "failed" })).toEqual(["try 9"]);
  expect(names({ outcome: "finished" })).toEqual(["Try 10"]);
});

test("days run from the viewer's midnight to the next", () => {
  expect(names({ time: "yesterday" })).toEqual(["base", "try 9"]);
  for (const time of ["today", "hour"]) expect(names({ time })).toEqual(["copy"]);
  expect(names({ time: "dates", to: "2026-03-07" })).toEqual(["Try 10"]);
  expect(names({ time: "dates", from: "2026-03-08", to: "2026-03-08" })).toEqual(["base", "try 9"]);
});

test("tags, users and scores keep their runs", () => {
  expect(names({ tag: "prompt=v2", user: "ada" })).toEqual(["Try 10"]);
  const scored = (value: string, score = "quality") => names({ score, value });
  expect(scored("")).toEqual(["base", "try 9", "Try 10"]);
  for (const value of ["< 0.5", "<=0,25", ".25", "== 0.250"])
    expect(scored(value)).toEqual(["try 9"]);
  expect(scored("≥ 0.5")).toEqual(["Try 10"]);
  expect(scored("N/A")).toEqual(["base"]);
  expect(scored("!= 0.5")).toEqual(["base", "try 9"]);
  expect(scored("False", "good")).toEqual(["try 9"]);
  expect(scored("", "constructor")).toEqual([]);
  expect(scoreTest("< high")).toBeNull();
});

test("a query from an address keeps only what it knows", () => {
  const given = { sort: "constructor", time: "toString", outcome: "failed", tag: 3, other: "x" };
  expect(queryFrom(given)).toEqual({ ...ANY_RUN, outcome: "failed" });
});

test("the server is asked about each run once, until the text or the run's status changes", () => {
  const [search, sent] = [new Search(), [] as RunSearchRequest[]];
  const [a, b] = [run("a", 0, 0), run("b", 0, 0, { status: "running" })];
  const answer = (id: number, { id: run }: ListedRun, paused = false) =>
    search.receive({ type: "searched", id, results: { [run]: null }, paused, problem: null });
  search.connect((request) => sent.push(request));
  search.cover("tea", [a, b]);
  answer(1, a);
  search.cover("tea", [run("new", 0, 0), a, b]);
  answer(1, b);
  search.cover("tea", [a, b]);
  search.cover("tea", [a, { ...b, status: "finished" }]);
  search.cover("milk", [a, b]);
  answer(2, b);
  answer(4, a, true);
  search.cover("milk", [a, b]);
  search.paused.value = false;
  search.cover("milk", [a, b]);
  const asked = sent.map(({ text, runs }) => `${text}:${runs.map((id) => id.at(-1))}`);
  expect(asked).toEqual(["tea:a,b", "tea:b", ":", "milk:a,b", "milk:b"]);
});
