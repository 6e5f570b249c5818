// The page of `workbench serve`: the side panel's run browser and cockpit, side by side.
import { signal } from "@preact/signals";
import { render } from "preact";
import { useState } from "preact/hooks";
import { Icon } from "../../views/Icon";
import { Empty } from "../../views/parts";
import { DropZone, ImportButton } from "../lab/Importing";
import { LiveRun, Tidings } from "../lab/Panel";
import { Glyph, Tool } from "../lab/parts";
import { RunBrowser } from "../lab/RunBrowser";
import { followAddress } from "./address";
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
  const alone = state.page.value === "runs";
  const listing = alone || (wide.value && beside);
  const showAlone = (is: boolean) => (state.page.value = is ? "runs" : "cockpit");
  const toggle = () => {
    if (wide.value) setBeside(!listing);
    showAlone(!wide.value && !listing);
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
          <div key="runs" class="wb-page-list" role={alone ? "main" : "navigation"}>
            <RunBrowser state={state} target={target} onOpen={(run, at) => state.showRun(run, at)}>
              {wide.value && (
                <Tool
                  icon="wide"
                  label="Show as a table"
                  pressed={alone}
                  onClick={() => showAlone(!alone)}
                />
              )}
            </RunBrowser>
          </div>
        )}
        {!alone && (
          <main key={state.visits.value}>
            <LiveRun state={state} target={target} onLatest={() => state.showRun()} />
          </main>
        )}
      </div>
    </DropZone>
  );
}

followAddress(state);
document.body.classList.add("wb-host");
render(<Page />, document.body.appendChild(document.createElement("div")));
