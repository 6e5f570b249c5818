import { render } from "preact";
import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import { Empty } from "../../views/parts";
import type { Spot } from "./bookmark";
import { SocketFeed } from "./feed";
import { DropZone, ImportButton, ImportStatus } from "./Importing";
import { Connecting, Glyph, Nothing, Notice, Tool } from "./parts";
import { fileName } from "./query";
import { RunBrowser } from "./RunBrowser";
import type { PanelState } from "./state";
import type { Target } from "./surroundings";

/** The cockpit's style sheet, which the build puts here. */
declare const STYLES: string;

interface Props {
  state: PanelState;
  /** Absent where there is no wider place to open in. */
  onWiden?(): void;
}

/** Shows a panel in `parent`. Returns the function that takes it down, sockets and all. */
export function showPanel(parent: HTMLElement, props: Props): () => void {
  render(<Panel {...props} />, parent);
  return () => render(null, parent);
}

function Panel({ state, onWiden }: Props) {
  const target = state.target.value;
  const browsing = state.page.value === "runs";
  const path = target.notebook ?? target.store ?? ".workbench";
  const toggle = useRef<HTMLButtonElement>(null);
  const pinned = state.pinned.value !== null;
  const open = (run?: string, at?: Spot) => {
    state.showRun(run, at);
    toggle.current?.focus();
  };
  const key = `${JSON.stringify(target)} ${state.visits.value}`;
  return (
    <DropZone of={state.imports}>
      <style>{STYLES}</style>
      <div class="wb-panel-bar">
        <Glyph name={target.notebook ? "notebook" : "folder"} />
        <span class="wb-place wb-clip" title={path}>
          {target.notebook ? fileName(path) : path}
        </span>
        <button
          ref={toggle}
          class="wb-control wb-runs-toggle"
          title="Browse the runs in this store"
          aria-pressed={browsing}
          onClick={() => (state.page.value = browsing ? "cockpit" : "runs")}
        >
          <Glyph name="list" /> Runs
        </button>
        <ImportButton of={state.imports} />
        <Tool
          icon="pin"
          label="Pin"
          hint={pinned ? "Unpin, to follow the active notebook" : "Pin, to stay on this notebook"}
          pressed={pinned}
          onClick={() => state.togglePin()}
        />
        {onWiden && <Tool icon="wide" label="Open in the main area" onClick={onWiden} />}
      </div>
      <Tidings state={state} />
      {browsing ? (
        <RunBrowser key={JSON.stringify(target)} state={state} target={target} onOpen={open} />
      ) : (
        <LiveRun key={key} state={state} target={target} onLatest={() => open()} />
      )}
    </DropZone>
  );
}

/** What is being imported, and what has failed. */
export function Tidings({ state }: { state: PanelState }) {
  return (
    <>
      <ImportStatus of={state.imports} />
      {state.failure.value && (
        <Notice>
          {state.failure.value}{" "}
          <button class="wb-link" onClick={() => (state.failure.value = null)}>
            Dismiss
          </button>
        </Notice>
      )}
    </>
  );
}

export function LiveRun(props: { state: PanelState; target: Target; onLatest?(): void }) {
  const { state, target } = props;
  const feed = useMemo(() => new SocketFeed(state, target), []);
  const stage = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    const end = new AbortController();
    feed.start(stage.current as HTMLElement, end.signal);
    return () => end.abort();
  }, []);
  const [source, lost, hasRun] = [feed.source.value, feed.lost.value, feed.hasRun.value];
  const latest = props.onLatest && (
    <button class="wb-link" onClick={props.onLatest}>
      Follow the latest
    </button>
  );
  const why = feed.missing.value ? (
    <Empty icon="warning" title="This run is not in the store">
      <span role="alert">It was deleted, or recorded in another store.</span> {latest}
    </Empty>
  ) : source?.store && !source.problem && !lost && !feed.loaded.value ? (
    <Connecting />
  ) : (
    <Nothing
      source={source}
      lost={lost}
      place={target}
      app={state.app}
      others={{ count: feed.others.value, browse: () => (state.page.value = "runs") }}
    />
  );
  return (
    <>
      {hasRun && source?.in_ram && (
        <Notice>The kernel’s newest workbench is in RAM, where the panel can’t follow it.</Notice>
      )}
      {hasRun && latest && state.chosenRun(target) && (
        <div class="wb-chosen">Staying on this run. {latest}</div>
      )}
      {!hasRun && why}
      <div key="stage" ref={stage} class="wb-stage" hidden={!hasRun} />
    </>
  );
}
