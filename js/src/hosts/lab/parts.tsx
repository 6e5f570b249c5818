import type { ComponentChildren } from "preact";
import { plural } from "../../model/format";
import { Icon } from "../../views/Icon";
import { Empty } from "../../views/parts";
import type { Source } from "./protocol";
import type { Place, Surroundings } from "./surroundings";

const PATHS = {
  notebook: "M4.5 2h7a1 1 0 0 1 1 1v10a1 1 0 0 1-1 1h-7a1 1 0 0 1-1-1V3a1 1 0 0 1 1-1zM6 2v12",
  folder: "M2 4a1 1 0 0 1 1-1h3l1.5 2H13a1 1 0 0 1 1 1v6a1 1 0 0 1-1 1H3a1 1 0 0 1-1-1z",
  list: "M5.5 4H14M5.5 8H14M5.5 12H14M2.3 4h.1M2.3 8h.1M2.3 12h.1",
  pin: "M5.5 2h5M6.3 2v4.2L4 9.5h8L9.7 6.2V2M8 9.5V14",
  wide: "M9.5 2.5h4v4M13.5 2.5 9.3 6.7M6.5 13.5h-4v-4M2.5 13.5l4.2-4.2",
  rename: "M2.5 13.5l.7-3.2 7.6-7.6 2.5 2.5-7.6 7.6zM9.3 4.2l2.5 2.5",
  remove: "M2.8 4.3h10.4M6.2 4.3V2.5h3.6v1.8M4.2 4.3l.6 9.2h6.4l.6-9.2",
  import: "M8 2.5v7.5M5 7l3 3 3-3M2.5 10.5v2a1 1 0 0 0 1 1h9a1 1 0 0 0 1-1v-2",
  plug: "M6 2v3M10 2v3M4 5h8v2a4 4 0 0 1-8 0zM8 11v3",
  up: "M8 13V3M4 7l4-4 4 4",
  down: "M8 3v10M4 9l4 4 4-4",
};

export function Glyph({ name }: { name: keyof typeof PATHS }) {
  return (
    <svg class="wb-icon" viewBox="0 0 16 16" aria-hidden>
      <path d={PATHS[name]} />
    </svg>
  );
}

export function Tool(props: {
  icon: keyof typeof PATHS;
  label: string;
  hint?: string;
  pressed?: boolean;
  disabled?: boolean;
  onClick(): void;
}) {
  return (
    <button
      class="wb-control"
      aria-label={props.label}
      title={props.hint ?? props.label}
      aria-pressed={props.pressed}
      disabled={props.disabled}
      onClick={props.onClick}
    >
      <Glyph name={props.icon} />
    </button>
  );
}

export function Notice({ children }: { children: ComponentChildren }) {
  return (
    <div class="wb-notice" role="alert">
      <Icon name="warning" /> {children}
    </div>
  );
}

/** Why there is no run to show, and what to do about it. */
export function Nothing(props: {
  source: Source | null;
  lost: boolean;
  place: Place;
  app: Surroundings;
  /** The store's runs that are not the notebook's. */
  others?: { count: number; browse(): void };
}) {
  const { source, lost, place, others } = props;
  const { standalone } = props.app;
  if (lost && standalone) return <>{standalone.unreachable}</>;
  if (lost) {
    return (
      <Empty icon="warning" title="The server does not answer" code="jupyter server extension list">
        Trying again. If Workbench was installed while Jupyter was running, restart Jupyter. This
        command should list <code>workbench.server</code>:
      </Empty>
    );
  }
  if (!source) return <Connecting />;
  if (source.problem) {
    return (
      <Empty icon="warning" title="This store can’t be shown">
        <span role="alert">{source.problem}</span>
      </Empty>
    );
  }
  if (standalone) return <>{standalone.empty}</>;
  if (source.in_ram && !source.announced) {
    return (
      <Empty
        icon="memory"
        title="This workbench is in RAM"
        code='wb = Workbench(store=".workbench")'
      >
        The panel can follow only what is on disk. Use <code>wb.show()</code>, or give it a store:
      </Empty>
    );
  }
  const code = '%load_ext workbench\nwb.instrument()\n\nwith wb.span("hello"):\n    ...';
  if (others?.count) {
    return (
      <Empty icon="spans" title="No run of this notebook yet" code={code}>
        <button class="wb-button wb-browse" onClick={others.browse}>
          Browse the store’s {plural(others.count, "run")}
        </button>
        Or run this in a cell, then your agent:
      </Empty>
    );
  }
  return (
    <Empty icon="spans" title="No run yet" code={code}>
      {place.notebook ? "Run this in a cell" : "Open a notebook and run this"}, then your agent. It
      appears here as it works.
    </Empty>
  );
}

export function Connecting() {
  return (
    <div class="wb-empty wb-waiting" role="status">
      <Icon name="running" /> Reading the store…
    </div>
  );
}
