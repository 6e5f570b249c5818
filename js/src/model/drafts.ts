// What the user has typed and not yet sent. It outlives the views, and keeps a cockpit on its run.
import type { Frame } from "../protocol";
import type { Connection } from "./connection";

const byRun = new Map<string, Map<string, unknown>>();

export const hasDrafts = (run: string) => byRun.has(run);
export const draftOf = (run: string, name: string) => byRun.get(run)?.get(name);

/** `undefined` drops it. */
export function keepDraft(run: string, name: string, value: unknown): void {
  const drafts = byRun.get(run) ?? new Map<string, unknown>();
  if (value === undefined) drafts.delete(name);
  else drafts.set(name, value);
  if (drafts.size > 0) byRun.set(run, drafts);
  else byRun.delete(run);
}

/**
 * Stands between a feed and its cockpit. If the feed moves on to a newer run while the one shown
 * has drafts, it is called back, and what it sends of the other run meanwhile is not shown.
 */
export function stayingWithDrafts(
  connectionOf: () => Connection | undefined,
  deliver: (frame: Frame, delayed?: boolean) => void,
): typeof deliver {
  let withheld: Frame[] | null = null;
  return (frame, delayed) => {
    const connection = connectionOf();
    const head = connection?.run?.head;
    const run = head?.following && frame.head.following ? head.run?.id : undefined;
    if (!connection || !run || run === frame.head.run?.id || !(withheld || hasDrafts(run))) {
      return deliver(frame, delayed);
    }
    // As one that was already seen, so that only the outcomes of commands are taken from it.
    connection.receive({ ...frame, number: 0 }, true);
    if (withheld) return void withheld.push(frame);
    const frames = (withheld = [frame]);
    void connection.ask({ type: "open", run }).then((answer) => {
      withheld = null;
      if (answer.type === "refusal" && !connection.lost.peek()) {
        for (const each of frames) deliver(each, true);
      }
    });
  };
}
