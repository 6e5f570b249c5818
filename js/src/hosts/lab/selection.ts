import type { PanelState } from "./state";
import type { Target } from "./surroundings";

/** By kernel, the panel in which its `wb.selection` was chosen. */
const choosers = new Map<string, PanelState>();
/** One at a time, so that the last choice is the one that stays. */
let telling: Promise<unknown> = Promise.resolve();

/** Makes a span of a run, or none, the `wb.selection` of the target's kernel. */
export function tellKernel(
  panel: PanelState,
  target: Target,
  chosen: { run: string; span: string } | null,
): void {
  const { kernel } = target;
  const { server } = panel.app;
  if (!kernel || !panel.app.selectsInKernel()) return;
  if (chosen) {
    choosers.set(kernel, panel);
    const select = () => server.request("PUT", "selection", target, chosen);
    telling = telling.then(() => panel.attempt(select));
  } else if ((choosers.get(kernel) ?? panel) === panel) {
    // Until this page has chosen one, there may be none, and a user who may not write has none.
    const deselect = () => server.request("DELETE", "selection", target);
    const isOurs = choosers.delete(kernel);
    telling = telling.then(() => (isOurs ? panel.attempt(deselect) : deselect().catch(() => null)));
  }
}
