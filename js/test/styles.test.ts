import { readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";

// Chromium would restyle all of an element's descendants whenever it gains a child, anywhere in
// the page. `:where(:not(:first-child))` selects the same as `* + *`.
test("no rule selects the sibling of any element at all", () => {
  const sheets = readdirSync("src", { recursive: true }).filter((name) => name.endsWith(".css"));
  expect(sheets.length).toBeGreaterThan(5);
  expect(sheets.filter((name) => /\*\s*[+~]/.test(readFileSync(`src/${name}`, "utf8")))).toEqual(
    [],
  );
});
