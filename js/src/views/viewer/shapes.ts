// A JSON Schema as the boxes of a form, and what is typed into those as a value.
import { isBranch, readJson } from "../../model/content/json";
import { isRecord } from "../../model/values";
import { type Json, own, writeJson } from "./documents";

/** Past this many boxes the rest are written as JSON, since references can multiply them. */
const MOST_BOXES = 300;

/** The boxes for JSON Schema's formats of time. */
const PICKERS = { date: "date", "date-time": "datetime-local", time: "time" } as const;
type Calendar = (typeof PICKERS)[keyof typeof PICKERS];

export const hasPicker = (kind: string): kind is Calendar =>
  Object.values<string>(PICKERS).includes(kind);

export type Shape = { schema: Json; nullable: boolean } & (
  | { kind: "text" | Calendar | "number" | "checkbox" | "lines" | "json" | "fixed" }
  | { kind: "choice"; options: unknown[] }
  | { kind: "list"; item: Shape }
  | { kind: "group"; fields: { name: string; required: boolean; shape: Shape }[] }
);

/** Stands in a draft for the text of a box. All else in a draft is sent as it is. */
export class Typed {
  constructor(readonly text: string) {}
}

export function shapeOf(root: Json): Shape {
  let boxes = 0;

  function visit(given: unknown, required: boolean, within: string[], nullable = false): Shape {
    const schema = isRecord(given) ? given : {};
    const { $ref, allOf, anyOf, oneOf, ...rest } = schema;
    const base = { schema, nullable };
    if (++boxes > MOST_BOXES) return { ...base, kind: "json" };
    if (typeof $ref === "string") {
      const target = within.includes($ref) ? null : pointed(root, $ref);
      if (!isRecord(target)) return { ...base, kind: "json" };
      return visit({ ...target, ...rest }, required, [...within, $ref], nullable);
    }
    const branches = allOf ?? anyOf ?? oneOf;
    if (Array.isArray(branches) && !schema.type) {
      const real = branches.filter((each) => each?.type !== "null");
      if (real.length !== 1) return { ...base, kind: "json" };
      return visit({ ...real[0], ...rest }, required, within, branches.length > 1);
    }
    const types = [schema.type ?? (schema.properties ? "object" : [])].flat();
    const [type, ...others] = types.filter((each) => each !== "null");
    base.nullable ||= types.includes("null");
    if ("const" in schema) {
      return required
        ? { ...base, kind: "fixed" }
        : { ...base, kind: "choice", options: [schema.const] };
    }
    if (Array.isArray(schema.enum)) return { ...base, kind: "choice", options: schema.enum };
    switch (others.length === 0 && type) {
      case "string":
        return { ...base, kind: own<Calendar>(PICKERS, String(schema.format)) ?? "text" };
      case "integer":
      case "number":
        return { ...base, kind: "number" };
      case "boolean":
        // A checkbox can't say "not given".
        return required || typeof schema.default === "boolean"
          ? { ...base, kind: "checkbox" }
          : { ...base, kind: "choice", options: [true, false] };
      case "array": {
        const item = visit(schema.items, true, within);
        if (item.kind === "text") return { ...base, kind: "lines" };
        return item.kind === "json" ? { ...base, kind: "json" } : { ...base, kind: "list", item };
      }
      case "object": {
        if (!isRecord(schema.properties)) break;
        const needed = Array.isArray(schema.required) ? schema.required : [];
        const fields = Object.entries(schema.properties).map(([name, field]) => {
          const required = needed.includes(name);
          return { name, required, shape: visit(field, required, within) };
        });
        return { ...base, kind: "group", fields };
      }
    }
    return { ...base, kind: "json" };
  }

  return visit(root, true, ["#"]);
}

function pointed(root: Json, ref: string): unknown {
  if (!ref.startsWith("#/")) return null;
  const names = ref.split("/").slice(1);
  return names.reduce<unknown>(
    (at, name) => isRecord(at) && own(at, name.replaceAll("~1", "/").replaceAll("~0", "~")),
    root,
  );
}

