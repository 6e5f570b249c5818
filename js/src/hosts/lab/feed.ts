import { effect, signal } from "@preact/signals";
import { hasDrafts, stayingWithDrafts } from "../../model/drafts";
import type { Host, Listener } from "../../model/host";
import type { Session } from "../../model/session";
import type { Frame, Reply, SpanRow } from "../../protocol";
import { mount } from "../../views/mount";
import { type Bookmark, leaveRun } from "./bookmark";
import { keepConnected } from "./link";
import type { OtherRuns, Source } from "./protocol";
import { tellKernel } from "./selection";
import type { PanelState } from "./state";
import type { Target } from "./surroundings";

/** Hosts the cockpit on the server's feed. Each `Source` starts a new feed, and so a new cockpit. */
export class SocketFeed {
  readonly source = signal<Source | null>(null);
  readonly lost = signal(false);
  /** The first frame has come. */
  readonly loaded = signal(false);
  readonly hasRun = signal(false);
  /** The store does not have the run that was chosen. */
  readonly missing = signal(false);
  /** How many runs the store has, if the notebook has none. */
  readonly others = signal(0);
  private readonly bookmark: Bookmark;
  /** The run that the socket was opened for, until its first frame. */
  private wanted: string | undefined;
  private shown: { session: Session; end: AbortController } | null = null;
  private listener: Listener | null = null;
  private run: string | undefined;
  private following = true;

  constructor(
    private readonly panel: PanelState,
    private readonly target: Target,
  ) {
    this.bookmark = panel.bookmark(target);
  }

  start(parent: HTMLElement, end: AbortSignal): void {
    const { panel, target } = this;
    const visit = panel.visits.peek();
    const show = stayingWithDrafts(
      () => this.shown?.session.connection,
      (frame) => {
        if (this.isGone(frame)) return;
        this.note(frame, () => this.mount(parent, send));
        this.listener?.receive(frame);
      },
    );
    const send = keepConnected<Source | OtherRuns | Frame | Reply>(
      () => {
        this.wanted = panel.chosenRun(target);
        return panel.app.server.socket("sockets/feed", { ...target, run: this.wanted });
      },
      {
        message: (message) => {
          if (message.type === "source") this.moveTo(message);
          else if (message.type === "others") this.others.value = message.count;
          else if (message.type === "frame") show(message);
          else this.listener?.receive(message);
        },
        lost: () => {
          this.lost.value = true;
          this.listener?.disconnect();
        },
      },
      end,
    );
    end.addEventListener("abort", () => {
      // Out of sight, nothing would keep it from moving on.
      const isHidden = visit === panel.visits.peek();
      if (isHidden && this.run && hasDrafts(this.run)) panel.noteRun(target, this.run);
      this.unmount();
    });
  }

  /** A chosen run that was never there is said to be missing. One that goes is left. */
  private isGone({ head }: Frame): boolean {
    if (this.wanted && head.following) this.missing.value = true;
    else if (this.wanted) this.missing.value = false;
    this.wanted = undefined;
    if (this.run && !head.run && !head.following) this.panel.leaveDeleted(this.target, this.run);
    return this.missing.peek();
  }

  private moveTo(source: Source): void {
    this.unmount();
    this.source.value = source;
    this.others.value = 0;
    this.lost.value = this.loaded.value = this.hasRun.value = false;
  }

  private note({ head }: Frame, mountCockpit: () => void): void {
    if (this.shown && this.run !== head.run?.id) leaveRun(this.shown.session);
    this.run = head.run?.id;
    this.following = head.following;
    this.loaded.value = true;
    this.hasRun.value = head.run !== null || head.problem !== null;
    if (head.following) this.panel.noteRun(this.target, undefined);
    else if (head.run) this.panel.noteRun(this.target, head.run.id);
    if (!this.shown) mountCockpit();
    const record = this.bookmark.seq;
    this.bookmark.seq = null;
    if (record && head.page) void this.shown?.session.connection.ask({ type: "page", record });
  }

  private mount(parent: HTMLElement, send: Host["send"]): void {
    const cellOf = (span: SpanRow) =>
      session.connection.run?.cells.findLast((row) => row.cell === span.cell && row.cell_id);
    const jump = (span: SpanRow) => {
      const cell = cellOf(span);
      const { panel, target } = this;
      if (cell) void panel.attempt(() => panel.app.jumpToCell(cell, target, this.following));
    };
    const { app } = this.panel;
    const openCode: Host["openCode"] = (code, span) => {
      const notebook = cellOf(span)?.notebook ?? null;
      void this.panel.attempt(async () =>
        app.openCode?.(code, notebook, this.target, this.following),
      );
    };
    const host: Host = {
      openCode: app.openCode && openCode,
      peer: this.panel.peer,
      connect: (listener) => {
        this.listener = listener;
        return () => (this.listener = null);
      },
      send,
      actions: this.panel.app.standalone
        ? []
        : [{ label: "Jump to cell", appliesTo: (span) => !!cellOf(span), run: jump }],
    };
    const end = new AbortController();
    const session = mount(parent, host, end.signal);
    this.bookmark.apply(session, this.run);
    this.shown = { session, end };
    let told: string | undefined;
    const stop = effect(() => {
      const { run } = session.connection;
      const [id, span] = [run?.head.run?.id, session.span.value];
      if (!run) return;
      const chosen = id && span && run.tree.nodes.has(span) ? { run: id, span } : null;
      if (told === (told = JSON.stringify(chosen))) return;
      tellKernel(this.panel, this.target, chosen);
    });
    end.signal.addEventListener("abort", stop);
  }

  private unmount(): void {
    if (!this.shown) return;
    this.bookmark.keep(this.shown.session, this.run);
    this.shown.end.abort();
    this.shown = null;
  }
}
