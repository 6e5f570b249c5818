import { SplitPanel, type Widget } from "@lumino/widgets";

const COMFORTABLE_PX = 420;
const MOST_OF_THE_WINDOW = 0.33;

/** Widens the sidebar that `panel` is in, at the cost of the widest area beside it. */
export function widenSidebar(panel: Widget): void {
  let area = panel;
  while (area.parent && !(area.parent instanceof SplitPanel)) area = area.parent;
  const split = area.parent;
  if (!(split instanceof SplitPanel) || split.orientation !== "horizontal") return;
  const widths = split.widgets.map(({ node }) => node.offsetWidth);
  const own = area.node.offsetWidth;
  const gain = Math.min(COMFORTABLE_PX, MOST_OF_THE_WINDOW * innerWidth) - own;
  if (gain <= 0) return;
  const widest = widths.indexOf(Math.max(...widths));
  const change = (at: number) => (split.widgets[at] === area ? gain : at === widest ? -gain : 0);
  // An area that is closed keeps its share, for when it is opened again.
  const shares = split.relativeSizes();
  const pixels = (widths[widest] ?? 0) / (shares[widest] || 1);
  split.setRelativeSizes(
    widths.map((width, at) => (width || pixels * (shares[at] ?? 0)) + change(at)),
  );
}