export const fieldsIn = (draft: unknown): Json =>
  isBranch(draft) && !Array.isArray(draft) ? draft : {};

export function textOf(shape: Shape, draft: unknown): string {
  if (draft instanceof Typed) return draft.text;
  if (draft === undefined || draft === null) return "";
  if (shape.kind === "json") return writeJson(draft, 2);
  if (shape.kind === "datetime-local") return onTheClock(new Date(String(draft)));
  if (shape.kind === "time") return onTheClock(new Date(`${today()}T${draft}`)).slice(11);
  if (shape.kind === "lines" && Array.isArray(draft)) return draft.join("\n");
  return typeof draft === "string" ? draft : writeJson(draft);
}

/** As a picker shows it: in the viewer's time zone, and without seconds if there are none. */
function onTheClock(moment: Date): string {
  const shifted = new Date(moment.getTime() - moment.getTimezoneOffset() * 60_000);
  return Number.isNaN(shifted.getTime())
    ? ""
    : shifted.toISOString().slice(0, 19).replace(/:00$/, "");
}

const today = () => onTheClock(new Date()).slice(0, 10);

/** RFC 3339 demands the seconds and the offset that a picker leaves out. */
function withOffset(local: string): string {
  const minutes = -new Date(local).getTimezoneOffset();
  const offset = new Date(Math.abs(minutes) * 60_000).toISOString().slice(11, 16);
  return `${local}${/T\d\d:\d\d$/.test(local) ? ":00" : ""}${minutes < 0 ? "-" : "+"}${offset}`;
}

export function parse(text: string, name: string): unknown {
  const read = readJson(text);
  if ("problem" in read) throw new Error(`${name} is not valid JSON: ${read.problem}`);
  return read.value;
}

/** What is left blank is left out, and so is `undefined`. Throws if a box has faulty JSON. */
export function valueOf(shape: Shape, draft: unknown, required: boolean, name: string): unknown {
  if (draft instanceof Typed) draft = typedValue(shape, draft.text, name);
  if (draft === undefined && !required) return undefined;
  if (draft === undefined && shape.nullable) return null;
  if (shape.kind === "group" && (draft === undefined || draft === fieldsIn(draft))) {
    const given = fieldsIn(draft);
    if (!required && isCleared(given)) return undefined;
    const values = shape.fields.map((field) => [
      field.name,
      valueOf(field.shape, own(given, field.name), field.required, field.name),
    ]);
    return { ...given, ...Object.fromEntries(values) };
  }
  if (shape.kind === "list" && Array.isArray(draft)) {
    const items = draft.map((item) => valueOf(shape.item, item, true, name));
    return items.filter((item) => item !== undefined);
  }
  if (draft !== undefined) return draft;
  if (shape.kind === "fixed") return shape.schema.const;
  if (shape.kind === "checkbox") return shape.schema.default === true;
  return shape.kind === "list" || shape.kind === "lines" ? [] : undefined;
}

/** Whether something was typed there, and all of it has been taken out again. */
export function isCleared(draft: unknown): boolean {
  if (draft instanceof Typed) return draft.text === "";
  const parts = Object.values(fieldsIn(draft));
  return draft === undefined || (parts.length > 0 && parts.every(isCleared));
}

function typedValue({ kind }: Shape, text: string, name: string): unknown {
  if (kind === "text" || kind === "date") return text || undefined;
  if (!text.trim()) return undefined;
  if (kind === "datetime-local") return withOffset(text);
  if (kind === "time") return withOffset(`${today()}T${text}`).slice(11);
  if (kind === "lines") return text.split("\n").flatMap((line) => line.trim() || []);
  return kind === "number" && !/^-?[1-9]\d*$/.test(text) ? Number(text) : parse(text, name);
}
