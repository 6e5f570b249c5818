import type { Cell, ICodeCellModel } from "@jupyterlab/cells";
import type { NotebookPanel } from "@jupyterlab/notebook";
import { type PanelLayout, Widget } from "@lumino/widgets";
import { effect, type ReadonlySignal } from "@preact/signals";
import type { CellTotals } from "../../src/hosts/lab/protocol";
import * as format from "../../src/model/format";
import { icon } from "./icon";
import type { Notebooks } from "./notebooks";

/** Longer than a record takes to reach the store. */
const SETTLE_MS = 300;
/** On a busy machine it takes longer, so it asks again until it has waited this long. */
const SLOW_STORE_MS = 2_000;
const LONGEST_WAIT_MS = 5_000;

class Badge extends Widget {
  private readonly button = Object.assign(document.createElement("button"), {
    className: "wb-badge",
    title: "Show what this cell did in Workbench",
  });

  constructor() {
    super();
    this.addClass("wb-badge-line");
    this.node.append(this.button);
    // The notebook would take Enter for itself.
    this.node.toggleAttribute("data-lm-suppress-shortcuts", true);
  }

  set({ spans, runs, errors, cost_usd }: CellTotals, onClick: () => void): void {
    const part = (textContent: string, className = "") =>
      Object.assign(document.createElement("span"), { textContent, className });
    const parts = [part(format.plural(spans, "span") + (runs > 1 ? ` in ${runs} runs` : ""))];
    if (errors > 0) parts.push(part(format.plural(errors, "error"), "wb-badge-errors"));
    if (cost_usd !== null) parts.push(part(format.cost(cost_usd)));
    this.button.onclick = onClick;
    const label = parts.map((each) => each.textContent).join(", ");
    if (label === this.button.ariaLabel) return;
    this.button.ariaLabel = label;
    this.button.replaceChildren(icon.element({ tag: null }), ...parts);
  }
}

/** One notebook's badges. It asks the server only while, and just after, its kernel works. */
export class CellBadges {
  private totals = new Map<string, CellTotals>();
  private readonly badges = new WeakMap<Cell, Badge>();
  private timer: ReturnType<typeof setTimeout> | undefined;
  private delay = 0;
  private asking = false;
  private askAgain = false;
  private lastAnswer = "";

  constructor(
    private readonly notebook: NotebookPanel,
    private readonly notebooks: Notebooks,
    private readonly enabled: ReadonlySignal<boolean>,
    private readonly on: {
      click(totals: CellTotals): void;
      change(cells: ReadonlyMap<string, CellTotals>): void;
    },
  ) {
    const { sessionContext, context, content } = notebook;
    const soon = () => this.askIn(SETTLE_MS);
    sessionContext.kernelChanged.connect(soon);
    sessionContext.statusChanged.connect(soon);
    void context.ready.then(() => {
      content.model?.cells.changed.connect(() => setTimeout(() => this.draw()));
      soon();
    });
    const stop = effect(() => (enabled.value ? soon() : this.draw()));
    notebook.disposed.connect(stop);
  }

  private askIn(delay: number): void {
    if (this.asking) this.askAgain = true;
    if (this.asking || !this.enabled.peek()) return;
    // Without a reset, or a stream of short cells would put it off for ever.
    if (this.timer !== undefined && this.delay <= delay) return;
    clearTimeout(this.timer);
    this.delay = delay;
    this.timer = setTimeout(() => void this.ask(), delay);
  }

  private async ask(): Promise<void> {
    this.timer = undefined;
    if (this.notebook.isDisposed) return;
    const notebook = this.notebooks.pathOf(this.notebook);
    const target = { notebook, kernel: this.notebooks.kernelOf(notebook) };
    [this.asking, this.askAgain] = [true, false];
    // The panel is where a store that can't be read is explained.
    const cells = await this.notebooks.server
      .request<CellTotals[]>("GET", "cells", target)
      .catch(() => []);
    this.asking = false;
    this.totals = new Map(cells.map((cell) => [cell.cell_id, cell]));
    this.draw();

    const answer = JSON.stringify(cells);
    const changed = answer !== this.lastAnswer;
    this.lastAnswer = answer;
    if (changed) this.on.change(this.totals);
    const busy = this.notebook.sessionContext?.session?.kernel?.status === "busy";
    if (this.askAgain) this.askIn(SETTLE_MS);
    else if (changed && cells.length > 0) this.askIn(2 * SETTLE_MS);
    else if (busy || cells.some((cell) => cell.running) || this.delay < SLOW_STORE_MS) {
      this.askIn(Math.min(2 * this.delay, LONGEST_WAIT_MS));
    }
  }

  private draw(): void {
    if (this.notebook.isDisposed) return;
    for (const cell of this.notebook.content.widgets) {
      const totals = this.enabled.peek() ? this.totals.get(cell.model.id) : undefined;
      const count = (cell.model as ICodeCellModel).executionCount;
      const fits =
        totals && (totals.running || (count ?? totals.execution_count) === totals.execution_count);
      if (fits && totals.spans > 0) {
        this.badgeOf(cell).set(totals, () => this.on.click(totals));
      } else {
        this.badges.get(cell)?.dispose();
        this.badges.delete(cell);
      }
    }
  }

  private badgeOf(cell: Cell): Badge {
    const known = this.badges.get(cell);
    if (known) return known;
    const badge = new Badge();
    this.badges.set(cell, badge);
    // A cell that was never in sight has no parts yet.
    void cell.ready.then(() => {
      if (badge.isDisposed || cell.isDisposed) return;
      const layout = cell.layout as PanelLayout;
      const input = layout.widgets.findIndex((part) => part.hasClass("jp-Cell-inputWrapper"));
      layout.insertWidget(input + 1, badge);
    });
    return badge;
  }
}
