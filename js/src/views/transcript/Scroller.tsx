import type { ComponentChildren } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { Icon } from "../Icon";

const MARGIN = 500;
const CLICK_MS = 1000;

/** Where to go: the top of a row, or its match of that number. A new object goes there again. */
export interface Target {
  key: string;
  match?: number;
  /** Stay, if the reader has just clicked there. */
  unlessClicked?: boolean;
}

interface Props<Row> {
  label: string;
  rows: Row[];
  target: Target | null;
  /** Keep the end in sight until the reader scrolls away. */
  live: boolean;
  guess(row: Row): number;
  children(row: Row): ComponentChildren;
}

function rowAt(tops: number[], y: number): number {
  let [low, high] = [0, tops.length - 2];
  while (low < high) {
    const middle = (low + high + 1) >> 1;
    if ((tops[middle] as number) <= y) low = middle;
    else high = middle - 1;
  }
  return low;
}

/**
 * Draws only the rows in sight, of any height. The place is kept as a row and a distance from its
 * top, so that nothing moves when the rows above turn out taller than was guessed.
 */
export function Scroller<Row extends { key: string }>(props: Props<Row>) {
  const { rows, target, live } = props;
  const [box, drawn] = [useRef<HTMLDivElement>(null), useRef<HTMLDivElement>(null)];
  const [{ heights, place }] = useState(() => ({
    heights: new Map<string, number>(),
    place: {
      key: "",
      past: 0,
      top: 0,
      room: 400,
      atEnd: live && !target,
      met: {} as unknown,
      clicked: 0,
    },
  }));
  const [, setTick] = useState(0);
  const [measured, setMeasured] = useState(0);
  const redraw = () => setTick((tick) => tick + 1);
  const indexes = useMemo(() => new Map(rows.map(({ key }, at) => [key, at])), [rows]);
  const tops = useMemo(() => {
    let top = 0;
    return [0, ...rows.map((row) => (top += heights.get(row.key) ?? props.guess(row)))];
  }, [rows, measured]);

  if (target?.unlessClicked && Date.now() - place.clicked < CLICK_MS) place.met = target;
  const isNew = target !== place.met && target !== null && indexes.has(target.key);
  if (isNew) Object.assign(place, { key: target.key, past: 0, atEnd: false });
  const whole = tops.at(-1) as number;
  const end = Math.max(0, whole - place.room);
  const anchor = indexes.get(place.key);
  // A long text that a search had opened may have closed again.
  if (place.past > Math.max(heights.get(place.key) ?? Infinity, MARGIN)) place.past = 0;
  const wanted = anchor === undefined ? place.top : (tops[anchor] as number) + place.past;
  const top = place.atEnd ? end : Math.min(wanted, end);
  const [first, last] = [rowAt(tops, top - MARGIN), rowAt(tops, top + place.room + MARGIN)];

  const measure = () => {
    const room = box.current?.clientHeight;
    if (!room) return;
    let hasChanged = room !== place.room;
    place.room = room;
    for (const row of drawn.current?.children as Iterable<HTMLElement>) {
      const key = row.dataset.key as string;
      hasChanged ||= heights.get(key) !== row.offsetHeight;
      heights.set(key, row.offsetHeight);
    }
    if (hasChanged) setMeasured((count) => count + 1);
    else if (box.current && box.current.scrollTop === 0) box.current.scrollTop = place.top;
  };
  useLayoutEffect(() => {
    const observer = new ResizeObserver(measure);
    for (const element of [box, drawn]) observer.observe(element.current as Element);
    return () => observer.disconnect();
  }, []);
  useLayoutEffect(() => {
    const element = box.current as HTMLDivElement;
    if (Math.abs(top - place.top) >= 1) element.scrollTop = top;
    place.top = Math.abs(element.scrollTop - top) < 1 ? element.scrollTop : top;
    measure();
    if (!isNew) return;
    place.met = target;
    const row = [...(drawn.current?.children as Iterable<HTMLElement>)].find(
      ({ dataset }) => dataset.key === target.key,
    );
    const mark = row?.querySelectorAll("mark")[target.match ?? -1];
    element.querySelector("mark[aria-current]")?.removeAttribute("aria-current");
    if (!row || !mark) return;
    mark.setAttribute("aria-current", "true");
    const below = mark.getBoundingClientRect().top - row.getBoundingClientRect().top;
    place.past = Math.max(below - place.room / 3, -(tops[indexes.get(target.key) ?? 0] ?? 0));
    redraw();
  });

  const onScroll = () => {
    const { scrollTop, clientHeight } = box.current as HTMLDivElement;
    if (clientHeight === 0 || Math.abs(scrollTop - place.top) < 1) return;
    const at = rowAt(tops, scrollTop);
    place.atEnd = scrollTop >= end - 2 && (live || scrollTop > place.top);
    Object.assign(place, { key: rows[at]?.key, past: scrollTop - (tops[at] ?? 0), top: scrollTop });
    redraw();
  };
  // What a reader opens must not be pulled away.
  const hold = () => {
    const at = rowAt(tops, top);
    place.clicked = Date.now();
    Object.assign(place, { key: rows[at]?.key, past: top - (tops[at] ?? 0), atEnd: false });
  };
  const follow = () => {
    place.atEnd = true;
    redraw();
  };

  return (
    <div class="wb-list">
      <div
        ref={box}
        class="wb-scroll"
        role="region"
        aria-label={props.label}
        tabIndex={0}
        onScroll={onScroll}
        onClickCapture={hold}
      >
        <div style={{ height: whole, overflow: "clip" }}>
          <div ref={drawn} style={{ transform: `translateY(${tops[first]}px)` }}>
            {rows.slice(first, last + 1).map((row) => (
              <div key={row.key} data-key={row.key} class="wb-passage-row">
                {props.children(row)}
              </div>
            ))}
          </div>
        </div>
      </div>
      {live && !place.atEnd && end - top > 24 && (
        <button class="wb-button wb-follow" onClick={follow}>
          <Icon name="down" /> Follow newest
        </button>
      )}
    </div>
  );
}
