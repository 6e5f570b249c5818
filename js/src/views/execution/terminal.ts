import type { SpanEventRow } from "../../protocol";
import { isRecord } from "../../model/values";

export interface Printed {
  stream: string;
  text: string;
}

// Colours, cursor moves, window titles and links, which mean nothing outside a terminal.
// eslint-disable-next-line no-control-regex
const ESCAPES = /\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(\x07|\x1b\\)?|.)|[\0-\x08\x0e-\x1f]/g;

/** Runs of whole lines by stream, where a carriage return has overwritten its line. */
export function transcript(moments: readonly SpanEventRow[]): Printed[] {
  const runs: Printed[] = [];
  const unfinished = new Map<string, Printed>();
  for (const { name: stream, attributes } of moments) {
    if (!isRecord(attributes) || typeof attributes.text !== "string") continue;
    let text = attributes.text;
    const last = runs.at(-1);
    const open = unfinished.get(stream);
    if (open && open !== last) {
      // The other stream came between two halves of a line.
      const end = text.indexOf("\n") + 1 || text.length;
      open.text += text.slice(0, end);
      if (open.text.endsWith("\n")) unfinished.delete(stream);
      text = text.slice(end);
    }
    if (!text) continue;
    const run = last?.stream === stream ? last : { stream, text: "" };
    if (run !== last) runs.push(run);
    run.text += text;
    if (text.endsWith("\n")) unfinished.delete(stream);
    else unfinished.set(stream, run);
  }
  return runs.map(({ stream, text }) => ({ stream, text: plain(text) }));
}

function plain(text: string): string {
  const lines = text.replace(ESCAPES, "").replace(/\n$/, "").split("\n");
  return lines.map((line) => line.split("\r").findLast(Boolean) ?? "").join("\n");
}
