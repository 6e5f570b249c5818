import { signal } from "@preact/signals";
import type { CommandRequest, Frame, Outcome, Reply, Request, SpanRow } from "../protocol";
import { duration } from "./format";
import type { Host, Listener } from "./host";
import { RunModel } from "./run";
import type { Transcript } from "./transcript";

export type Status = "running" | "ok" | "error" | "interrupted";
export type Answer = Reply["answer"];
export type Command = CommandRequest["command"];

/** A smaller difference between two clocks is more likely the delay of a message. */
const SKEW_MS = 2000;
const TICK_MS = 100;
const GONE = { type: "refusal", message: "The connection has closed." } as const;

function failed(message: string): Outcome {
  return { type: "outcome", state: "failed", message, result: null };
}

/** Keeps a `RunModel` up to date from a host's frames, and matches replies to requests. */
export class Connection implements Listener {
  /** A frame was missed, and the rows are stale until the next that fills the gap. */
  readonly behind = signal(false);
  readonly lost = signal(false);
  /** The `seq` of the record that the run is shown at, or null for the present. */
  readonly moment = signal<number | null>(null);
  /** Rises at most once per painted frame, however many messages came. */
  private readonly revision = signal(0);
  private readonly clock = signal(Date.now());
  private model: RunModel | null = null;
  number = 0;
  private newest = 0;
  private skew = 0;
  private painting = false;
  private ticker: ReturnType<typeof setTimeout> | undefined;
  private asked = 0;
  // Every view of one widget hears every reply.
  private readonly name = Math.random().toString(36).slice(2);
  private readonly pending = new Map<string, (answer: Answer) => void>();
  private readonly commands = new Map<string, (outcome: Outcome) => void>();
  private readonly stop: () => void;

  constructor(private readonly host: Host) {
    this.stop = host.connect(this);
  }

  /** Reading this in a component redraws it when the run changes. */
  get run(): RunModel | null {
    void this.revision.value;
    this.model?.seek(this.moment.value);
    return this.model;
  }

  get past(): boolean {
    return this.moment.value !== null;
  }

  /** More is to come after the moment that is shown, so an open span may yet end. */
  get live(): boolean {
    const running = this.run?.head.run?.status === "running";
    return this.past || (running && !this.lost.value && !this.loading);
  }

  /** Only the beginning of a large run has arrived yet. */
  get loading(): boolean {
    return Boolean(this.run?.head.loading);
  }

  /** The time up to which open spans reach. Reading this in a component redraws it each tick. */
  get now(): number {
    const moment = this.moment.value;
    if (moment !== null) return this.run?.all.stops.timeAt(moment) ?? 0;
    const last = this.run?.head.last_time ?? 0;
    return this.live ? Math.max(last, this.clock.value + this.skew) : last;
  }

  status(span: SpanRow): Status {
    if (span.end !== null) return span.failed ? "error" : "ok";
    return this.live || this.loading ? "running" : "interrupted";
  }

  duration(span: SpanRow): number {
    return Math.max(0, (span.end ?? this.now) - span.time);
  }

  /** Its duration in words, without its pauses. */
  lasted(span: SpanRow): string {
    const until = Math.min(span.end ?? this.now, span.paused_since ?? Infinity);
    const ms = Math.max(0, until - span.time - (span.paused_ms ?? 0));
    return duration(span.untimed ? null : ms, this.status(span) === "interrupted");
  }

  receive(message: Frame | Reply, delayed = false): void {
    if (message.type === "frame") this.apply(message, delayed);
    else this.settle(message);
    this.repaint();
  }

  disconnect(): void {
    this.lost.value = true;
    for (const id of this.pending.keys()) this.settle({ type: "reply", id, answer: GONE });
    for (const id of this.commands.keys()) this.conclude(id, failed(GONE.message));
  }

  ask(ask: Request["ask"], id = this.newId()): Promise<Answer> {
    if (this.lost.peek()) return Promise.resolve(GONE);
    return new Promise((resolve) => {
      this.pending.set(id, resolve);
      this.host.send({ id, ask });
    });
  }

  /** Of the run's transcript or, with `session`, of its session's. Null if it can't be had. */
  async wholeMessage(transcript: Transcript, id: number, session: boolean) {
    if (transcript.messages.get(id)?.cut) {
      const answer = await this.ask({ type: "message", message: id, session });
      if (answer.type !== "message") return null;
      transcript.add([answer], []);
    }
    return transcript.messages.get(id) ?? null;
  }

  /** For the owner of the run shown, or of the run `of`. `onSent` tells that it has left the peer. */
  command(command: Command, onSent?: () => void, of?: string): Promise<Outcome> {
    const id = this.newId();
    const run = of ?? this.model?.head.run?.id ?? "";
    return new Promise((resolve) => {
      this.commands.set(id, resolve);
      void this.ask({ type: "command", run, command }, id).then((answer) => {
        if (answer.type === "refusal") this.conclude(id, failed(answer.message));
        else if (this.commands.has(id)) onSent?.();
      });
    });
  }

  private newId(): string {
    return `${this.name}-${this.asked++}`;
  }

  private conclude(id: string, outcome: Outcome): void {
    this.commands.get(id)?.(outcome);
    this.commands.delete(id);
  }

  close(): void {
    this.stop();
    this.model = null;
    clearTimeout(this.ticker);
  }

  private apply(frame: Frame, delayed: boolean): void {
    for (const [id, outcome] of Object.entries(frame.outcomes)) this.conclude(id, outcome);
    if (frame.number <= this.number) return;
    this.newest = Math.max(this.newest, frame.number);
    if (frame.after <= this.number) {
      const held = this.model;
      const isSame =
        held?.head.run?.id === frame.head.run?.id &&
        held?.head.rewrites === frame.head.rewrites &&
        held?.head.page?.first === frame.head.page?.first;
      if (!held || !isSame) this.model = new RunModel(frame.head);
      this.model?.all.apply(frame);
      if (held && held !== this.model) this.moment.value = null;
      this.number = frame.number;
    } else if (!this.behind.peek()) {
      this.host.onGap?.();
    }
    this.behind.value = this.number < this.newest;
    const skew = frame.now - Date.now();
    if (!delayed) this.skew = Math.abs(skew) > SKEW_MS ? skew : 0;
  }

  private settle({ id, answer }: Reply): void {
    if (answer.type === "span") this.model?.all.keepDetail(answer);
    if (answer.type === "text") this.model?.all.keepText(answer);
    this.pending.get(id)?.(answer);
    this.pending.delete(id);
  }

  private repaint(): void {
    if (this.painting) return;
    this.painting = true;
    requestAnimationFrame(() => {
      this.painting = false;
      this.tick();
      this.revision.value++;
    });
  }

  private readonly tick = (): void => {
    clearTimeout(this.ticker);
    this.clock.value = Date.now();
    const grows = this.live && (this.past || this.model?.tree.open);
    if (grows) this.ticker = setTimeout(this.tick, TICK_MS);
  };
}
