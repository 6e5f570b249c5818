import { batch, signal } from "@preact/signals";
import type { ListedRun, RunMatch, Searched, RunSearchRequest } from "./protocol";

export const LONGEST_TEXT = 1000;
const SHORTEST_TEXT = 2;

/** The text that the server would be asked for, if any. */
export function phraseOf(typed: string): string {
  const characters = [...typed.trim()].slice(0, LONGEST_TEXT);
  return characters.length < SHORTEST_TEXT ? "" : characters.join("");
}

/** What was said in the runs. The server is asked about each run once for each text. */
export class Search {
  readonly text = signal("");
  readonly results = signal<ReadonlyMap<string, RunMatch | null>>(new Map());
  /** The user stopped it, or the server did at its limit. */
  readonly paused = signal(false);
  readonly problem = signal<string | null>(null);
  /** Rises with each new connection, which knows nothing of what was asked. */
  readonly connections = signal(0);
  private send: ((request: RunSearchRequest) => void) | null = null;
  private id = 0;
  /** The runs that the server has yet to answer for, each with its status. */
  private asked = new Map<string, string>();
  /** The status that each run had when it was searched. */
  private readonly statuses = new Map<string, string>();

  connect(send: Search["send"]): void {
    this.send = send;
    this.asked.clear();
    this.connections.value++;
    if (!send) this.forgetRunning();
  }

  /** More may have been said in them since. */
  forgetRunning(): void {
    for (const [id, status] of this.statuses) if (status === "running") this.statuses.delete(id);
  }

  /** Has those of `runs` searched that have not been, in their order. */
  cover(text: string, runs: ListedRun[]): void {
    if (text !== this.text.peek()) {
      this.stop();
      this.statuses.clear();
      batch(() => {
        this.text.value = text;
        this.results.value = new Map();
        this.paused.value = false;
        this.problem.value = null;
      });
    }
    if (!text || this.paused.peek() || !this.send) return;
    // Runs that have come meanwhile wait, or in a busy store it would only ever start again.
    const awaited = runs.filter(({ id }) => this.asked.has(id)).length;
    if (awaited > 0 && awaited === this.asked.size) return;
    const left = runs.filter(({ id, status }) => this.statuses.get(id) !== status);
    if (left.length > 0) this.ask(text, left);
    else this.stop();
  }

  pause(): void {
    this.stop();
    this.paused.value = true;
  }

  receive({ id, results, paused, problem }: Searched): void {
    if (id !== this.id) return;
    for (const run of Object.keys(results)) {
      this.statuses.set(run, this.asked.get(run) ?? "");
      this.asked.delete(run);
    }
    if (paused) this.asked.clear();
    this.results.value = new Map([...this.results.peek(), ...Object.entries(results)]);
    this.paused.value = paused;
    this.problem.value = problem ?? this.problem.peek();
  }

  private stop(): void {
    if (this.asked.size > 0) this.ask("", []);
  }

  private ask(text: string, runs: ListedRun[]): void {
    this.asked = new Map(runs.map(({ id, status }) => [id, status]));
    this.send?.({ id: ++this.id, text, runs: [...this.asked.keys()] });
  }
}
