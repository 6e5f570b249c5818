import type { ILayoutRestorer, JupyterFrontEnd } from "@jupyterlab/application";
import { MainAreaWidget, WidgetTracker } from "@jupyterlab/apputils";
import type { IStateDB } from "@jupyterlab/statedb";
import { effect } from "@preact/signals";
import { PanelState, type SavedPanel } from "../../src/hosts/lab/state";
import type { Surroundings } from "../../src/hosts/lab/surroundings";
import { icon } from "./icon";
import { PanelWidget } from "./widget";
import { widenSidebar } from "./width";

export const OPEN_WIDE = "workbench:open-wide";

/** The side panel and its wide twin, each restored after a reload. */
export class Panels {
  readonly side: PanelWidget;
  private readonly wideState: PanelState;
  private readonly wide = new WidgetTracker<MainAreaWidget>({ namespace: "workbench-wide" });

  constructor(
    private readonly app: JupyterFrontEnd,
    surroundings: Surroundings,
    /** Notebook 7's main area holds one document and nothing else. */
    readonly canWiden: boolean,
  ) {
    const widen = canWiden ? () => void app.commands.execute(OPEN_WIDE) : undefined;
    this.side = new PanelWidget("workbench-panel", new PanelState(surroundings), widen);
    this.wideState = new PanelState(surroundings);
    // Notebook 7 names a side panel by its label, where JupyterLab would print that on the tab.
    if (!canWiden) this.side.title.label = "Workbench";
    app.shell.add(this.side, "right", { rank: 400, type: "Workbench" });
  }

  /** The panel that commands act on. */
  get current(): PanelState {
    const wide = this.wide.currentWidget;
    return wide && this.app.shell.currentWidget === wide ? this.wideState : this.side.state;
  }

  openSide(): void {
    this.app.shell.activateById(this.side.id);
  }

  openWide({ restoring }: { restoring: boolean }): void {
    if (!restoring) this.wideState.restore(this.side.state.save());
    let widget = this.wide.currentWidget;
    if (!widget) {
      widget = new MainAreaWidget({ content: new PanelWidget("workbench-wide", this.wideState) });
      widget.toolbar.hide();
      widget.id = "workbench-wide-area";
      Object.assign(widget.title, { label: "Workbench", icon });
      void this.wide.add(widget);
      this.app.shell.add(widget, "main", { type: "Workbench (wide)" });
    }
    this.app.shell.activateById(widget.id);
  }

  restoreLayout(restorer: ILayoutRestorer): void {
    restorer.add(this.side, this.side.id);
    const args = () => ({ restoring: true });
    if (this.canWiden)
      void restorer.restore(this.wide, { command: OPEN_WIDE, args, name: () => "wide" });
  }

  /** Restores each panel's pin, page and run, and saves them from then on. */
  async keepIn(database: IStateDB): Promise<void> {
    for (const [name, state] of Object.entries({ side: this.side.state, wide: this.wideState })) {
      const key = `workbench-state:${name}`;
      const saved = await database.fetch(key);
      if (saved) state.restore(saved as Partial<SavedPanel>);
      effect(() => void database.save(key, JSON.parse(JSON.stringify(state.save()))));
    }
  }

  /** Notebook 7 restores nothing by itself, so there the browser tab remembers. */
  async keepInTab(): Promise<void> {
    const key = `workbench-panel:${location.pathname}`;
    await this.app.restored;
    const saved = JSON.parse(sessionStorage.getItem(key) ?? "{}");
    this.side.state.restore(saved);
    if (saved.open) this.openSide();
    addEventListener("pagehide", () => {
      const open = this.side.isVisible;
      sessionStorage.setItem(key, JSON.stringify({ ...this.side.state.save(), open }));
    });
  }

  followRename(from: string, to: string): void {
    for (const state of [this.side.state, this.wideState]) state.followRename(from, to);
  }

  /** JupyterLab opens a sidebar at 250 px, which is little for a trace. */
  widenOnce(): void {
    const { widened } = this.side.state;
    this.side.onSized = () => {
      if (widened.peek() || !this.side.isVisible || this.side.node.offsetWidth === 0) return;
      widened.value = true;
      widenSidebar(this.side);
    };
    this.side.onSized();
  }
}
