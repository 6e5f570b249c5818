import type { AnyModel } from "@anywidget/types";
import type { View } from "../../model/host";

/** An encoded frame, with its number outside so that one already seen need not be parsed. */
export interface StoredFrame {
  number: number;
  data: DataView;
}

/** The traits of `workbench.widgets.cockpit.Cockpit`. */
export interface State {
  selection: string | null;
  moment: number | null;
  view: View | null;
  buffer_size: number;
  _keyframe: StoredFrame;
  _catch_up: StoredFrame | null;
  _own_id: string;
  /** The code, or the shared widget that has it. */
  _bundle: { hash: string } & ({ source: string } | { model: string });
  /** Only a `CompareView` has this, and it has no frames. */
  _compared?: DataView;
  /** Only a `ComponentView` has this, and it has no frames either. */
  _component?: DataView;
}

export type Model = AnyModel<State>;

/** What travels beside a custom message's one buffer. */
export interface Envelope {
  type: "frame" | "reply" | "bundle";
  number?: number;
}

export type Show = (
  model: Model,
  el: HTMLElement,
  recent: StoredFrame[],
  signal: AbortSignal,
) => void;
