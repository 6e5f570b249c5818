import type { ComponentChildren, JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { Icon } from "./Icon";

const ROW_HEIGHT = 24;
export const MAX_INDENT = 12;
const OVERSCAN = 8;
/** Browsers cap an element's height, so a longer list scrolls faster than its scroll bar. */
const MAX_HEIGHT = 15_000_000;

interface Props<Item> {
  label: string;
  role?: "tree" | "listbox";
  items: readonly Item[];
  keyOf(item: Item): string | number;
  selected: string | number | null;
  onSelect(item: Item | null): void;
  /** More rows may come: keep the newest in sight until the user scrolls or selects. */
  live?: boolean;
  attributesOf?(item: Item): JSX.HTMLAttributes<HTMLDivElement>;
  /** Returns true if it used the key. */
  onKey?(key: string, item: Item): boolean;
  children(item: Item): ComponentChildren;
}

/** A list or tree that draws only the rows in sight. */
export function List<Item>(props: Props<Item>) {
  const { items, keyOf, selected, onSelect, live = false, role = "listbox" } = props;
  const box = useRef<HTMLDivElement>(null);
  const [id] = useState(() => `wb-${Math.random().toString(36).slice(2)}`);
  const [height, setHeight] = useState(400);
  const [scrolled, setScrolled] = useState(0);
  const [following, setFollowing] = useState(live && selected === null);
  const lastTop = useRef(0);
  const revealed = useRef<typeof selected>(null);

  // The way back to following is offered once there are rows that the user has not seen.
  const last = items.at(-1);
  const newest = last === undefined ? null : keyOf(last);
  const seen = useRef(newest);
  if (following) seen.current = newest;

  const full = items.length * ROW_HEIGHT;
  const extent = Math.min(full, MAX_HEIGHT);
  const end = Math.max(0, extent - height);
  const speed = end > 0 ? (full - height) / end : 1;
  const top = following ? end : Math.min(scrolled, end);
  const first = Math.max(0, Math.floor((top * speed) / ROW_HEIGHT) - OVERSCAN);
  const drawn = items.slice(first, first + Math.ceil(height / ROW_HEIGHT) + 2 * OVERSCAN);
  const indexOfSelected = () =>
    selected === null ? -1 : items.findIndex((item) => keyOf(item) === selected);

  const scrollTo = (position: number) => {
    const element = box.current as HTMLDivElement;
    element.scrollTop = position;
    setScrolled((lastTop.current = element.scrollTop));
  };

  useLayoutEffect(() => {
    const element = box.current as HTMLDivElement;
    const observer = new ResizeObserver(() => {
      if (element.clientHeight === 0) return;
      setHeight(element.clientHeight);
      // An element that was hidden or moved, as in a long notebook, forgets its position.
      element.scrollTop = lastTop.current;
    });
    observer.observe(element);
    return () => observer.disconnect();
  }, []);

  // A finished run that is taken back in time has more to come again.
  useLayoutEffect(() => {
    if (live && selected === null) setFollowing(true);
  }, [live]);

  useLayoutEffect(() => {
    if (following) scrollTo(end);
  }, [following, end]);

  useLayoutEffect(() => {
    if (revealed.current === selected) return;
    const index = indexOfSelected();
    if (index < 0 && selected !== null) return;
    revealed.current = selected;
    if (index < 0) return;
    setFollowing(false);
    const room = box.current?.clientHeight || height;
    const offset = index * ROW_HEIGHT;
    scrollTo(Math.max((offset + ROW_HEIGHT - room) / speed, Math.min(top, offset / speed)));
  }, [selected, items]);

  const onScroll = () => {
    const { scrollTop, scrollHeight, clientHeight } = box.current as HTMLDivElement;
    if (clientHeight === 0 || scrollTop === lastTop.current) return;
    const atEnd = scrollTop + clientHeight >= scrollHeight - 2;
    if (!atEnd || scrollTop > lastTop.current) setFollowing(atEnd && live);
    setScrolled((lastTop.current = scrollTop));
  };

  const onKeyDown = (event: KeyboardEvent) => {
    if (event.ctrlKey || event.metaKey || event.altKey || event.shiftKey) return;
    const at = indexOfSelected();
    const current = items[at];
    const page = Math.max(1, Math.floor(height / ROW_HEIGHT) - 1);
    const inSight = Math.ceil((top * speed) / ROW_HEIGHT);
    const move = (by: number) => (current ? at + by : inSight);
    const to = {
      ArrowDown: move(1),
      ArrowUp: move(-1),
      PageDown: move(page),
      PageUp: move(-page),
      Home: 0,
      End: items.length - 1,
    }[event.key];
    if (to !== undefined) onSelect(items[Math.max(0, Math.min(to, items.length - 1))] ?? null);
    else if (!current) return;
    else if (event.key === "Escape") onSelect(null);
    else if (!props.onKey?.(event.key, current)) return;
    event.preventDefault();
    event.stopPropagation();
  };

  return (
    <div class="wb-list">
      <div
        ref={box}
        class="wb-scroll"
        role={role}
        aria-label={props.label}
        aria-activedescendant={drawn.some((item) => keyOf(item) === selected) ? id : undefined}
        tabIndex={0}
        onScroll={onScroll}
        onKeyDown={onKeyDown}
      >
        <div role="presentation" style={{ height: extent, overflow: "clip" }}>
          <div
            role="presentation"
            style={{ transform: `translateY(${first * ROW_HEIGHT - top * (speed - 1)}px)` }}
          >
            {drawn.map((item, index) => (
              <div
                key={keyOf(item)}
                id={keyOf(item) === selected ? id : undefined}
                class="wb-row"
                style={{ height: ROW_HEIGHT, contain: "strict" }}
                role={role === "tree" ? "treeitem" : "option"}
                aria-selected={keyOf(item) === selected}
                aria-posinset={role === "tree" ? undefined : first + index + 1}
                aria-setsize={role === "tree" ? undefined : items.length}
                onClick={() => onSelect(item)}
                {...props.attributesOf?.(item)}
              >
                {props.children(item)}
              </div>
            ))}
          </div>
        </div>
      </div>
      {live && newest !== seen.current && end - top > ROW_HEIGHT && (
        <button class="wb-button wb-follow" onClick={() => setFollowing(true)}>
          <Icon name="down" /> Follow newest
        </button>
      )}
    </div>
  );
}
