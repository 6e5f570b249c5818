// The address names what the page shows, so that Back, a reload and a bookmark return to it.
import { batch, effect } from "@preact/signals";
import { queryFrom } from "../lab/query";
import type { PanelState } from "../lab/state";

/** As `#RUN?outcome=failed&page=runs`, in which each part may be missing. */
export function followAddress(state: PanelState): void {
  const target = state.target.peek();
  const read = () => {
    const [run = "", ...rest] = location.hash.slice(1).split("?");
    const given = Object.fromEntries(new URLSearchParams(rest.join("?")));
    batch(() => {
      if (run !== (state.chosenRun(target) ?? "")) state.showRun(run || undefined);
      state.page.value = given.page === "runs" ? "runs" : "cockpit";
      state.setQuery(target, queryFrom(given));
      shown = placeNow();
    });
  };
  const placeNow = () => `${state.chosenRun(target)} ${state.page.value}`;
  let shown = "";
  read();
  addEventListener("popstate", read);
  effect(() => {
    const page = state.page.value === "runs" ? "runs" : "";
    const given = Object.entries({ ...state.queryOf(target), page }).filter(([, value]) => value);
    const query = given.length > 0 ? `?${new URLSearchParams(given)}` : "";
    const address = new URL(location.href);
    address.hash = (state.chosenRun(target) ?? "") + query;
    // Another run or page is a step to go back from. A change of the filters is not.
    history[placeNow() === shown ? "replaceState" : "pushState"](null, "", address);
    shown = placeNow();
  });
}
