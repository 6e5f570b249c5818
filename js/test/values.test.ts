import { expect, test } from "vitest";
import { diffLines } from "../src/model/diff";
import { cost, duration } from "../src/model/format";
import { oneLine, parsed } from "../src/model/values";

test("NaN and the infinities differ from each other and from null", () => {
  const floats = ["nan", "inf", "-inf"].map((value) => ({ $wb: "float", value }));
  expect(oneLine([...floats, null])).toBe("[NaN, Infinity, -Infinity, null]");
});

test("a large value is a preview with its size", () => {
  const blob = { $wb: "blob", hash: "h", size: 5_000_000, preview: "iVBOR" };
  expect(oneLine({ image: blob })).toBe("{image: iVBOR… ‹cut, 5.0 MB in all›}");
});

test("a long list stays near the room that it is given", () => {
  expect(oneLine(Array(10_000).fill("word"), 50).length).toBeLessThan(70);
});

test("JSON text is parsed, unless that would change a number", () => {
  expect(parsed('{"a": 1}')).toEqual({ a: 1 });
  for (const text of ["[not json", '{"id": 12345678901234567890}']) expect(parsed(text)).toBe(text);
});

test("figures never round into the wrong unit, or to zero", () => {
  expect([0.5, 999.7, 59_990, 3_600_000].map((ms) => duration(ms))).toEqual([
    "0.50 ms",
    "1.0 s",
    "1 min 0 s",
    "1 h 0 min",
  ]);
  expect([0.00001, 0.031, 12].map(cost)).toEqual(["<$0.0001", "$0.031", "$12.00"]);
});

test("a diff numbers the lines of both versions", () => {
  expect(diffLines("a\nb\n", "a\nc\n").map(Object.values)).toEqual([
    ["same", "a", 1, 1],
    ["removed", "b", 2, null],
    ["added", "c", null, 2],
  ]);
  expect(diffLines("a", "a")).toEqual([]);
});

test("a cost reads the same in whatever order it was summed", () => {
  const added = Array.from({ length: 41 }, () => 0.0035).reduce((sum, each) => sum + each);
  expect(added).not.toBe(0.1435);
  expect(cost(added)).toBe(cost(0.1435));
});
