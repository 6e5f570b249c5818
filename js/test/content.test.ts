import { describe, expect, test } from "vitest";
import { diffCells } from "../src/model/content/cells";
import { diffKeys, isPlotlyFigure, readJson } from "../src/model/content/json";
import { kindOf } from "../src/model/content/kind";
import { highlight } from "../src/model/content/syntax";
import { readTable } from "../src/model/content/table";
import { counterparts, markQuery } from "../src/model/content/words";
import { diffLines } from "../src/model/diff";

describe("a table", () => {
  const CELLS = [
    ["city", "share", "note"],
    ["Köln", "1,5", "a; b"],
    ["Lima", "2,25", 'say "hi"\nagain'],
  ];
  const saved = (delimiter: string) =>
    CELLS.map((row) =>
      row
        .map((cell) =>
          cell.includes(delimiter) || cell.includes('"') ? `"${cell.replaceAll('"', '""')}"` : cell,
        )
        .join(delimiter),
    ).join("\n");

  test.each([",", ";", "\t", "|"])("is the same however it is saved with %j", (delimiter) => {
    const text = saved(delimiter);
    for (const variant of [
      text,
      `\ufeff${text}\n`,
      `${text}\n`.replaceAll("\n", "\r\n"),
      text.replaceAll("\n", "\r"),
      `\n${text}\n\n${delimiter}${delimiter}\n`,
      "```csv\n" + text + "\n```\n",
      `sep=${delimiter}\n${text}`,
    ]) {
      expect(readTable(variant)).toEqual({ captions: [], header: CELLS[0], rows: CELLS.slice(1) });
    }
  });

  test.each([
    ["Sales\n\na;b\n1;2", ["Sales"], ["a", "b"], [["1", "2"]]],
    ["Sales,,\na,b,\n1,2,", ["Sales"], ["a", "b"], [["1", "2"]]],
    [",a\nx,1", [], ["", "a"], [["x", "1"]]],
    ["name\nAda\nAlan", [], ["name"], [["Ada"], ["Alan"]]],
    ["a,b\n1,2,3", [], ["a", "b", ""], [["1", "2", "3"]]],
    ["", [], [], []],
  ])("%j has the right header", (text, captions, header, rows) => {
    expect(readTable(text)).toEqual({ captions, header, rows });
  });
});

describe("a diff of cells", () => {
  const changes = (old: string, current: string) =>
    diffCells(readTable(old), readTable(current)).rows.map(({ change, number, cells, before }) =>
      [change, number, cells.join(), ...(before?.values() ?? [])].join(" "),
    );

  test("tells a changed cell from rows that came and went around it", () => {
    expect(changes("k,v,w\na,1,x\na,2,y\nc,3,z", "k;v;w\nnew;0;q\na;9;x\na;2;y")).toEqual([
      "added 1 new,0,q",
      "changed 2 a,9,x 1",
      "removed 3 c,3,z",
    ]);
  });

  test("follows a row that moved, if its first cell names it", () => {
    expect(changes("k,v\na,3\nb,2\nc,1", "k,v\nc,4\na,3\nb,2")).toEqual(["changed 1 c,4 1"]);
  });

  test("matches columns by name", () => {
    expect(changes("a,b\n1,2", "b,a\n2,1")).toEqual([]);
    expect(changes("a,b\n1,2", "a,c\n1,3")).toEqual(["same 1 1,3,2"]);
    const { columns } = diffCells(readTable("a,b\n1,2"), readTable("a,c\n1,3"));
    expect(columns.map(({ change }) => change)).toEqual(["same", "added", "removed"]);
  });

  test("pairs the rows of a large table in which nearly all changed", () => {
    const table = (factor: number) =>
      ["k,v", ...Array.from({ length: 20_000 }, (_, n) => `r${n >> 1},${n * factor}`)].join("\n");
    const rows = changes(table(1), table(2));
    expect([rows.length, rows.at(-1)]).toEqual([19_999, "changed 20000 r9999,39998 19999"]);
  }, 60_000);
});

describe("JSON", () => {
  const value = (text: string) => (readJson(text) as { value: unknown }).value;

  test("differs by keys and items, not by their order or place", () => {
    const changes = diffKeys(
      value('{"a": {"n": 1, "gone": null}, "list": [1, 2, 3], "x y": 1}'),
      value('\ufeff{"x y": "1", "list": [0, 1, 2, 3], "a": {"n": 2}, "constructor": 1}'),
    );
    expect(changes.map(({ change, path }) => `${change} ${path}`)).toEqual([
      'changed ["x y"]',
      "added list[0]",
      "changed a.n",
      "removed a.gone",
      "added constructor",
    ]);
  });

  test("says what is wrong with it, and knows a figure", () => {
    expect(value("```json\r\n[1]\r\n```\r\n")).toEqual([1]);
    expect(readJson("{oops")).toHaveProperty("problem");
    expect(isPlotlyFigure({ data: [{ type: "bar" }], layout: {} })).toBe(true);
    expect(isPlotlyFigure({ data: [1], layout: {} })).toBe(false);
  });
});

test("a type decides how a text is shown, and the suffix only without one", () => {
  expect(kindOf("a.md", "code", "")).toBe("code");
  expect(kindOf("a.TSV", "text", "")).toBe("table");
  expect(kindOf("a", "image", '<?xml version="1.0"?>\n<svg>')).toBe("svg");
  expect(kindOf("a.png", "image", "a description")).toBe("text");
});

test("highlighting keeps every character, on its own line", () => {
  const code = 'def f():\n    """two\n    lines"""\n\n    return 1  # <b>';
  for (const language of ["py", "js", "html", "sh", "go", "constructor", ""]) {
    const lines = highlight(code, language).map((words) => words.map(({ text }) => text).join(""));
    expect(lines.join("\n")).toBe(code);
  }
  const lines = highlight(code, "py");
  expect(lines[0]?.[0]).toEqual({ text: "def", type: "keyword" });
  expect(lines[2]?.[0]?.type).toContain("string");
});

test("a removed line is paired only with one that was added in its place", () => {
  const pairs = counterparts(diffLines("a\nb\nsame\n", "A\nsame\nnew\n") ?? []);
  expect(Object.fromEntries(pairs)).toEqual({ 0: 2, 2: 0 });
});

test("a passage marks whole words of the query", () => {
  const marked = markQuery("Köln, not Kölner: (köln)", "KÖLN (").filter((word) => word.marked);
  expect(marked.map((word) => word.text)).toEqual(["Köln", "köln"]);
});
