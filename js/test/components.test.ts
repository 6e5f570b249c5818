import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { scoreFormat } from "../src/views/flow/marks";
import { Board } from "../src/views/ui/board";
import { chartSpec } from "../src/views/ui/chart";
import { conform } from "../src/views/ui/conform";
import { applyDelta } from "../src/views/ui/deltas";

// Python's deltas are held to the same cases.
const cases = JSON.parse(readFileSync(new URL("deltas.json", import.meta.url), "utf8"));

test.each(cases)("%j with %s at '%s'", (data, op, path, value, expected) => {
  const before = JSON.stringify(data);
  const apply = () => JSON.stringify(applyDelta(data, { op, path, value }));
  if (typeof expected === "string") expect(apply).toThrow(expected);
  else expect(apply()).toBe(JSON.stringify(expected));
  expect(JSON.stringify(data)).toBe(before);
});

test("a board goes back and forth without changing its rows or what it gave before", () => {
  const row = (method, data, id = "a") => ({ id, type: "table", method, data });
  const append = (value, id) => row("delta", { op: "append", path: "rows", value }, id);
  const rows = [row("init", { data: { rows: [] } }), append(1), append(2, "unknown"), append(3)];
  rows.push(row("remove", {}));
  const board = new Board();
  const seen = [2, 4, 1, 4, 5].map((count) => board.advance(rows, count).cards.get("a"));
  expect(seen.map((card) => card?.spec.data.rows)).toEqual([[1], [1, 3], [], [1, 3], undefined]);
});

test("data gets its defaults, or an error that names the field", () => {
  expect(conform("latex", { content: "x" })).toEqual({ content: "x", display: true });
  const task = { id: "a", title: "A", status: "done" };
  expect(() => conform("plan", { tasks: [task] })).toThrow("data.tasks.0.status must be one of");
  expect(() => conform("table", { columns: [], page_size: 0 })).toThrow("at least 1");
  expect(() => conform("text", "hello")).toThrow("data must be an object");
});

test("a missing date leaves a chart's axis one of time", () => {
  const series = [
    {
      name: "sales",
      points: [
        ["2030-01-01", 1],
        [null, 2],
      ],
    },
  ];
  expect(chartSpec({ chart_kind: "line", series })).toHaveProperty("encoding.x.type", "temporal");
});

test("a question that is put again has a card of its own, and each keeps its answer", () => {
  const asking = (value, seq) =>
    [["init"], ["asked"], ["answered", { state: "answered", value }]].map(([method, data]) => ({
      ...{ id: "a", type: "form", method, data, seq },
    }));
  const { cards } = new Board().advance([...asking("first", 1), ...asking("second", 2)], 6);
  expect([...cards.values()].map((card) => card.question.value)).toEqual(["first", "second"]);
});

test("scores get the decimals that tell them from each other and from their goal", () => {
  const written = (...scores) => scores.map(scoreFormat(scores));
  expect(written(0.9, 0.896, 0.901)).toEqual(["0.900", "0.896", "0.901"]);
  expect(written(0.3, 0.1 + 0.2, 0.75)).toEqual(["0.30", "0.30", "0.75"]);
  expect(written(100, 99.6)).toEqual(["100.0", "99.6"]);
});
