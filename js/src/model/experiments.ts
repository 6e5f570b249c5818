import type { Interval } from "../protocol";

/** The user's place in the Experiments view. It outlives a visit to a trial. */
export interface ExperimentsPlace {
  /** With null, the peer chooses: that of the run shown, or the newest, and the one before it. */
  experiment: string | null;
  others: string[] | null;
  score: string | null;
  case: string | null;
  part: "cases" | "plot";
  limit: number;
  /** The last run that the cockpit came to. */
  at: string | null;
  /** The last experiment's own run that it came to. */
  opened: string | null;
  /** What was shown before a trial: a run or, with null, the latest. */
  from: { run: string | null; query: string } | null;
  /** The run that was asked for, and what to show of it: `against` is a trial to compare with. */
  going: { run: string; show: "transcript" | "diff" | "rerun"; against?: string } | null;
}

export const FIRST_PLACE: ExperimentsPlace = {
  experiment: null,
  others: null,
  score: null,
  case: null,
  part: "cases",
  limit: 200,
  at: null,
  opened: null,
  from: null,
  going: null,
};

export function figure(value: number): string {
  const digits = Math.abs(value) < 100 ? { maximumSignificantDigits: 3 } : {};
  return value.toLocaleString("en-US", { maximumFractionDigits: 0, ...digits }).replace("-", "−");
}

export const signed = (value: number) => (value > 0 ? "+" : "") + figure(value);
export const percent = (share: number) => `${Math.round(100 * share)}%`;

/** Empty where too few cases give none. */
export function bounds({ low, high }: Interval, show = figure): string {
  const rounded = (value: number) => show(Math.abs(value) < 1 ? +value.toPrecision(2) : value);
  return low === null || high === null ? "" : `${rounded(low)} to ${rounded(high)}`;
}
