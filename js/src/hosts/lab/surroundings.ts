import type { ComponentChildren } from "preact";
import type { CellRow, CodePlace } from "../../protocol";

/** What a panel shows: a notebook's runs, or those of a store under the server's root. */
export interface Place {
  notebook?: string;
  store?: string;
}

export interface Target extends Place {
  kernel?: string;
}

/** The server extension's routes. */
export interface Server {
  socket(route: string, query: Target & { run?: string }): WebSocket;
  /** Rejects with the server's own message. */
  request<Result>(method: string, route: string, query: Target, body?: object): Promise<Result>;
}

/** All that a panel knows of the application around it. The readers are reactive. */
export interface Surroundings {
  server: Server;
  /** What to call the server, and what to show without it or without runs, outside Jupyter. */
  standalone?: { peer: string; unreachable: ComponentChildren; empty: ComponentChildren };
  activeNotebook(): string | undefined;
  kernelOf(notebook: string): string | undefined;
  selectsInKernel(): boolean;
  /** `own` tells that the run is known to be from `place`, whatever that was named then. */
  jumpToCell(cell: CellRow, place: Place, own: boolean): Promise<void>;
  /** `notebook` is the one that the span ran in, as the run names it. */
  openCode?(code: CodePlace, notebook: string | null, place: Place, own: boolean): Promise<void>;
}
