import type { SpanRow } from "../protocol";

// An imported run's ids can be any text.
const ID = /^[0-9a-f]+$/;

/** Python that forks a run at a span. Only hex ids and a cell's number go into it, never text. */
export function forkCode(run: string, span: SpanRow): string | null {
  if (!ID.test(run) || !ID.test(span.id)) return null;
  const what = Number.isInteger(span.cell) ? `, as in cell ${span.cell}` : "";
  // Memory and artifacts are then as they were before that cell.
  const cell = Number.isInteger(span.cell) ? `, cell=${span.cell}` : "";
  return [
    `recorded = wb.get_run("${run}")`,
    `with wb.replay(recorded, fork_at="${span.id}"${cell}) as fork:`,
    `    ...  # run your agent here${what}`,
    "recorded.diff(fork).show()",
  ].join("\n");
}
