import { expect, test, vi } from "vitest";
import { writeJson } from "../src/views/viewer/documents";
import { newId } from "../src/views/viewer/harness";
import { type Shape, shapeOf, textOf, Typed, valueOf } from "../src/views/viewer/shapes";

const object = (properties: object, required: string[] = []) => ({ properties, required });
const kinds = (shape: Shape) =>
  shape.kind === "group" ? shape.fields.map((field) => field.shape.kind) : [];
const sent = (schema: Record<string, unknown>, draft: unknown) =>
  JSON.parse(writeJson(valueOf(shapeOf(schema), draft, true, "input")));

test("what has no box of its own is written as JSON", () => {
  const schema = object({
    either: { anyOf: [{ type: "string" }, { type: "number" }] },
    itself: { $ref: "#" },
    elsewhere: { $ref: "other.json" },
    inherited: { $ref: "#/constructor" },
    anything: true,
    tuple: { type: "array", items: [{ type: "string" }] },
    maybe: { type: ["integer", "null"] },
  });
  expect(kinds(shapeOf(schema))).toEqual([...Array(6).fill("json"), "number"]);
});

test("references that double at each level give a form of limited size", () => {
  const definitions = Array.from({ length: 40 }, (_, level) => {
    const next = { $ref: `#/definitions/${level + 1}` };
    return [level, object({ left: next, right: next })];
  });
  const shape = shapeOf({ $ref: "#/definitions/0", definitions: Object.fromEntries(definitions) });
  const count = (each: Shape): number =>
    each.kind === "group" ? each.fields.reduce((sum, field) => sum + count(field.shape), 1) : 1;
  expect(count(shape)).toBeGreaterThan(100);
  expect(count(shape)).toBeLessThan(400);
});

test("a blank is left out, unless the schema needs a value there", () => {
  const fields = {
    tag: { const: "A" },
    flag: { type: "boolean" },
    words: { type: "array", items: { type: "string" } },
    note: { type: ["string", "null"] },
    place: object({ kind: { const: "town" }, name: { type: "string" } }, ["kind"]),
  };
  const cleared = { note: new Typed(""), place: { name: new Typed("") } };
  expect(sent(object(fields), cleared)).toEqual({});
  expect(sent(object(fields, Object.keys(fields)), cleared)).toEqual({
    tag: "A",
    flag: false,
    words: [],
    note: null,
    place: { kind: "town" },
  });
});

test("what was not touched is sent as it came", () => {
  const schema = object({
    size: { type: "number" },
    words: { type: "array", items: { type: "string" } },
  });
  const sample = { words: [" two\nlines", ""], unknown: { kept: null } };
  expect(sent(schema, { ...sample, size: new Typed("-.5e1") })).toEqual({ ...sample, size: -5 });
});

test("ids are UUIDv7", () => {
  const ids = new Set(Array.from({ length: 200 }, newId));
  const form = /^[\da-f]{8}-[\da-f]{4}-7[\da-f]{3}-[89ab][\da-f]{3}-[\da-f]{12}$/;
  expect([...ids].filter((id) => form.test(id))).toHaveLength(200);
});

test("a moment or a time of day has a picker, and is sent with its seconds and its offset", () => {
  vi.stubEnv("TZ", "America/St_Johns");
  const moment = shapeOf({ type: "string", format: "date-time" });
  const sent = valueOf(moment, new Typed("2030-01-31T14:05"), true, "at");
  expect([moment.kind, sent]).toEqual(["datetime-local", "2030-01-31T14:05:00-03:30"]);
  expect(textOf(moment, "2030-01-31T17:35:09Z")).toBe("2030-01-31T14:05:09");
  vi.stubEnv("TZ", "Asia/Kolkata");
  const time = shapeOf({ type: "string", format: "time" });
  expect(valueOf(time, new Typed("14:05"), true, "at")).toBe("14:05:00+05:30");
  expect(textOf(time, "08:35:00Z")).toBe("14:05");
  vi.unstubAllEnvs();
});
