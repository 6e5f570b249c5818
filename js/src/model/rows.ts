import type {
  CellRow,
  Entry,
  EventRow,
  Frame,
  Head,
  MemoryRow,
  RecallRow,
  SpanDetail,
  SpanRow,
  Text,
  UiRow,
  VersionRow,
} from "../protocol";
import { addTo, rowsOf } from "./collections";
import { Pauses } from "./pauses";
import { type Stop, Stops } from "./stops";
import { Transcript } from "./transcript";
import { SpanTree } from "./tree";

export const MAX_EVENTS = 200_000;

export type StoredEntry = MemoryRow & { entry: Entry };

/** All the rows of one run, with the indexes that link them to their spans. */
export class RunRows {
  readonly stops = new Stops();
  readonly tree = new SpanTree();
  readonly transcript = new Transcript();
  readonly pauses = new Pauses();
  events: EventRow[] = [];
  readonly recalls: RecallRow[] = [];
  readonly cells: CellRow[] = [];
  readonly ui: UiRow[] = [];
  /** The entries that exist now, and every change to each entry that ever did. */
  readonly entries = new Map<string, StoredEntry>();
  readonly entryHistory = new Map<string, MemoryRow[]>();
  readonly recallsByEntry = new Map<string, RecallRow[]>();
  /** Each artifact's versions and deletions, oldest first. */
  readonly artifacts = new Map<string, VersionRow[]>();
  readonly bySpan = {
    events: new Map<string, EventRow[]>(),
    memory: new Map<string, MemoryRow[]>(),
    recalls: new Map<string, RecallRow[]>(),
    versions: new Map<string, VersionRow[]>(),
  };
  /** The `seq` up to which rows are held. Frames may overlap. */
  private seq = -1;

  constructor(
    public head: Head,
    readonly details = new Map<string, SpanDetail>(),
    readonly texts = new Map<string, Text>(),
  ) {}

  apply(frame: Frame): void {
    const fresh = <Row extends Stop["row"]>(columns: Frame["events"], kind: Stop["kind"]) => {
      const rows = rowsOf<Row>(columns).filter((row) => row.seq > this.seq);
      for (const row of rows) this.stops.add(row.seq, { kind, row } as Stop);
      return rows;
    };

    for (const row of rowsOf<SpanRow>(frame.spans)) this.putSpan(row);
    for (const row of fresh<EventRow>(frame.events, "event")) this.addEvent(row);
    for (const row of fresh<MemoryRow>(frame.memory, "memory")) this.changeEntry(row);
    for (const row of fresh<CellRow>(frame.cells, "cell")) this.cells.push(row);
    for (const row of fresh<RecallRow>(frame.recalls, "recall")) {
      this.recalls.push(row);
      addTo(this.bySpan.recalls, row.span, row);
      for (const hit of row.hits) addTo(this.recallsByEntry, hit.id, row);
    }
    for (const row of fresh<VersionRow>(frame.versions, "version")) {
      this.addVersion(row);
      addTo(this.bySpan.versions, row.span, row);
    }
    for (const row of rowsOf<UiRow>(frame.ui)) if (row.seq > this.seq) this.ui.push(row);
    this.transcript.add(frame.messages, frame.turns);
    for (const detail of frame.details) this.keepDetail(detail);
    for (const text of frame.texts) this.keepText(text);
    if (this.events.length > MAX_EVENTS * 1.25) this.dropOldEvents();
    this.head = frame.head;
    this.seq = frame.head.last_seq;
  }

  keepDetail(detail: SpanDetail): void {
    const held = this.details.get(detail.id);
    const newer = !held || detail.changed_seq > held.changed_seq;
    if (newer || (detail.changed_seq === held.changed_seq && detail.full)) {
      this.details.set(detail.id, detail);
    }
  }

  keepText(text: Text): void {
    const held = this.texts.get(text.hash);
    if (!held || (text.text?.length ?? 0) > (held.text?.length ?? 0)) {
      this.texts.set(text.hash, text);
    }
  }

  private putSpan(row: SpanRow): void {
    this.tree.put(row);
    this.stops.add(row.seq, { kind: "start", row });
    if (row.end_seq) this.stops.add(row.end_seq, { kind: "end", row });
  }

  private addEvent(row: EventRow): void {
    this.pauses.add(row);
    this.events.push(row);
    addTo(this.bySpan.events, row.span, row);
  }

  /** Writers that race may be recorded out of order. */
  private addVersion(row: VersionRow): void {
    const history = this.artifacts.get(row.name) ?? [];
    const after = history.findLastIndex(
      ({ version }) => (version ?? 0) < (row.version ?? Infinity),
    );
    history.splice(after + 1, 0, row);
    this.artifacts.set(row.name, history);
  }

  private dropOldEvents(): void {
    const kept = this.events.slice(-MAX_EVENTS);
    for (const row of this.events.slice(0, -MAX_EVENTS)) this.stops.remove(row.seq);
    this.events = [];
    this.bySpan.events.clear();
    for (const row of kept) this.addEvent(row);
  }

  private changeEntry(row: MemoryRow): void {
    if (row.entry) this.entries.set(row.id, row as StoredEntry);
    else this.entries.delete(row.id);
    addTo(this.entryHistory, row.id, row);
    addTo(this.bySpan.memory, row.span, row);
  }
}
