import { type ComponentType, createContext } from "preact";
import { useContext, useEffect, useRef, useState } from "preact/hooks";
import type { Listing, Site } from "./documents";
import type { Harness } from "./harness";

export type Page = "chat" | "inspect" | "agents";

export interface Place {
  page: Page;
  conversation_id?: string;
  invocation_id?: string;
  agent_id?: string;
  /** The invocation whose input the form starts from. */
  input_of?: string;
}

export interface TraceProps {
  run: string;
  span?: string;
  /** A link in the cockpit has led to another run. */
  onLeave(run: string): void;
}

/** All that the viewer knows of the page that it is in. */
export interface Surroundings {
  harness: Harness;
  /** Reactive. `visit` rises with each move that is no replacement. */
  place(): Place & { visit: number };
  go(place: Place, replace?: boolean): void;
  href(place: Place): string;
  cockpit: string;
  Trace: ComponentType<TraceProps>;
}

export interface Viewing extends Surroundings {
  site: Site;
  listing: Listing;
}

export const ViewerContext = createContext<Viewing | null>(null);

export function useViewer(): Viewing {
  return useContext(ViewerContext) as Viewing;
}

export interface Fetched<Result> {
  found?: Result;
  problem?: string;
}

/** Reads again when `version` changes, and keeps the route's last answer meanwhile. */
export function useRead<Result>(harness: Harness, route: string | null, version: unknown) {
  const [state, setState] = useState<Fetched<Result> & { route?: string }>({});
  useEffect(() => {
    if (route === null) return;
    let wanted = true;
    const kept = state.route === route ? state.found : undefined;
    harness.read<Result>(route).then(
      (found) => wanted && setState({ route, found }),
      (error: Error) => wanted && setState({ route, found: kept, problem: error.message }),
    );
    return () => (wanted = false);
  }, [route, version]);
  return (state.route === route ? state : {}) as Fetched<Result>;
}

/** A route's answer, which follows the stored invocations. */
export function useStored<Result>(route: string | null): Fetched<Result> {
  const { harness } = useViewer();
  return useRead(harness, route, harness.revision.value);
}

/** One action at a time. `then` is left out if the user has moved on by the time that it ends. */
export function useAction() {
  const [state, setState] = useState<{ busy: boolean; problem?: string }>({ busy: false });
  const shown = useRef(true);
  useEffect(() => () => (shown.current = false), []);
  async function start<Result>(action: () => Promise<Result>, then?: (result: Result) => void) {
    setState({ busy: true });
    try {
      const result = await action();
      if (shown.current) then?.(result);
      setState({ busy: false });
    } catch (error) {
      setState({ busy: false, problem: (error as Error).message });
    }
  }
  return { ...state, start };
}
