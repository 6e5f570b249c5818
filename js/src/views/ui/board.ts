import type { RunModel } from "../../model/run";
import { isRecord } from "../../model/values";
import type { UiRow } from "../../protocol";
import { applyDelta } from "./deltas";

export type Node = Record<string, unknown>;

export interface Question {
  state: "waiting" | "answered" | "timed_out" | "unattended" | "cancelled";
  /** Of the control that was used. */
  path?: number[] | null;
  value?: unknown;
}

/** As `workbench.components.shown.Shown`. */
export interface Shown {
  spec: Node;
  drawing?: Node | null;
  question?: Question | null;
  problem?: string | null;
  removed?: boolean;
}

export interface Card extends Shown {
  init: UiRow;
  seq: number;
  cell: number | null;
}

/** The components after so many rows. A card that has not changed stays the same object. */
export class Board {
  readonly cards = new Map<string, Card>();
  private count = 0;

  advance(rows: readonly UiRow[], count: number): this {
    if (count < this.count) {
      this.cards.clear();
      this.count = 0;
    }
    const copies = new WeakSet<object>();
    for (; this.count < count; this.count++) this.apply(rows[this.count] as UiRow, copies);
    return this;
  }

  private apply(row: UiRow, copies: WeakSet<object>): void {
    const data = isRecord(row.data) ? row.data : {};
    const card = this.cards.get(row.id);
    if (row.method === "init") {
      const spec = { ...data, component_type: row.type, ...(row.lost && { problem: row.lost }) };
      this.cards.set(row.id, { spec, init: row, seq: row.seq, cell: row.cell });
    } else if (row.method === "remove") this.cards.delete(row.id);
    else if (card) {
      this.cards.set(row.id, { ...card, seq: row.seq, ...change(card, row, data, copies) });
    }
  }
}

function change({ spec }: Card, row: UiRow, data: Node, copies: WeakSet<object>): Partial<Card> {
  if (row.method === "asked") return { question: { state: "waiting" } };
  if (row.method === "answered") return { question: data as unknown as Question };
  if (row.lost) return { problem: row.lost };
  if (row.method === "drawn") return { drawing: isRecord(data.drawing) ? data.drawing : null };
  try {
    return { spec: { ...spec, data: applyDelta(spec.data ?? {}, data, copies) } };
  } catch (error) {
    return { problem: (error as Error).message };
  }
}

const boards = new WeakMap<RunModel, Board>();

/** At the moment that the run is shown at. */
export function cardsOf(run: RunModel): Map<string, Card> {
  const board = boards.get(run) ?? new Board();
  boards.set(run, board);
  return board.advance(run.all.ui, run.uiCount).cards;
}
