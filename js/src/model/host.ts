import type { CodePlace, Compared, Frame, Reply, Request, SpanRow } from "../protocol";

export type View =
  "spans" | "transcript" | "events" | "memory" | "artifacts" | "flow" | "ui" | "experiments";

/** A button that a host adds to a span's details, such as "Jump to cell". */
export interface SpanAction {
  label: string;
  appliesTo?(span: SpanRow): boolean;
  run(span: SpanRow): void;
}

export interface Listener {
  /** The number of the last frame applied. One that is no newer need not be delivered. */
  readonly number: number;
  /** `delayed` marks a message that was kept for a while, whose clock means nothing now. */
  receive(message: Frame | Reply, delayed?: boolean): void;
  /** Nothing more will arrive. */
  disconnect(): void;
}

/** All that the cockpit knows of where it is mounted. */
export interface Host {
  /** Starts delivering messages, from a keyframe on. Returns the function that stops it. */
  connect(listener: Listener): () => void;
  send(request: Request): void;
  /** Who answers requests, as in "Waiting for the kernel". */
  peer: string;
  /** Shows this view alone, without tabs. */
  view?: View | null;
  /** How many of the newest events the events view shows at first. */
  bufferSize?: number;
  actions?: SpanAction[];
  /** Opens a line of a span's code in an editor. */
  openCode?(place: CodePlace, span: SpanRow): void;
  /** No command can reach the run's owner. */
  readOnly?: boolean;
  /** Shows this comparison, and no run. */
  compared?: Compared;
  /** The user selected a span, or none. */
  onSelect?(spanId: string | null): void;
  /** The user went to a moment, or back to the present. */
  onSeek?(seq: number | null): void;
  /** A frame was missed. A host that can should send a keyframe now. */
  onGap?(): void;
}
