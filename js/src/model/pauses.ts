import type { EventRow, SpanRow } from "../protocol";
import type { RunModel } from "./run";
import { isRecord } from "./values";

/** A call's wait at a breakpoint, from the events that begin and end it. */
export interface Pause {
  id: string;
  span: string | null;
  kind: string;
  name: string;
  on: string;
  began: EventRow;
  ended?: EventRow;
}

const DONE: Record<string, string> = {
  resume: "continued",
  step: "stepped",
  answer: "answered",
  fail: "made to fail",
  retry: "retried",
  abort: "aborted",
};

export class Pauses {
  readonly all = new Map<string, Pause>();
  readonly bySpan = new Map<string | null, Pause[]>();
  readonly open = new Set<Pause>();
  private endedMs = 0;
  private since = 0;

  add(event: EventRow): void {
    const { event_type, data, span, time } = event;
    if (!isRecord(data) || !event_type.startsWith("debug.")) return;
    [this.endedMs, this.since] = [this.msUntil(time), time];
    const [id, kind, name, on] = [data.pause, data.kind, data.name, data.on].map(String);
    const known = this.all.get(id as string);
    if (event_type === "debug.paused") {
      const pause = { id, span, kind, name, on, began: event } as Pause;
      this.all.set(pause.id, pause);
      this.bySpan.set(span, [...(this.bySpan.get(span) ?? []), pause]);
      this.open.add(pause);
    } else if (known) {
      known.ended = event;
      this.open.delete(known);
    }
  }

  /** For how long any call has waited. */
  msUntil(now: number): number {
    return this.endedMs + (this.open.size > 0 ? Math.max(0, now - this.since) : 0);
  }
}

export function placeOf({ on, kind }: Pause): string {
  return `${on === "call" ? "before" : `at the ${on} of`} the ${kind}`;
}

/** What was decided, in a word, and with what. */
export function decisionOf({ ended }: Pause): { word: string; given: Record<string, unknown> } {
  const data = isRecord(ended?.data) ? ended.data : {};
  const own = ["pause", "on", "kind", "name", "action"];
  const given = Object.fromEntries(Object.entries(data).filter(([key]) => !own.includes(key)));
  const goesOn = data.action === "resume" || data.action === "step";
  const isEdited = goesOn && Object.keys(given).length > 0;
  return { word: isEdited ? "edited" : (DONE[String(data.action)] ?? "paused"), given };
}

const isCall = ({ kind }: SpanRow) => kind === "tool" || kind === "llm";

function rowsOfCell(run: RunModel, { cell }: SpanRow): SpanRow[] {
  return [...run.tree.nodes.values()]
    .map(({ latest }) => latest)
    .filter((row) => row.cell === cell);
}

/** Innermost first. */
function rowsAbove(run: RunModel, { id }: SpanRow): SpanRow[] {
  const rows = [];
  for (let node = run.tree.nodes.get(id)?.above; node; node = node.above) rows.push(node.latest);
  return rows;
}

/**
 * The last call that had ended when `span` began, or is around it. One that runs beside it is no
 * step back. Nor is one inside another call, since that would run again first.
 */
export function callBefore(run: RunModel, span: SpanRow): SpanRow | undefined {
  const around = new Set(rowsAbove(run, span));
  const whole = (inner: SpanRow) =>
    rowsAbove(run, inner).findLast((row) => row.effect && !around.has(row)) ?? inner;
  const isEarlier = (row: SpanRow) => around.has(row) || (row.end_seq ?? Infinity) < span.seq;
  const last = rowsOfCell(run, span).findLast(
    (row) => row.seq < span.seq && row.effect && isCall(row) && isEarlier(whole(row)),
  );
  return last && whole(last);
}

/** The names of the tools that ran from this span on, or around it. */
export function toolsFrom(run: RunModel, span: SpanRow): string[] {
  const later = rowsOfCell(run, span).filter((row) => row.seq >= span.seq);
  later.push(...rowsAbove(run, span));
  return [...new Set(later.filter(({ kind }) => kind === "tool").map(toolName))];
}

export const toolName = ({ name }: SpanRow) => name.replace(/^execute_tool /, "");
