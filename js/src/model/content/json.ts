import { diffArrays } from "diff";
import { isRecord } from "../values";
import { unfenced } from "./kind";

/** A number that a double would round, such as a long id. */
export class Digits {
  constructor(readonly source: string) {}
}

export interface KeyChange {
  change: "added" | "removed" | "changed";
  path: string;
  before?: unknown;
  after?: unknown;
}

const TIMEOUT_MS = 200;

export function readJson(text: string): { value: unknown } | { problem: string } {
  const exact = (_: string, value: unknown, context?: { source?: string }) =>
    typeof value === "number" && context?.source && /^-?\d{16,}$/.test(context.source)
      ? new Digits(context.source)
      : value;
  try {
    return { value: JSON.parse(unfenced(text), /\d{16}/.test(text) ? exact : undefined) };
  } catch (error) {
    return { problem: (error as Error).message };
  }
}

export const isBranch = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !(value instanceof Digits);

/** As JSON on one line, cut after about `room` characters. */
export function brief(value: unknown, room = 200): string {
  if (value instanceof Digits) return value.source;
  if (typeof value === "string" && value.length > room) value = `${value.slice(0, room)}…`;
  if (!isBranch(value)) return JSON.stringify(value);
  const listed = Array.isArray(value);
  let line = "";
  for (const key in value) {
    if (line) line += ", ";
    if (line.length >= room) {
      line += "…";
      break;
    }
    line += listed ? "" : `${JSON.stringify(key)}: `;
    line += brief(value[key], Math.max(0, room - line.length - 1));
  }
  return listed ? `[${line}]` : `{${line}}`;
}

export function isPlotlyFigure(value: unknown): boolean {
  if (!isRecord(value) || !isRecord(value.layout) || !Array.isArray(value.data)) return false;
  return value.data.every((trace) => isRecord(trace) && typeof trace.type === "string");
}

/** The order of keys makes no difference, and an item put into a list is one change. */
export function diffKeys(old: unknown, current: unknown): KeyChange[] {
  const changes: KeyChange[] = [];
  const compare = (path: string, before: unknown, after: unknown) => {
    if (before === undefined) changes.push({ change: "added", path, after });
    else if (after === undefined) changes.push({ change: "removed", path, before });
    else if (Array.isArray(before) && Array.isArray(after)) {
      for (const [from, to] of unequalItems(before, after)) {
        compare(`${path}[${to < 0 ? from : to}]`, before[from], after[to]);
      }
    } else if ([before, after].every((value) => isBranch(value) && !Array.isArray(value))) {
      const [was, now] = [before, after].map((value) => new Map(Object.entries(value as object)));
      for (const key of new Set([...(now?.keys() ?? []), ...(was?.keys() ?? [])])) {
        const step = /^[\p{L}_]\w*$/u.test(key) ? `.${key}` : `[${JSON.stringify(key)}]`;
        compare(path ? path + step : step.replace(/^\./, ""), was?.get(key), now?.get(key));
      }
    } else if (JSON.stringify(before) !== JSON.stringify(after)) {
      changes.push({ change: "changed", path, before, after });
    }
  };
  compare("", old, current);
  return changes;
}

/** Pairs of places, with -1 for an item that only one list has. */
function* unequalItems(before: unknown[], after: unknown[]): Generator<[number, number]> {
  const spelled = (items: unknown[]) => items.map((item) => JSON.stringify(item));
  const parts = diffArrays(spelled(before), spelled(after), { timeout: TIMEOUT_MS }) ?? [];
  let [from, to, fromEnd, toEnd] = [0, 0, 0, 0];
  function* pairs(): Generator<[number, number]> {
    while (from < fromEnd || to < toEnd)
      yield [from < fromEnd ? from++ : -1, to < toEnd ? to++ : -1];
  }
  for (const { added, removed, count } of parts) {
    if (!added && !removed) {
      yield* pairs();
      [from, to] = [from + count, to + count];
    }
    if (!added) fromEnd += count;
    if (!removed) toEnd += count;
  }
  [fromEnd, toEnd] = [before.length, after.length];
  yield* pairs();
}
