// The harness's viewer, at /viewer/ of `workbench serve`.
import { signal } from "@preact/signals";
import { render } from "preact";
import { useEffect, useMemo } from "preact/hooks";
import { Empty } from "../../views/parts";
import type { Page, Place, Surroundings, TraceProps } from "../../views/viewer/context";
import { Harness } from "../../views/viewer/harness";
import { Viewer } from "../../views/viewer/Viewer";
import { LiveRun } from "../lab/Panel";
import { addressOf, send, standalonePanel } from "./server";

/** The cockpit's style sheet and the viewer's, which the build puts here. */
declare const STYLES: string;
declare const VIEWER_STYLES: string;

const FILES = { chat: "", inspect: "inspect.html", agents: "agents.html" };
const KEYS = ["conversation_id", "invocation_id", "agent_id", "input_of"] as const;

function placeInAddress(): Place {
  const query = new URLSearchParams(location.search);
  const file = location.pathname.split("/").at(-1);
  const page = (Object.keys(FILES) as Page[]).find((each) => FILES[each] === file) ?? "chat";
  return { page, ...Object.fromEntries(KEYS.map((key) => [key, query.get(key) || undefined])) };
}

const place = signal({ ...placeInAddress(), visit: 0 });

function followAddress(moved = true): void {
  place.value = { ...placeInAddress(), visit: place.peek().visit + Number(moved) };
}

function Trace({ run, span, onLeave }: TraceProps) {
  const state = useMemo(() => {
    const state = standalonePanel(<Empty icon="spans" title="Its run has been deleted" />);
    state.showRun(run, { span });
    return state;
  }, []);
  const target = state.target.peek();
  const shown = state.chosenRun(target);
  useEffect(() => {
    if (shown && shown !== run) onLeave(shown);
  }, [shown]);
  return <LiveRun state={state} target={target} />;
}

const app: Surroundings = {
  harness: new Harness((route, body) => send(body ? "POST" : "GET", route, body)),
  place: () => place.value,
  href: ({ page, ...query }) => addressOf(`viewer/${FILES[page]}`, query),
  go(to, replace) {
    history[replace ? "replaceState" : "pushState"](null, "", app.href(to));
    followAddress(!replace);
  },
  cockpit: addressOf(""),
  Trace,
};

addEventListener("popstate", () => followAddress());
document.body.classList.add("wb-host");
render(
  <div class="wb-cockpit wb-panel wb-viewer">
    <style>{STYLES + VIEWER_STYLES}</style>
    <Viewer app={app} />
  </div>,
  document.body.appendChild(document.createElement("div")),
);
