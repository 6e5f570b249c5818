import { effect, signal as reactive } from "@preact/signals";
import { stayingWithDrafts } from "../../model/drafts";
import type { Host, Listener } from "../../model/host";
import type { Session } from "../../model/session";
import type { Frame, Reply } from "../../protocol";
import { mount } from "../../views/mount";
import type { Shown } from "../../views/ui/board";
import { mountComponent } from "../../views/ui/inline";
import { watchKernel } from "./liveness";
import { hintAtPanel } from "./panelHint";
import type { Envelope, Model, Show, StoredFrame } from "./state";

/** Python hears where a drag came to rest, not each record on the way. */
const SETTLE_MS = 80;

// The copy that is saved with the notebook is the next output, and is needed only without a view.
const hideSavedCopy = (id: string) => `
  .jp-OutputArea-child:has(.wb-cockpit) + .jp-OutputArea-child:has(.wb-saved),
  .wb-saved-${id} { display: none !important }`;

// The cockpit's own styles know the colours of JupyterLab and of VS Code.
const OTHER_THEMES = `
  :host(marimo-anywidget) .wb-cockpit { --wb-page: var(--background); --wb-text: var(--foreground) }
  html[theme] .wb-cockpit {
    --wb-page: var(--colab-primary-surface-color, #fff);
    --wb-text: var(--colab-primary-text-color, #111) }`;

const decode = (data: DataView) => JSON.parse(new TextDecoder().decode(data));

function connect(
  model: Model,
  el: HTMLElement,
  recent: StoredFrame[],
  listener: Listener,
  session?: () => Session | undefined,
) {
  const show = stayingWithDrafts(
    () => session?.()?.connection,
    (frame, delayed) => listener.receive(frame, delayed),
  );
  const offer = (frame: StoredFrame | null) => {
    if (frame && frame.number > listener.number) show(decode(frame.data), true);
  };
  const onState = () => [model.get("_keyframe"), model.get("_catch_up")].forEach(offer);
  const onMessage = ({ type }: Envelope, [data]: DataView[]) => {
    if (type === "bundle" || !data) return;
    const message: Frame | Reply = decode(data);
    if (message.type === "frame") show(message);
    else listener.receive(message);
  };
  const handlers = Object.entries({
    "change:_keyframe": onState,
    "change:_catch_up": onState,
    "msg:custom": onMessage as () => void,
  });
  onState();
  recent.forEach(offer);
  const unwatch = watchKernel(model, el, () => listener.disconnect());
  for (const [event, handler] of handlers) model.on(event, handler);
  return () => {
    unwatch();
    for (const [event, handler] of handlers) model.off(event, handler);
  };
}

export const show: Show = (model, el, recent, signal) => {
  (model.get("_component") ? showComponent : showCockpit)(model, el, recent, signal);
  const textContent = hideSavedCopy(model.get("_own_id")) + OTHER_THEMES;
  el.append(Object.assign(document.createElement("style"), { textContent }));
};

const showComponent: Show = (model, el, recent, signal) => {
  const read = (): Shown => decode(model.get("_component") as DataView);
  const shown = reactive(read());
  model.on("change:_component", () => (shown.value = read()));
  const host: Host = {
    peer: "the kernel",
    connect: (listener) => connect(model, el, recent, listener),
    send: (request) => model.send(request),
  };
  mountComponent(el, host, shown, signal);
};

const showCockpit: Show = (model, el, recent, signal) => {
  const compared = model.get("_compared");
  const mounted: { session?: Session } = {};
  let telling: ReturnType<typeof setTimeout> | undefined;
  const host: Host = {
    compared: compared && decode(compared),
    peer: "the kernel",
    view: model.get("view"),
    bufferSize: model.get("buffer_size"),
    connect: (listener) => connect(model, el, recent, listener, () => mounted.session),
    send: (request) => model.send(request),
    onSelect(id) {
      model.set("selection", id);
      model.save_changes();
    },
    onSeek() {
      clearTimeout(telling);
      telling = setTimeout(() => {
        model.set("moment", session.connection.moment.peek());
        model.save_changes();
      }, SETTLE_MS);
    },
  };
  const session = (mounted.session = mount(el, host, signal));
  if (!compared && !host.view) hintAtPanel(el, signal);
  signal.addEventListener("abort", deselectOnLeaving(session));
  const reveal = () => session.revealSpan(model.get("selection") ?? null);
  const travel = () => session.showMoment(model.get("moment") ?? null);
  model.on("change:selection", reveal);
  model.on("change:moment", travel);
  reveal();
  travel();
};

/** A span that was selected in one run is not selected in the next. Returns the end of this. */
function deselectOnLeaving(session: Session): () => void {
  let held: string | null = null;
  return effect(() => {
    const { run, loading } = session.connection;
    const span = session.span.value;
    if (span !== null && run?.tree.nodes.has(span)) held = span;
    else if (span !== null && span === held && !loading) session.selectSpan((held = null));
  });
}
