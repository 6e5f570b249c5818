import { batch, type Signal } from "@preact/signals";
import type { Session } from "../../model/session";

const KEPT = [
  "view",
  "query",
  "cell",
  "collapsed",
  "span",
  "event",
  "allEvents",
  "memoryList",
  "memory",
  "artifact",
  "raw",
  "wholeSession",
  "experiments",
] as const;

type Name = (typeof KEPT)[number];

/** Where to open a run. */
export interface Spot {
  /** Shows only what the cell of this execution count did. */
  cell?: number;
  span?: string | null;
  /** A record of that span, for a run that is shown a page at a time. */
  seq?: number | null;
  /** To search the run for. */
  text?: string;
}

/** The user's place in a cockpit, which is taken down whenever it is out of sight. */
export class Bookmark {
  private readonly values = new Map<Name, unknown>();
  private run: string | undefined;
  private moment: number | null = null;

  /** The record whose page is yet to be turned to. */
  seq: number | null;

  constructor({ cell, span, seq, text }: Spot = {}) {
    this.values
      .set("cell", cell ?? null)
      .set("span", span ?? null)
      .set("query", text ?? "");
    this.seq = seq ?? null;
  }

  keep(session: Session, run: string | undefined): void {
    this.run = run;
    this.moment = session.connection.moment.peek();
    for (const name of KEPT) this.values.set(name, session[name].peek());
  }

  apply(session: Session, run: string | undefined): void {
    batch(() => {
      session.showMoment(this.run === run ? this.moment : null);
      for (const [name, value] of this.values) (session[name] as Signal<unknown>).value = value;
      if (this.run && this.run !== run) leaveRun(session);
    });
  }
}

/** A cell's filter would hide the run that follows, which a later cell makes. */
export function leaveRun(session: Session): void {
  session.leaveRun();
  session.cell.value = null;
}
