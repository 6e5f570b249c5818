import type { ReadonlySignal } from "@preact/signals";
import { render } from "preact";
import type { Host } from "../../model/host";
import { Session } from "../../model/session";
import { SessionContext, useSession } from "../context";
import { manageKeyboard } from "../keyboard";
import type { Shown } from "./board";
import type { Act } from "./stage";
import { Staged } from "./Staged";

/** The style sheet, which the build puts here. */
declare const STYLES: string;

/** Shows one component in `parent`, with no cockpit around it, until `signal` aborts. */
export function mountComponent(
  parent: HTMLElement,
  host: Host,
  shown: ReadonlySignal<Shown>,
  signal: AbortSignal,
): void {
  const session = new Session(host);
  const style = Object.assign(document.createElement("style"), { textContent: STYLES });
  const root = Object.assign(document.createElement("div"), { className: "wb-cockpit wb-inline" });
  parent.append(style, root);
  manageKeyboard(root, signal);
  render(
    <SessionContext.Provider value={session}>
      <Inline of={shown} />
    </SessionContext.Provider>,
    root,
  );
  signal.addEventListener("abort", () => {
    render(null, root);
    session.connection.close();
    style.remove();
    root.remove();
  });
}

function Inline({ of }: { of: ReadonlySignal<Shown> }) {
  const { connection } = useSession();
  const shown = of.value;
  const alive = !connection.lost.value;
  const act: Act = async (command) => {
    const answer = await connection.ask({ type: "command", run: "", command });
    return answer.type === "refusal" ? answer.message : null;
  };
  if (shown.removed) return <p class="wb-note">This component was removed.</p>;
  const id = String(shown.spec.component_id);
  return <Staged id={id} shown={shown} act={alive ? act : null} alive={alive} />;
}
