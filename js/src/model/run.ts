import type { Head, SpanDetail, SpanRow, Totals } from "../protocol";
import { countUntil, detailAt, rowsAt } from "./past";
import { RunRows } from "./rows";

export { MAX_EVENTS, type StoredEntry } from "./rows";

/** A run at the moment that is shown. It reads from `all`, which holds the whole run. */
export class RunModel {
  readonly all: RunRows;
  private moment: number | null = null;
  private past: ReturnType<typeof rowsAt> | null = null;
  private pastOf: Head | null = null;

  constructor(head: Head) {
    this.all = new RunRows(head);
  }

  /** To just after the record `seq` or, with null, to the present. */
  seek(seq: number | null): void {
    if (seq === this.moment && this.pastOf === this.all.head) return;
    this.moment = seq;
    this.pastOf = this.all.head;
    this.past = seq === null ? null : rowsAt(this.all, seq);
    this.all.tree.seek(seq ?? Infinity);
  }

  get head(): Head {
    return this.all.head;
  }

  get totals(): Totals {
    return this.past ? this.tree.survey().totals : this.head.totals;
  }

  /** With those that are too old to be held. */
  get eventCount(): number {
    const { events } = this.all;
    const later = events.length - countUntil(events, this.moment ?? Infinity);
    return this.moment === 0 ? 0 : this.head.events - later;
  }

  get turnCount(): number {
    return this.transcript.turnsAt(this.moment ?? Infinity).length;
  }

  /** How many of `all.ui` there were. */
  get uiCount(): number {
    return countUntil(this.all.ui, this.moment ?? Infinity);
  }

  /** Some of its descendants may be on other pages, so their sum is unknown. */
  crossesPage({ seq, end_seq, kind }: SpanRow): boolean {
    const { page } = this.head;
    if (!page || kind === "llm") return false;
    return seq < page.first || (end_seq ?? Infinity) > (page.last ?? Infinity);
  }

  detail(span: string): SpanDetail | undefined {
    const detail = this.all.details.get(span);
    return detail && detailAt(detail, this.moment ?? Infinity);
  }

  get tree() {
    return this.all.tree;
  }

  get transcript() {
    return this.all.transcript;
  }

  get texts() {
    return this.all.texts;
  }

  get events() {
    return this.past?.events() ?? this.all.events;
  }

  get recalls() {
    return this.past?.recalls() ?? this.all.recalls;
  }

  get cells() {
    return this.past?.cells() ?? this.all.cells;
  }

  get entries() {
    return this.past?.entries() ?? this.all.entries;
  }

  get entryHistory() {
    return this.past?.entryHistory() ?? this.all.entryHistory;
  }

  get recallsByEntry() {
    return this.past?.recallsByEntry() ?? this.all.recallsByEntry;
  }

  get artifacts() {
    return this.past?.artifacts() ?? this.all.artifacts;
  }

  get bySpan() {
    return this.past?.bySpan ?? this.all.bySpan;
  }
}
