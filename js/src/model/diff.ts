import { diffWordsWithSpace, structuredPatch } from "diff";

export interface DiffLine {
  change: "added" | "removed" | "same" | "gap";
  text: string;
  before: number | null;
  after: number | null;
}

const TIMEOUT_MS = 1000;

/** The changed lines with some context, or null if the texts differ too much to align in time. */
export function diffLines(old: string, current: string): DiffLine[] | null {
  const patch = structuredPatch("", "", old, current, "", "", { context: 3, timeout: TIMEOUT_MS });
  if (!patch) return null;
  const lines: DiffLine[] = [];
  for (const hunk of patch.hunks) {
    let [before, after] = [hunk.oldStart, hunk.newStart];
    if (before > 1) lines.push({ change: "gap", text: "⋯", before: null, after: null });
    for (const line of hunk.lines) {
      const text = line.slice(1);
      if (line[0] === "+") lines.push({ change: "added", text, before: null, after: after++ });
      else if (line[0] === "-")
        lines.push({ change: "removed", text, before: before++, after: null });
      else if (line[0] === " ")
        lines.push({ change: "same", text, before: before++, after: after++ });
      else lines.push({ change: "gap", text: text.trim(), before: null, after: null });
    }
  }
  return lines;
}

export interface Words {
  text: string;
  marked: boolean;
}

const WORDS_TIMEOUT_MS = 150;
/** Characters. So few are quick to compare, and only a stalled page would time out. */
const ALWAYS_MARKED = 1000;
/** Below this share of text in common, marks are noise. */
const ALIKE = 0.25;

/** Each text in pieces, with those marked that the other lacks. */
export function diffWords(a: string, b: string): [Words[], Words[]] {
  const timeout = a.length + b.length < ALWAYS_MARKED ? Infinity : WORDS_TIMEOUT_MS;
  const changes = diffWordsWithSpace(a, b, { timeout }) ?? [];
  const same = changes.filter(({ added, removed }) => !added && !removed);
  const shared = same.reduce((sum, { value }) => sum + value.length, 0);
  if (2 * shared < ALIKE * (a.length + b.length)) {
    return [[{ text: a, marked: false }], [{ text: b, marked: false }]];
  }
  const side = (own: "added" | "removed", other: "added" | "removed") =>
    changes.filter((each) => !each[other]).map((each) => ({ text: each.value, marked: each[own] }));
  return [side("removed", "added"), side("added", "removed")];
}
