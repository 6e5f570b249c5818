import { expect, test } from "vitest";
import { lineNow, pathsOf } from "../src/model/code";

test("a line is followed to where it has moved", () => {
  const lines = ["pay()", "", "", "def f():", "    pay()"];
  expect(lineNow(lines, { line: 4, source: "pay()" })).toBe(4);
  expect(lineNow(lines, { line: 2, source: "gone()" })).toBe(1);
  expect(lineNow(lines, { line: 90, source: "" })).toBe(4);
});

test("a file is looked for only under the server's root", () => {
  expect(pathsOf("a.py", ["shop", "shop"], "~")).toEqual(["shop/a.py", "a.py"]);
  expect(pathsOf("~/work/lib/a.py", ["shop"], "~/work")).toEqual(["lib/a.py"]);
  expect(pathsOf("/srv/a.py", [], "/")).toEqual(["srv/a.py"]);
  expect(pathsOf("~/workshop/a.py", [], "~/work")).toEqual([]);
  expect(pathsOf("../a.py", ["shop"], "~")).toEqual([]);
});
