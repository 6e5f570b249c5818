import { effect } from "@preact/signals";
import type { Session } from "./session";

/** While a cell's filter is on, it moves to each new execution of that cell. Returns its end. */
export function followReruns({ connection, cell }: Session): () => void {
  let seen: { rows?: unknown; count: number } = { count: 0 };
  return effect(() => {
    const rows = connection.run?.all.cells;
    const isNews = rows === seen.rows && !connection.loading;
    const fresh = isNews ? (rows?.slice(seen.count) ?? []) : [];
    seen = { rows, count: rows?.length ?? 0 };
    const shown = cell.peek();
    if (shown === null || fresh.length === 0) return;
    const id = rows?.findLast((row) => row.cell === shown && row.cell_id)?.cell_id;
    cell.value = fresh.findLast((row) => id && row.cell_id === id)?.cell ?? shown;
  });
}
