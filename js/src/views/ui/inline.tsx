import type { ReadonlySignal } from "@preact/signals";
import type { Host } from "../../model/host";
import { useSession } from "../context";
import { mountIn } from "../mount";
import type { Shown } from "./board";
import type { Act } from "./stage";
import { Staged } from "./Staged";

/** Shows one component in `parent`, with no cockpit around it, until `signal` aborts. */
export function mountComponent(
  parent: HTMLElement,
  host: Host,
  shown: ReadonlySignal<Shown>,
  signal: AbortSignal,
): void {
  mountIn(parent, { className: "wb-cockpit wb-inline" }, <Inline of={shown} />, host, signal);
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
