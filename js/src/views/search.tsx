import { useEffect, useRef, useState } from "preact/hooks";
import { number } from "../model/format";
import type { Found } from "../protocol";
import { type Asking, useAsking, useSession } from "./context";
import { Icon } from "./Icon";

const TYPING_MS = 200;
const LIVE_MS = 2000;
const MOST_LOADED = 50;

/** What the peer finds of the phrase, in the values that a view is not sent. Long messages that hold it are loaded. */
export function useFound(): { found: Found | null; asking: Asking } {
  const { connection, phrase } = useSession();
  const asking = useAsking();
  const text = phrase.value?.text ?? "";
  const seq = connection.run?.head.last_seq;
  const [last, setLast] = useState({ text: "", seq });
  const held = useRef<{ text: string; found: Found } | null>(null);
  if (asking.answer?.type === "found") held.current = { text: last.text, found: asking.answer };
  const isDue = text !== "" && (text !== last.text || seq !== last.seq);
  useEffect(() => {
    if (!isDue || asking.waiting) return;
    const ask = () => {
      setLast({ text, seq: connection.run?.head.last_seq });
      asking.ask({ type: "search", text });
    };
    const timer = setTimeout(ask, text === last.text ? LIVE_MS : TYPING_MS);
    return () => clearTimeout(timer);
  }, [text, isDue, asking.waiting]);
  const found = held.current?.text === text ? held.current.found : null;
  useEffect(() => {
    const transcript = connection.run?.transcript;
    for (const id of found?.messages.slice(0, MOST_LOADED) ?? []) {
      if (transcript) void connection.wholeMessage(transcript, id, false);
    }
  }, [found]);
  const waiting = text !== "" && !found && (asking.waiting || isDue);
  return { found, asking: { ...asking, waiting } };
}

/** Puts a count of the view's matches beside the search box, with the way from one to the next. */
export function useMatches(count: number, show: (index: number) => void) {
  const { matches, phrase } = useSession();
  const [at, setAt] = useState(-1);
  const latest = useRef({ count, show });
  latest.current = { count, show };
  const go = (index: number) => {
    const { count, show } = latest.current;
    if (count === 0) return;
    setAt((index + count) % count);
    show((index + count) % count);
  };
  useEffect(() => setAt(-1), [phrase.value]);
  useEffect(() => {
    const step = (by: number) => go(at < 0 && by < 0 ? -1 : at + by);
    matches.value = phrase.value && { count, at: Math.min(at, count - 1), step };
    return () => void (matches.value = null);
  }, [count, at, phrase.value]);
  return { go };
}

export function SearchBox() {
  const { query, cell, connection, matches, view } = useSession();
  const label = view.value === "transcript" ? "Search" : "Filter";
  const found = matches.value;
  const onKeyDown = (event: KeyboardEvent) => {
    if (event.key === "Enter" && !event.shiftKey && !event.isComposing) found?.step(1);
    if (event.key !== "Escape" || !query.value) return;
    event.stopPropagation();
    query.value = "";
  };
  const step = (by: number, icon: "back" | "forward", title: string) => (
    <button
      class="wb-button wb-quiet"
      aria-label={title}
      title={title}
      onClick={() => found?.step(by)}
    >
      <Icon name={icon} />
    </button>
  );
  return (
    <div class="wb-filters">
      {connection.behind.value && (
        <span class="wb-note wb-waiting" role="status">
          <Icon name="running" /> Catching up…
        </span>
      )}
      {cell.value !== null && (
        <button class="wb-chip" title="Show all cells" onClick={() => (cell.value = null)}>
          only cell {cell.value} <Icon name="close" />
        </button>
      )}
      <label class="wb-search">
        <Icon name="search" />
        <input
          type="search"
          placeholder={label}
          aria-label={label}
          value={query.value}
          onInput={(event) => (query.value = event.currentTarget.value)}
          onKeyDown={onKeyDown}
        />
      </label>
      {found && (
        <span class="wb-matches">
          <span class="wb-note" aria-live="polite">
            {found.at < 0 ? "" : `${number(found.at + 1)} of `}
            {number(found.count)}
            {found.at < 0 && " found"}
          </span>
          {found.count > 0 && step(-1, "back", "Previous match")}
          {found.count > 0 && step(1, "forward", "Next match")}
        </span>
      )}
    </div>
  );
}
