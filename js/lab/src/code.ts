import type { JupyterFrontEnd } from "@jupyterlab/application";
import type { Cell } from "@jupyterlab/cells";
import { PageConfig, PathExt } from "@jupyterlab/coreutils";
import type { Place } from "../../src/hosts/lab/surroundings";
import { lineNow, pathsOf } from "../../src/model/code";
import type { CodePlace } from "../../src/protocol";

type Editor = NonNullable<Cell["editor"]>;

/** Only a cursor, since the next key would replace a selection. */
export function goToLine(editor: Editor, code: CodePlace): void {
  const lines = editor.model.sharedModel.getSource().split("\n");
  const line = lineNow(lines, code);
  const position = { line, column: Math.max(0, lines[line]?.search(/\S/) ?? 0) };
  editor.focus();
  editor.setCursorPosition(position);
  editor.revealPosition(position);
}

export async function openFile(app: JupyterFrontEnd, code: CodePlace, place: Place) {
  const folders = [place.notebook, place.store].flatMap((at) => (at ? [PathExt.dirname(at)] : []));
  for (const path of pathsOf(code.file, folders, PageConfig.getOption("serverRoot"))) {
    const file = await app.serviceManager.contents.get(path, { content: false }).catch(() => null);
    if (!file) continue;
    // Notebook 7 opens it in a page of its own, and gives no widget.
    const opened = await app.commands.execute("docmanager:open", { path, factory: "Editor" });
    await opened?.context.ready;
    await opened?.revealed;
    if (opened?.content.editor) goToLine(opened.content.editor, code);
    return;
  }
  throw new Error(`${code.file} is not among the files that this Jupyter server shows.`);
}
