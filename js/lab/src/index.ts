import { ILabShell, ILayoutRestorer, type JupyterFrontEndPlugin } from "@jupyterlab/application";
import { ICommandPalette } from "@jupyterlab/apputils";
import { INotebookTracker } from "@jupyterlab/notebook";
import { ISettingRegistry } from "@jupyterlab/settingregistry";
import { IStateDB } from "@jupyterlab/statedb";
import { signal } from "@preact/signals";
import type { CellTotals } from "../../src/hosts/lab/protocol";
import { hasDrafts } from "../../src/model/drafts";
import { CellBadges } from "./badges";
import { addCommands } from "./commands";
import { Notebooks } from "./notebooks";
import { Panels } from "./panels";

/** The style sheet of the panel and the badges, which the build puts here. */
declare const PANEL_STYLES: string;

const id = "agent-workbench:panel";

export default {
  id,
  description: "Shows the active notebook's Workbench runs beside it.",
  autoStart: true,
  optional: [
    INotebookTracker,
    ILabShell,
    ILayoutRestorer,
    IStateDB,
    ISettingRegistry,
    ICommandPalette,
  ],
  activate(
    app,
    tracker: INotebookTracker | null,
    labShell: ILabShell | null,
    restorer: ILayoutRestorer | null,
    database: IStateDB | null,
    registry: ISettingRegistry | null,
    palette: ICommandPalette | null,
  ) {
    document.head.append(
      Object.assign(document.createElement("style"), { textContent: PANEL_STYLES }),
    );
    const notebooks = new Notebooks(app, tracker);
    const panels = new Panels(app, notebooks, labShell !== null);
    addCommands(app, panels, palette);
    if (restorer) panels.restoreLayout(restorer);
    const kept = restorer && database ? panels.keepIn(database) : panels.keepInTab();
    void Promise.all([kept, app.restored]).then(() => panels.widenOnce());
    app.serviceManager.contents.fileChanged.connect((_, { type, oldValue, newValue }) => {
      if (type === "rename") panels.followRename(oldValue?.path ?? "", newValue?.path ?? "");
    });

    const showBadges = signal(true);
    notebooks.each((notebook) => {
      const { state } = panels.side;
      let clicked: { totals: CellTotals; visit: number } | undefined;
      const show = (totals: CellTotals) => {
        state.showRun(totals.latest ? undefined : totals.run, { cell: totals.execution_count });
        clicked = { totals, visit: state.visits.peek() };
      };
      new CellBadges(notebook, notebooks, showBadges, {
        click(totals) {
          app.shell.activateById(notebook.id);
          if (state.target.peek().notebook !== notebooks.pathOf(notebook))
            state.pinned.value = null;
          show(totals);
          panels.openSide();
        },
        // A panel that a badge has put on an earlier run would never show the cell's next one.
        change(cells) {
          const target = state.target.peek();
          const now = clicked && cells.get(clicked.totals.cell_id);
          if (!clicked || !now || now.execution_count === clicked.totals.execution_count) return;
          const isThere =
            target.notebook === notebooks.pathOf(notebook) && state.page.peek() === "cockpit";
          const stays =
            clicked.visit === state.visits.peek() && state.chosenRun(target) === clicked.totals.run;
          if (isThere && stays && now.spans > 0 && !hasDrafts(clicked.totals.run)) show(now);
        },
      });
    });

    void registry?.load(id).then((settings) => {
      const apply = () => {
        showBadges.value = settings.composite.cellBadges === true;
        notebooks.selectInKernel.value = settings.composite.selectInKernel === true;
      };
      settings.changed.connect(apply);
      apply();
    });
  },
} satisfies JupyterFrontEndPlugin<void>;
