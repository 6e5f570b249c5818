import { batch, computed, signal } from "@preact/signals";
import type { BreakpointRow } from "../protocol";
import { Connection } from "./connection";
import { FIRST_PLACE } from "./experiments";
import { FAILED, Filter } from "./filter";
import type { Host, View } from "./host";
import { Player } from "./player";
import { Phrase } from "./text";

export type MemoryChoice = { entry: string } | { recall: number };

export interface ArtifactChoice {
  name: string;
  /** A position in the artifact's history; null follows the newest. */
  index: number | null;
}

/** What the user is looking at. Hosts steer the cockpit through this. */
export class Session {
  readonly connection: Connection;
  readonly player = new Player(this);
  /** The comparison with another run takes the place of the views. An id says which. */
  readonly comparing = signal<boolean | string>(false);
  /** The id of a rerun, which opens beside its original once it has ended. */
  readonly comparesAtEnd = signal<string | null>(null);
  readonly breakpoints = signal<BreakpointRow[]>([]);
  readonly view = signal<View>("spans");
  readonly query = signal("");
  /** Shows only what the cell of this execution count did. */
  readonly cell = signal<number | null>(null);
  readonly filter = computed(() => new Filter(this.query.value, this.cell.value));
  /** The query, as it is looked for in what was said. */
  readonly phrase = computed(() => {
    const text = this.query.value.trim();
    return text && text !== FAILED ? new Phrase(text) : null;
  });
  /** Set by a view that can go from match to match. */
  readonly matches = signal<{ count: number; at: number; step(by: number): void } | null>(null);
  /** Answers are shown as they came, and not as Markdown. */
  readonly raw = signal(false);
  readonly wholeSession = signal(false);
  /** The details take the place of the list. */
  readonly maximised = signal(false);
  readonly collapsed = signal<ReadonlySet<string>>(new Set());
  readonly span = signal<string | null>(null);
  readonly event = signal<number | null>(null);
  readonly allEvents = signal(false);
  readonly memoryList = signal<"entries" | "recalls">("entries");
  readonly memory = signal<MemoryChoice | null>(null);
  readonly artifact = signal<ArtifactChoice | null>(null);
  readonly experiments = signal(FIRST_PLACE);

  constructor(readonly host: Host) {
    this.view.value = host.view ?? "spans";
    this.connection = new Connection(host);
  }

  offers(view: View): boolean {
    // A trial that the Experiments view led to is shown whole.
    return (this.host.view ?? view) === view || this.experiments.value.from !== null;
  }

  /** The user's own choice of a span, which the host hears of. */
  selectSpan(id: string | null): void {
    if (id === this.span.peek()) return;
    this.span.value = id;
    this.host.onSelect?.(id);
  }

  /** The user's own move along the timeline, which the host hears of. */
  seek(seq: number | null): void {
    if (seq === this.connection.moment.peek()) return;
    this.showMoment(seq);
    this.host.onSeek?.(seq);
  }

  showMoment(seq: number | null): void {
    const artifact = this.artifact.peek();
    batch(() => {
      this.connection.moment.value = seq;
      // A version that was picked may not exist then.
      if (artifact?.index != null) this.artifact.value = { ...artifact, index: null };
    });
  }

  /** Selects a span and brings it into sight, without telling the host. */
  revealSpan(id: string | null): void {
    if (id === null) this.span.value = null;
    if (id === null || id === this.span.peek()) return;
    this.uncover(id);
    this.span.value = id;
  }

  showSpan(id: string): void {
    this.uncover(id);
    this.selectSpan(id);
  }

  showInTranscript(id: string): void {
    this.go("transcript", () => this.selectSpan(id));
  }

  showEvent(seq: number): void {
    const oldest = this.connection.run?.events.at(-this.bufferSize)?.seq ?? 0;
    this.go("events", () => {
      this.event.value = seq;
      if (seq < oldest || this.bufferSize === 0) this.allEvents.value = true;
    });
  }

  showMemory(choice: MemoryChoice): void {
    this.go("memory", () => {
      this.memoryList.value = "entry" in choice ? "entries" : "recalls";
      this.memory.value = choice;
    });
  }

  showArtifact(choice: ArtifactChoice): void {
    this.go("artifacts", () => (this.artifact.value = choice));
  }

  setCollapsed(id: string, collapse: boolean): void {
    const ids = new Set(this.collapsed.peek());
    if (collapse) ids.add(id);
    else ids.delete(id);
    this.collapsed.value = ids;
  }

  /** Drops the choices that name rows by their place in a run, when another run is shown. */
  leaveRun(): void {
    batch(() => {
      this.event.value = this.memory.value = this.artifact.value = null;
      this.allEvents.value = this.comparing.value = false;
    });
  }

  get bufferSize(): number {
    return this.host.bufferSize ?? 200;
  }

  private uncover(id: string): void {
    const ids = new Set(this.collapsed.peek());
    const node = this.connection.run?.tree.nodes.get(id);
    for (let above = node?.above; above; above = above.above) ids.delete(above.latest.id);
    this.go("spans", () => (this.collapsed.value = ids));
  }

  private go(view: View, choose: () => unknown): void {
    if (!this.offers(view)) return;
    batch(() => {
      this.view.value = view;
      this.query.value = "";
      choose();
    });
  }
}
