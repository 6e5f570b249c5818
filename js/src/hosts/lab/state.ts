import { batch, computed, signal } from "@preact/signals";
import { Bookmark, type Spot } from "./bookmark";
import { Imports } from "./imports";
import { ANY_RUN, type Query, queryFrom } from "./query";
import { RunList } from "./runs";
import type { Place, Surroundings, Target } from "./surroundings";

export type Page = "cockpit" | "runs";

/** What outlives a reload. */
export interface SavedPanel {
  pinned: Place | null;
  page: Page;
  /** The runs that were chosen over the latest, by place. */
  runs: Record<string, string>;
  /** The filters and the order of the run list, by place. */
  queries: Record<string, Query>;
  /** Its sidebar has been widened once, so any width since is the user's choice. */
  widened: boolean;
}

const keyOf = ({ notebook, store }: Place) => JSON.stringify({ notebook, store });

/** What one panel is looking at. Commands and badges steer the panel through this. */
export class PanelState {
  readonly pinned = signal<Place | null>(null);
  readonly page = signal<Page>("cockpit");
  /** The last action that failed. */
  readonly failure = signal<string | null>(null);
  /** Rises when the cockpit has to start again from its bookmark. */
  readonly visits = signal(0);
  readonly widened = signal(false);
  private readonly runs = signal<Record<string, string>>({});
  private readonly queries = signal<Record<string, Query>>({});
  private list: { key: string; runs: RunList } | null = null;
  private readonly bookmarks = new Map<string, Bookmark>();
  // By way of text, so that an equal target does not count as a change.
  private readonly targetText = computed(() => {
    const place = this.pinned.value ?? { notebook: this.app.activeNotebook() };
    return JSON.stringify({
      ...place,
      kernel: place.notebook && this.app.kernelOf(place.notebook),
    });
  });
  readonly target = computed<Target>(() => JSON.parse(this.targetText.value));

  readonly imports = new Imports(this);

  constructor(readonly app: Surroundings) {}

  get peer(): string {
    return this.app.standalone?.peer ?? "the Jupyter server";
  }

  bookmark(place: Place): Bookmark {
    const bookmark = this.bookmarks.get(keyOf(place)) ?? new Bookmark();
    this.bookmarks.set(keyOf(place), bookmark);
    return bookmark;
  }

  /** The run that was chosen there, if the panel is not following the latest. */
  chosenRun(place: Place): string | undefined {
    return this.runs.value[keyOf(place)];
  }

  noteRun(place: Place, run: string | undefined): void {
    const runs = this.runs.peek();
    if (runs[keyOf(place)] === run) return;
    const others = Object.entries(runs).filter(([key]) => key !== keyOf(place));
    this.runs.value = Object.fromEntries(run ? [...others, [keyOf(place), run]] : others);
  }

  /** The list of the place that was last browsed is kept, so that it comes back as it was. */
  listOf(place: Place): RunList {
    if (this.list?.key !== keyOf(place)) this.list = { key: keyOf(place), runs: new RunList() };
    return this.list.runs;
  }

  queryOf(place: Place): Query {
    return this.queries.value[keyOf(place)] ?? ANY_RUN;
  }

  setQuery(place: Place, query: Query): void {
    this.queries.value = { ...this.queries.peek(), [keyOf(place)]: query };
  }

  /** Shows a run or, without one, the latest. */
  showRun(run?: string, at?: Spot): void {
    const target = this.target.peek();
    this.bookmarks.set(keyOf(target), new Bookmark(at));
    batch(() => {
      this.noteRun(target, run);
      this.page.value = "cockpit";
      this.visits.value++;
    });
  }

  /** If that run was chosen, the panel follows the latest again. It stays on its page. */
  leaveDeleted(place: Place, run: string): void {
    if (this.runs.peek()[keyOf(place)] !== run) return;
    this.bookmarks.delete(keyOf(place));
    batch(() => {
      this.noteRun(place, undefined);
      this.visits.value++;
    });
  }

  /** A notebook takes its pin, its chosen run, its filters and its bookmark along. */
  followRename(from: string, to: string): void {
    const [before, after] = [keyOf({ notebook: from }), keyOf({ notebook: to })];
    const moved = <Value>(kept: Record<string, Value>) =>
      Object.fromEntries(
        Object.entries(kept).map(([key, value]) => [key === before ? after : key, value]),
      );
    const bookmark = this.bookmarks.get(before);
    if (!bookmark && this.pinned.peek()?.notebook !== from && !this.queries.peek()[before]) return;
    if (bookmark) this.bookmarks.set(after, bookmark);
    this.bookmarks.delete(before);
    batch(() => {
      this.runs.value = moved(this.runs.peek());
      this.queries.value = moved(this.queries.peek());
      if (this.pinned.peek()?.notebook === from) this.pinned.value = { notebook: to };
      this.visits.value++;
    });
  }

  togglePin(): void {
    const { notebook, store } = this.target.peek();
    this.pinned.value = this.pinned.peek() ? null : { notebook, store };
  }

  /** Resolves to whether it worked. If not, the panel says why. */
  async attempt(action: () => Promise<unknown>): Promise<boolean> {
    try {
      await action();
      this.failure.value = null;
      return true;
    } catch (error) {
      this.failure.value = error instanceof Error ? error.message : String(error);
      return false;
    }
  }

  save(): SavedPanel {
    return {
      pinned: this.pinned.value,
      page: this.page.value,
      runs: this.runs.value,
      queries: this.queries.value,
      widened: this.widened.value,
    };
  }

  restore(saved: Partial<SavedPanel>): void {
    batch(() => {
      this.pinned.value = saved.pinned ?? null;
      this.page.value = saved.page ?? "cockpit";
      this.runs.value = saved.runs ?? {};
      const queries = Object.entries(saved.queries ?? {});
      this.queries.value = Object.fromEntries(queries.map(([key, each]) => [key, queryFrom(each)]));
      this.widened.value = saved.widened ?? false;
      this.visits.value++;
    });
  }
}
