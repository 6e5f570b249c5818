// The page of `workbench serve`: the side panel's run browser and cockpit, side by side.
import { effect, signal } from "@preact/signals";
import { render } from "preact";
import { useState } from "preact/hooks";
import { Icon } from "../../views/Icon";
import { Empty } from "../../views/parts";
import { DropZone, ImportButton } from "../lab/Importing";
import { LiveRun, Tidings } from "../lab/Panel";
import { Glyph } from "../lab/parts";
import { RunBrowser } from "../lab/RunBrowser";
import { addressOf, EXPORTER_SETTINGS, standalonePanel } from "./server";

/** The cockpit's style sheet, which the build puts here. */
declare const STYLES: string;

const HOW_TO_SEND = "Set these where an agent with OpenTelemetry runs, in any language";

const hasViewer = document.getElementById("wb-has-viewer") !== null;

const state = standalonePanel(
  <Empty icon="spans" title="No run yet" code={EXPORTER_SETTINGS}>
    Drop a trace file here, or send traces. {HOW_TO_SEND}:
  </Empty>,
);
const target = state.target.peek();

const roomy = matchMedia("(width >= 1000px)");
const wide = signal(roomy.matches);
roomy.onchange = () => (wide.value = roomy.matches);

function Page() {
  const [setup, setSetup] = useState(false);
  const [beside, setBeside] = useState(true);
  const listing = wide.value ? beside : state.page.value === "runs";
  const toggle = () => {
    if (wide.value) setBeside(!listing);
    else state.page.value = listing ? "cockpit" : "runs";
  };
  return (
    <DropZone of={state.imports}>
      <style>{STYLES}</style>
      <header class="wb-panel-bar wb-page-bar">
        <h1>Workbench</h1>
        {hasViewer && (
          <a class="wb-control wb-runs-toggle" href={addressOf("viewer/")}>
            <Icon name="agent" /> Viewer
          </a>
        )}
        <button class="wb-control wb-runs-toggle" aria-pressed={listing} onClick={toggle}>
          <Glyph name="list" /> Runs
        </button>
        <button
          class="wb-control wb-runs-toggle"
          aria-pressed={setup}
          onClick={() => setSetup(!setup)}
        >
          <Glyph name="plug" /> Connect
        </button>
        <ImportButton of={state.imports} worded />
      </header>
      {setup && (
        <section class="wb-setup" aria-label="Connect an agent">
          {HOW_TO_SEND}:<code>{EXPORTER_SETTINGS}</code>
        </section>
      )}
      <Tidings state={state} />
      <div class="wb-page-body">
        {listing && (
          <nav key="runs">
            <RunBrowser state={state} target={target} onOpen={(run) => state.showRun(run)} />
          </nav>
        )}
        {(wide.value || !listing) && (
          <main key={state.visits.value}>
            <LiveRun state={state} target={target} onLatest={() => state.showRun()} />
          </main>
        )}
      </div>
    </DropZone>
  );
}

// The address names the chosen run, so that a reload or a bookmark comes back to it.
const followAddress = () => state.showRun(location.hash.slice(1) || undefined);
followAddress();
addEventListener("hashchange", followAddress);
effect(() => {
  const address = new URL(location.href);
  address.hash = state.chosenRun(target) ?? "";
  history.replaceState(null, "", address);
});

document.body.classList.add("wb-host");
render(<Page />, document.body.appendChild(document.createElement("div")));
