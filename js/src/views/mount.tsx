import { type ComponentChildren, render } from "preact";
import type { Host } from "../model/host";
import { followReruns } from "../model/rerun";
import { Session } from "../model/session";
import { Cockpit } from "./Cockpit";
import { ComparisonAlone } from "./Compare";
import { SessionContext } from "./context";
import { manageKeyboard } from "./keyboard";

/** The style sheet, which the build puts here. */
declare const STYLES: string;

/** Shows a cockpit in `parent` until `signal` aborts. The host steers it through the session. */
export function mount(parent: HTMLElement, host: Host, signal: AbortSignal): Session {
  const traits = { className: "wb-cockpit", role: "region", ariaLabel: "Workbench cockpit" };
  const content = host.compared ? <ComparisonAlone of={host.compared} /> : <Cockpit />;
  return mountIn(parent, traits, content, host, signal);
}

/** Shows `content` in a new element with these `traits`, which has the styles and a session. */
export function mountIn(
  parent: HTMLElement,
  traits: Partial<HTMLElement>,
  content: ComponentChildren,
  host: Host,
  signal: AbortSignal,
): Session {
  const session = new Session(host);
  // Beside the cockpit rather than in the page's head, so that it also works in a shadow root.
  const style = Object.assign(document.createElement("style"), { textContent: STYLES });
  const root = Object.assign(document.createElement("div"), traits);
  parent.append(style, root);
  manageKeyboard(root, signal);
  signal.addEventListener("abort", followReruns(session));
  render(<SessionContext.Provider value={session}>{content}</SessionContext.Provider>, root);
  signal.addEventListener("abort", () => {
    render(null, root);
    session.connection.close();
    style.remove();
    root.remove();
  });
  return session;
}
