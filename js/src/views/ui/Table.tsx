import { useMemo, useState } from "preact/hooks";
import { number } from "../../model/format";
import { isRecord } from "../../model/values";
import type { Column, TableData } from "../../protocol/components";
import { Icon } from "../Icon";
import { Link } from "./basics";

type Row = TableData["rows"][number];

const MAX_PAGE = 1000;
const collator = new Intl.Collator(undefined, { numeric: true });

const cell = (row: Row, key: string) => (Object.hasOwn(row, key) ? row[key] : null) ?? null;
const words = (value: unknown) => (typeof value === "string" ? value : JSON.stringify(value));

function sortKey(value: unknown, { kind }: Column): number | string {
  if (typeof value === "number") return value;
  const parsed =
    kind === "date" ? Date.parse(words(value)) : kind === "number" ? Number(value) : NaN;
  return Number.isNaN(parsed) ? words(value) : parsed;
}

/** Empty cells come last, in either direction. */
function sorted(rows: Row[], column: Column, sign: number): Row[] {
  const filled = rows.filter((row) => cell(row, column.key) !== null);
  const keyed = filled.map((row) => ({ row, key: sortKey(row[column.key], column) }));
  keyed.sort(({ key: a }, { key: b }) => {
    if (typeof a === "string" && typeof b === "string") return sign * collator.compare(a, b);
    if (typeof a === "number" && typeof b === "number") return sign * (a - b);
    return typeof a === "number" ? -1 : 1;
  });
  return [...keyed.map(({ row }) => row), ...rows.filter((row) => cell(row, column.key) === null)];
}

export function Table({ columns, rows, page_size }: TableData) {
  const [order, setOrder] = useState({ key: "", sign: 0 });
  const [wanted, setPage] = useState(0);
  const by = order.sign ? columns.find(({ key }) => key === order.key) : undefined;
  const all = useMemo(() => (by ? sorted(rows, by, order.sign) : rows), [rows, by, order]);
  const size = Math.min(page_size, MAX_PAGE);
  const last = Math.max(0, Math.ceil(rows.length / size) - 1);
  const page = Math.min(wanted, last);
  const sort = ({ key }: Column) => {
    setOrder({ key, sign: key !== order.key || order.sign === 0 ? 1 : order.sign > 0 ? -1 : 0 });
    setPage(0);
  };
  const direction = order.sign > 0 ? "ascending" : "descending";
  return (
    <div class="wb-ui-table">
      <div tabIndex={0}>
        <table>
          <thead>
            <tr>
              {columns.map((column) => (
                <th data-kind={column.kind} aria-sort={column === by ? direction : undefined}>
                  {column.sortable ? (
                    <button onClick={() => sort(column)}>
                      {column.label}
                      <Icon name="down" />
                    </button>
                  ) : (
                    column.label
                  )}
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {all.slice(page * size, (page + 1) * size).map((row) => (
              <tr>
                {columns.map(({ key, kind }) => (
                  <td data-kind={kind}>{shown(cell(row, key), kind)}</td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
      {rows.length === 0 && <footer class="wb-note">No rows yet.</footer>}
      {last > 0 && (
        <footer class="wb-note">
          {number(page * size + 1)}–{number(Math.min(rows.length, (page + 1) * size))} of{" "}
          {number(rows.length)}
          <button class="wb-button" disabled={page === 0} onClick={() => setPage(page - 1)}>
            <Icon name="back" label="Previous page" />
          </button>
          <button class="wb-button" disabled={page === last} onClick={() => setPage(page + 1)}>
            <Icon name="forward" label="Next page" />
          </button>
        </footer>
      )}
    </div>
  );
}

function shown(value: unknown, kind: Column["kind"]) {
  if (value === null) return <span class="wb-faint">–</span>;
  if (kind === "boolean" && typeof value === "boolean") return value ? "Yes" : "No";
  // Four digits are as often a year, which takes no comma.
  if (kind === "number" && typeof value === "number" && Math.abs(value) >= 10_000) {
    return value.toLocaleString("en-US", { maximumFractionDigits: 20 });
  }
  if (kind === "date") return words(value).replace(/T(00:00:00$)?(?=\d|$)/, " ");
  if (kind !== "link") return words(value);
  const { url, label } = isRecord(value) ? value : { url: value, label: null };
  return <Link to={String(url)}>{words(label ?? url ?? value)}</Link>;
}
