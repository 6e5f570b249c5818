import type { CellRow, EventRow, MemoryRow, RecallRow, SpanRow, VersionRow } from "../protocol";
import { describeIncident, incidentOf } from "./incidents";

/** A record that changed something that a view shows. */
export type Stop =
  | { kind: "start" | "end"; row: SpanRow }
  | { kind: "event"; row: EventRow }
  | { kind: "memory"; row: MemoryRow }
  | { kind: "recall"; row: RecallRow }
  | { kind: "version"; row: VersionRow }
  | { kind: "cell"; row: CellRow };

/** The places on a run's timeline, by `seq`. Stepping passes over the records between them. */
export class Stops {
  readonly errors = new Set<number>();
  private readonly bySeq: (Stop | null)[] = [null];

  add(seq: number, stop: Stop): void {
    if (seq === 0) return;
    while (this.bySeq.length < seq) this.bySeq.push(null);
    this.bySeq[seq] = stop;
    if (stop.kind === "end" ? stop.row.failed : stop.kind === "cell" && stop.row.error) {
      this.errors.add(seq);
    }
  }

  remove(seq: number): void {
    this.bySeq[seq] = null;
  }

  /** The nearest before `seq`, or the start. */
  before(seq: number): number {
    let at = Math.min(seq, this.bySeq.length) - 1;
    while (at > 0 && !this.bySeq[at]) at--;
    return Math.max(at, 0);
  }

  after(seq: number): number | null {
    for (let at = seq + 1; at < this.bySeq.length; at++) if (this.bySeq[at]) return at;
    return null;
  }

  /** The last thing to have happened by `seq`. */
  at(seq: number): Stop | null {
    return this.bySeq[this.before(seq + 1)] ?? null;
  }

  timeAt(seq: number): number {
    const stop = this.at(seq) ?? this.at(this.after(0) ?? 0);
    return (stop?.kind === "end" ? stop.row.end : stop?.row.time) ?? 0;
  }
}

export function describeStop(stop: Stop | null): string {
  switch (stop?.kind) {
    case undefined:
      return "the starting state";
    case "start":
      return `${stop.row.name} started`;
    case "end":
      return `${stop.row.name} ${stop.row.failed ? "failed" : "ended"}`;
    case "event": {
      const incident = incidentOf(stop.row);
      return incident ? describeIncident(incident) : `event ${stop.row.event_type}`;
    }
    case "memory":
      if (!stop.row.entry) return "a memory was forgotten";
      return `a memory was ${stop.row.reason === "store" ? "stored" : "changed"}`;
    case "recall":
      return "memories were recalled";
    case "version": {
      const { name, version } = stop.row;
      return version === null ? `${name} was deleted` : `${name} v${version} was written`;
    }
    case "cell": {
      const { cell, source, error } = stop.row;
      return `cell ${cell} ${source !== null ? "started" : error ? "failed" : "ended"}`;
    }
  }
}
