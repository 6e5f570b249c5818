import { useEffect, useMemo } from "preact/hooks";
import * as format from "../model/format";
import { SPEEDS } from "../model/player";
import type { RunRows } from "../model/rows";
import { describeStop } from "../model/stops";
import { useSession } from "./context";
import { incidentsOf } from "../model/incidents";
import { Icon, type IconName } from "./Icon";

/** Marks that would lie closer than one part in this many are drawn as one. */
const SLOTS = 150;
const SNAP_PX = 4;

interface Mark {
  seq: number;
  kind: "cell" | "error" | "healing";
  title: string;
  label?: string;
  /** The share of the slider that the label may take. */
  room?: number;
}

/** The records that are held: all of them, or a page. */
function rangeOf({ head: { page, last_seq } }: RunRows): [number, number] {
  return [page ? page.first - 1 : 0, page?.last ?? last_seq];
}

function marksOf(all: RunRows): Mark[] {
  const { cells, stops } = all;
  const [first, last] = rangeOf(all);
  const slot = (seq: number) => Math.floor((SLOTS * (seq - first)) / (last - first));
  const spaced = (seqs: number[]) => [
    ...new Map(
      seqs.filter((seq) => seq > first && seq <= last).map((seq) => [slot(seq), seq]),
    ).values(),
  ];
  const mark = (seq: number, kind: Mark["kind"]): Mark => ({
    seq,
    kind,
    title: describeStop(stops.at(seq)),
  });
  const starts = spaced(cells.filter((row) => row.source !== null).map((row) => row.seq));
  return [
    ...starts.map((seq, index) => {
      const room = ((starts[index + 1] ?? last) - seq) / (last - first);
      return { ...mark(seq, "cell"), label: `[${stops.at(seq)?.row.cell}]`, room };
    }),
    ...spaced([...stops.errors]).map((seq) => mark(seq, "error")),
    ...spaced(incidentsOf(all).map(({ seq }) => seq)).map((seq) => mark(seq, "healing")),
  ];
}

export function Timeline() {
  const { connection, player } = useSession();
  useEffect(() => () => player.pause(), []);
  const all = connection.run?.all;
  if (!all || all.head.last_seq < 1) return null;
  const [past, playing, at] = [connection.past, player.playing.value, player.position];
  const running = all.head.run?.status === "running" && !connection.lost.value;
  const control = (icon: IconName, label: string, act: () => void, spent = false) => (
    <button
      class={`wb-button wb-quiet wb-go-${icon}`}
      aria-label={label}
      title={label}
      aria-disabled={spent}
      onClick={() => spent || act()}
    >
      <Icon name={icon} />
    </button>
  );
  return (
    <div class="wb-timeline" role="group" aria-label="Time travel" data-past={past}>
      <div class="wb-transport">
        {control("first", "Go to the start", () => player.goTo(0), at === 0)}
        {control("back", "Step back", () => player.step(false), at === 0)}
        {control(playing ? "pause" : "play", playing ? "Pause playing" : "Play", () =>
          player.toggle(),
        )}
        {control("forward", "Step forward", () => player.step(true), !past)}
        <select
          aria-label="Speed"
          title="Speed of playing"
          value={player.speed.value}
          onChange={(event) => (player.speed.value = +event.currentTarget.value)}
        >
          {SPEEDS.map((speed) => (
            <option value={speed}>{speed}×</option>
          ))}
        </select>
      </div>
      <Slider all={all} />
      <button class="wb-button wb-present" aria-disabled={!past} onClick={() => player.goTo(null)}>
        {past ? <Icon name="last" /> : running && <span class="wb-dot" />}
        {past ? `Back to ${running ? "live" : "the end"}` : running ? "Live" : "End"}
      </button>
    </div>
  );
}

function Slider({ all }: { all: RunRows }) {
  const { connection, player } = useSession();
  const [first, last] = rangeOf(connection.run?.all ?? all);
  const at = Math.max(first, Math.min(player.position, last));
  const marks = useMemo(() => marksOf(all), [all, last]);
  const share = (seq: number) => `${(100 * (seq - first)) / (last - first)}%`;
  const drawn = useMemo(
    () =>
      marks.map(({ seq, kind, title, label, room }) => (
        <span
          class={`wb-mark-${kind}`}
          style={{ left: share(seq), maxWidth: room === undefined ? room : `${100 * room}%` }}
          title={title}
        >
          {label && <span>{label}</span>}
        </span>
      )),
    [marks],
  );

  const point = (event: PointerEvent, snap: boolean) => {
    const { left, width } = (event.currentTarget as HTMLElement).getBoundingClientRect();
    const seq = first + ((event.clientX - left) / width) * (last - first);
    const near = (mark: Mark) => (Math.abs(mark.seq - seq) * width) / (last - first) <= SNAP_PX;
    const to = (snap ? marks.findLast(near)?.seq : null) ?? Math.max(first, Math.round(seq));
    player.goTo(to < last ? to : null);
  };
  const onPointerDown = (event: PointerEvent) => {
    if (event.button !== 0) return;
    (event.currentTarget as HTMLElement).setPointerCapture(event.pointerId);
    point(event, true);
  };
  const onPointerMove = (event: PointerEvent) => {
    const slider = event.currentTarget as HTMLElement;
    if (slider.hasPointerCapture(event.pointerId)) point(event, false);
  };
  const onKeyDown = (event: KeyboardEvent) => {
    const act = {
      ArrowLeft: () => player.step(false),
      ArrowDown: () => player.step(false),
      ArrowRight: () => player.step(true),
      ArrowUp: () => player.step(true),
      PageDown: () => player.leap(false),
      PageUp: () => player.leap(true),
      Home: () => player.goTo(0),
      End: () => player.goTo(null),
      " ": () => player.toggle(),
    }[event.key];
    if (!act || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    event.stopPropagation();
    act();
  };
  const place = `Record ${format.number(at)} of ${format.number(last)}`;
  return (
    <div
      class="wb-slider"
      role="slider"
      tabIndex={0}
      aria-label="Timeline"
      aria-valuemin={first}
      aria-valuemax={last}
      aria-valuenow={at}
      aria-valuetext={connection.past ? `${place}: ${describeStop(all.stops.at(at))}` : "Now"}
      {...{ onPointerDown, onPointerMove, onKeyDown }}
    >
      <span class="wb-elapsed" style={{ width: share(at) }} />
      <span>{drawn}</span>
      <span class="wb-thumb" style={{ left: share(at) }} />
    </div>
  );
}

/** Says, for as long as the views show the past, which moment that is. */
export function MomentLine() {
  const { connection, player } = useSession();
  const all = connection.run?.all;
  if (!all || !connection.past) return null;
  const at = player.position;
  return (
    <div class="wb-moment">
      <Icon name="history" />
      <span class="wb-clip">{describeStop(all.stops.at(at))}</span>
      <span class="wb-faint" title={`In Python: run.at(${at})`}>
        {format.number(at)} / {format.number(all.head.last_seq)}
      </span>
    </div>
  );
}
