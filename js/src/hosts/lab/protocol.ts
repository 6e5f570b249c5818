// Generated from workbench/server/messages.py by `npm run build`. Do not edit.

export type PanelData =
  | Source
  | Listing
  | ListedRun
  | ScoreListing
  | RunSearchRequest
  | Searched
  | RunMatch
  | OtherRuns
  | CellTotals
  | ImportReport;

/**
 * Where the messages after it come from. The panel forgets those before it.
 */
export interface Source {
  type: "source";
  store: string | null;
  announced: boolean;
  in_ram: boolean;
  problem: string | null;
}
export interface Listing {
  type: "listing";
  changed: ListedRun[];
  gone: string[];
  total: number;
}
export interface ListedRun {
  duration_ms: number | null;
  duration_is_minimum: boolean;
  spans: number | null;
  errors: number | null;
  input_tokens: number | null;
  output_tokens: number | null;
  cost_usd: number | null;
  unpriced_calls: number;
  problem: string | null;
  error: string | null;
  cause: string | null;
  error_span: string | null;
  error_seq: number | null;
  sessions: string[];
  users: string[];
  tags: string[];
  id: string;
  name: string;
  origin: string;
  started_at: number;
  status: "finished" | "interrupted" | "running";
}
export interface ScoreListing {
  type: "scores";
  changed: {
    [k: string]: {
      [k: string]: boolean | number | string;
    };
  };
  problem: string | null;
}
/**
 * From the panel: look for a text in these runs, in this order. It ends the search before.
 */
export interface RunSearchRequest {
  id: number;
  text: string;
  runs: string[];
}
export interface Searched {
  type: "searched";
  id: number;
  results: {
    [k: string]: RunMatch | null;
  };
  paused: boolean;
  problem: string | null;
}
/**
 * Where a run first has the text.
 */
export interface RunMatch {
  span: string;
  span_name: string;
  seq: number;
  excerpt: string;
}
/**
 * The notebook has no run to show, but its store has this many.
 */
export interface OtherRuns {
  type: "others";
  count: number;
}
/**
 * What the last execution of a cell recorded.
 */
export interface CellTotals {
  cell_id: string;
  execution_count: number;
  run: string;
  running: boolean;
  latest: boolean;
  runs: number;
  spans: number;
  errors: number;
  cost_usd: number | null;
}
/**
 * How far the import of a file is. While `sending`, each asks for the next piece.
 */
export interface ImportReport {
  stage: "done" | "failed" | "reading" | "sending";
  share: number;
  run: string | null;
  problem: string | null;
}
