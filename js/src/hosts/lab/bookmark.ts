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
] as const;

type Name = (typeof KEPT)[number];

/** The user's place in a cockpit, which is taken down whenever it is out of sight. */
export class Bookmark {
  private readonly values = new Map<Name, unknown>();
  private run: string | undefined;
  private moment: number | null = null;

  constructor(cell: number | null = null) {
    this.values.set("cell", cell);
  }

  select(span: string): void {
    this.values.set("span", span);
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
