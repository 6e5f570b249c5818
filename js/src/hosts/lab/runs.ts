import { batch, signal } from "@preact/signals";
import { keepConnected } from "./link";
import type { ListedRun, Listing, ScoreListing, Searched, Source } from "./protocol";
import type { Scores } from "./query";
import { Search } from "./search";
import type { Server, Target } from "./surroundings";

export const ROWS_AT_FIRST = 100;

/** A store's runs, kept up to date while they are in sight, and the user's place among them. */
export class RunList {
  readonly source = signal<Source | null>(null);
  readonly lost = signal(false);
  readonly runs = signal<ReadonlyMap<string, ListedRun>>(new Map());
  readonly scores = signal<ReadonlyMap<string, Scores>>(new Map());
  readonly scoresProblem = signal<string | null>(null);
  /** Null until the first listing. */
  readonly total = signal<number | null>(null);
  readonly search = new Search();
  readonly rowsShown = signal(ROWS_AT_FIRST);
  /** Null leaves it to the filters. */
  readonly causesOpen = signal<boolean | null>(null);
  scrollTop = 0;
  /** What an earlier connection sent stays in sight until this one has sent its own. */
  private stale = { runs: false, scores: false };

  start(server: Server, target: Target, end: AbortSignal): void {
    const send = keepConnected<Source | Listing | ScoreListing | Searched>(
      () => server.socket("sockets/runs", target),
      {
        message: (message) => batch(() => this.receive(message, send)),
        lost: () => (this.lost.value = true),
      },
      end,
    );
    end.addEventListener("abort", () => this.search.connect(null));
  }

  private receive(
    message: Source | Listing | ScoreListing | Searched,
    send: (request: object) => void,
  ): void {
    if (message.type === "searched") this.search.receive(message);
    else if (message.type === "source") {
      if (!message.store || message.store !== this.source.peek()?.store) {
        this.runs.value = new Map();
        this.scores.value = new Map();
        this.total.value = null;
      }
      this.stale = { runs: true, scores: true };
      this.source.value = message;
      this.lost.value = false;
      this.search.connect(send);
    } else if (message.type === "scores") {
      const kept = this.stale.scores ? [] : this.scores.peek();
      this.scores.value = new Map([...kept, ...Object.entries(message.changed)]);
      this.scoresProblem.value = message.problem;
      this.stale.scores = false;
    } else {
      const runs = new Map(this.stale.runs ? [] : this.runs.peek());
      for (const id of message.gone) runs.delete(id);
      for (const run of message.changed) runs.set(run.id, run);
      this.runs.value = runs;
      this.total.value = message.total;
      this.stale.runs = false;
    }
  }
}
