import type { Words } from "./diff";
import { isRecord, markerOf } from "./values";

const BEFORE = 24;
const AFTER = 120;

/** A value as it is read and searched: without the quotes and escapes of JSON. */
export function plain(value: unknown, indent = ""): string {
  if (typeof value === "string") return value;
  const marker = markerOf(value);
  if (marker) return marker.preview ?? marker.label;
  if (!isRecord(value) && !Array.isArray(value)) return JSON.stringify(value ?? null);
  if (Object.keys(value).length === 0) return JSON.stringify(value);
  const line = ([key, item]: [string, unknown]) => {
    const nested = typeof item === "object" && item !== null && !markerOf(item);
    const text = plain(item, `${indent}  `);
    if (Array.isArray(value)) return `${indent}- ${nested ? text.trimStart() : text}`;
    return `${indent}${key}:${nested && text.startsWith(" ") ? "\n" : " "}${text}`;
  };
  return Object.entries(value).map(line).join("\n");
}

const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;

/** JSON text as data, with its numbers as they were written. Any other value as it is. */
export function asData(value: unknown): unknown {
  if (typeof value !== "string" || !/^\s*[[{]/.test(value)) return value;
  try {
    JSON.parse(value);
    return JSON.parse(value.replace(STRING_OR_NUMBER, (it) => (it[0] === '"' ? it : `"${it}"`)));
  } catch {
    return value;
  }
}

/** Text that is looked for as it is written, in any letter case. */
export class Phrase {
  private readonly pattern: RegExp;

  constructor(readonly text: string) {
    this.pattern = new RegExp(`(${text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")})`, "i");
  }

  count(text: string): number {
    return this.pattern.test(text) ? text.split(this.pattern).length >> 1 : 0;
  }

  marks(text: string): Words[] {
    return text.split(this.pattern).map((piece, at) => ({ text: piece, marked: at % 2 === 1 }));
  }

  /** The words around its first match. */
  excerpt(text: string): string | null {
    const at = text.search(this.pattern);
    if (at < 0) return null;
    return (at > BEFORE ? "…" : "") + text.slice(Math.max(0, at - BEFORE), at + AFTER);
  }
}
