import type { JupyterFrontEnd } from "@jupyterlab/application";
import type { Cell } from "@jupyterlab/cells";
import { PathExt } from "@jupyterlab/coreutils";
import type { INotebookTracker, NotebookPanel } from "@jupyterlab/notebook";
import { signal } from "@preact/signals";
import { fileName } from "../../src/hosts/lab/query";
import type { Place, Surroundings } from "../../src/hosts/lab/surroundings";
import type { CellRow, CodePlace } from "../../src/protocol";
import { goToLine, openFile } from "./code";
import { connectTo } from "./server";

/** The application's notebooks and their kernels, as a panel needs them. */
export class Notebooks implements Surroundings {
  readonly server;
  readonly selectInKernel = signal(true);
  private readonly changes = signal(0);

  constructor(
    private readonly app: JupyterFrontEnd,
    private readonly tracker: INotebookTracker | null,
  ) {
    this.server = connectTo(app.serviceManager.serverSettings);
    const changed = () => void (this.changes.value = this.changes.peek() + 1);
    app.serviceManager.sessions.runningChanged.connect(changed);
    tracker?.currentChanged.connect(changed);
    this.each(({ context, sessionContext }) => {
      context.pathChanged.connect(changed);
      sessionContext.kernelChanged.connect(changed);
    });
  }

  /** Calls back with each notebook that is open, or is opened later. */
  each(callback: (notebook: NotebookPanel) => void): void {
    this.tracker?.forEach(callback);
    this.tracker?.widgetAdded.connect((_, notebook) => callback(notebook));
  }

  pathOf(notebook: NotebookPanel): string {
    return notebook.context.localPath;
  }

  activeNotebook(): string | undefined {
    void this.changes.value;
    const current = this.tracker?.currentWidget;
    return current ? this.pathOf(current) : undefined;
  }

  kernelOf(path: string): string | undefined {
    void this.changes.value;
    const sessions = [...this.app.serviceManager.sessions.running()];
    const session =
      this.opened(path)?.sessionContext.session ?? sessions.find((each) => each.path === path);
    return session?.kernel?.id;
  }

  selectsInKernel(): boolean {
    return this.selectInKernel.peek();
  }

  async jumpToCell(row: CellRow, place: Place, own: boolean): Promise<void> {
    await this.showCell(row.notebook, (cell) => cell.model.id === row.cell_id, place, own);
  }

  async openCode(code: CodePlace, notebook: string | null, place: Place, own: boolean) {
    if (code.cell === null) return openFile(this.app, code, place);
    // A cell that ran before the extension was loaded has no known id.
    const isIt = ({ model }: Cell) =>
      code.cell_id
        ? model.id === code.cell_id
        : code.source !== "" && model.sharedModel.source.includes(code.source);
    const cell = await this.showCell(notebook ?? place.notebook ?? null, isIt, place, own);
    await cell?.ready;
    if (cell?.editor) goToLine(cell.editor, code);
  }

  private async showCell(
    recorded: string | null,
    isIt: (cell: Cell) => boolean,
    place: Place,
    own: boolean,
  ): Promise<Cell | undefined> {
    const path = (own && place.notebook) || this.guessPath(recorded ?? "", place);
    const hasCell = (each: NotebookPanel) => each.content.widgets.some(isIt);
    // A run has the name that its notebook had when the kernel started, but cells keep their ids.
    const renamed = () =>
      [this.opened(place.notebook ?? "")].find((each) => each && hasCell(each)) ??
      this.tracker?.find(hasCell);
    let notebook = this.opened(path);
    if (notebook && !own && !hasCell(notebook)) notebook = renamed() ?? notebook;
    if (!notebook) {
      const file = await this.app.serviceManager.contents
        .get(path, { content: false })
        .catch(() => null);
      if (file) await this.app.commands.execute("docmanager:open", { path });
      notebook = file ? this.opened(path) : renamed();
      // Notebook 7 opens it in a page of its own.
      if (file && !notebook) return;
    }
    if (!notebook) {
      throw new Error(`This span is from ${recorded}. Open that notebook, and try again.`);
    }
    await notebook.context.ready;
    const { content } = notebook;
    const index = content.widgets.findIndex(isIt);
    if (index < 0) throw new Error(`That cell is no longer in ${fileName(this.pathOf(notebook))}.`);
    this.app.shell.activateById(notebook.id);
    content.deselectAll();
    content.activeCellIndex = index;
    await content.scrollToItem(index, "smart");
    return content.widgets[index];
  }

  /** A run names its notebook by the path that the kernel saw, and the application by another. */
  private guessPath(recorded: string, { notebook, store }: Place): string {
    const full = recorded.replaceAll("\\", "/");
    const open = this.tracker?.filter(() => true).map((each) => this.pathOf(each)) ?? [];
    const beside = PathExt.join(PathExt.dirname(notebook ?? store ?? ""), fileName(full));
    const fitting = [beside, ...open].filter((path) => full.endsWith(`/${path}`));
    return fitting.sort((a, b) => b.length - a.length)[0] ?? beside;
  }

  private opened(path: string): NotebookPanel | undefined {
    return this.tracker?.find((notebook) => this.pathOf(notebook) === path);
  }
}
