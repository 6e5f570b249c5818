import type { RunRow, SpanRow } from "../protocol";

// An imported run's ids can be any text.
const ID = /^[0-9a-f]+$/;
const PLAIN_FILE = /^\w[\w.-]*$/;

/** The magic or the command that forks a run at a span. No recorded text goes into it. */
export function forkCode(run: RunRow, span: SpanRow, store?: string): string | null {
  if (!ID.test(run.id) || !ID.test(span.id)) return null;
  const fork = `${run.id} --fork-at ${span.id} --pause`;
  if (span.cell !== null) return `%workbench replay ${fork}`;
  const script = run.script && PLAIN_FILE.test(run.script) ? run.script : "SCRIPT";
  return `workbench run ${script} --replay ${fork} --store ${store ?? "STORE"} --`;
}
