import type { CodePlace } from "../protocol";

const LITERAL = /(["'])(?:\\.|(?!\1).)*\1?/g;

/** The index of a place's line, which may have moved since: the nearest with the same text. */
export function lineNow(lines: string[], { line, source }: Pick<CodePlace, "line" | "source">) {
  const was = Math.max(0, Math.min(line, lines.length) - 1);
  // A span's line is stored without what its literals say.
  const fits = (text: string) => [text, text.replace(LITERAL, "$1…$1")].includes(source);
  const same = lines.flatMap((text, index) => (source && fits(text.trim()) ? [index] : []));
  return same.sort((a, b) => Math.abs(a - was) - Math.abs(b - was))[0] ?? was;
}

/** Installed or generated code is in no folder of the user's. */
export function isOwnCode({ file }: CodePlace): boolean {
  return !/^(<|(site|dist)-packages\/)/.test(file);
}

/** Where a file may be under a server's `root`, if its program was run in one of `folders`. */
export function pathsOf(file: string, folders: string[], root: string): string[] {
  if (file.split(/[/\\]/).includes("..")) return [];
  if (!/^(~?|[A-Za-z]:)\//.test(file)) {
    return [...new Set([...folders, ""])].map((folder) => (folder ? `${folder}/${file}` : file));
  }
  const prefix = root.replaceAll("\\", "/").replace(/\/?$/, "/");
  return root && file.startsWith(prefix) ? [file.slice(prefix.length)] : [];
}
