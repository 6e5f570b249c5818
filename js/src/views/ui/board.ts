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
  /** What was entered into the other inputs of a layout. */
  inputs?: { path: number[]; value: unknown }[];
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
  /** The component's id or, of a question that was put again, one made from that. */
  key: string;
  init: UiRow;
  seq: number;
  cell: number | null;
}

/** The components after so many rows. A card that has not changed stays the same object. */
export class Board {
  readonly cards = new Map<string, Card>();
  /** By component, the key of its newest card. */
  private readonly keys = new Map<string, string>();
  private count = 0;

  advance(rows: readonly UiRow[], count: number): this {
    if (count < this.count) {
      this.cards.clear();
      this.keys.clear();
      this.count = 0;
    }
    const copies = new WeakSet<object>();
    for (; this.count < count; this.count++) this.apply(rows[this.count] as UiRow, copies);
    return this;
  }

  private apply(row: UiRow, copies: WeakSet<object>): void {
    const data = isRecord(row.data) ? row.data : {};
    let key = this.keys.get(row.id) ?? row.id;
    const card = this.cards.get(key);
    if (row.method === "init") {
      // The earlier question keeps its card, and so its answer.
      if (card?.question && card.question.state !== "waiting") key = `${row.id} ${row.seq}`;
      this.keys.set(row.id, key);
      const spec = { ...data, component_type: row.type, ...(row.lost && { problem: row.lost }) };
      this.cards.set(key, { key, spec, init: row, seq: row.seq, cell: row.cell });
    } else if (row.method === "remove") this.cards.delete(key);
    else if (card) {
      this.cards.set(key, { ...card, seq: row.seq, ...change(card, row, data, copies) });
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
