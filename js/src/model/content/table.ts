import { dsvFormat } from "d3-dsv";
import { unfenced } from "./kind";

export interface Table {
  /** The lines above the header, such as a title. */
  captions: string[];
  /** As long as the longest row. */
  header: string[];
  rows: string[][];
}

/** In the order that settles a tie: a comma is also a decimal mark, and a tab is nothing else. */
const DELIMITERS = ["\t", ";", ",", "|"];
const SAMPLE = 50_000;
const MAX_CAPTIONS = 5;

const filled = (row: string[]) => row.filter((cell) => cell.trim() !== "").length;

function rowsOf(text: string, delimiter: string): string[][] {
  return dsvFormat(delimiter)
    .parseRows(text)
    .filter((row) => filled(row) > 0);
}

/** The share of the rows that have the commonest number of cells, among those with several. */
function evenness(sample: string, delimiter: string): number {
  const rows = rowsOf(sample, delimiter);
  const counts = new Map<number, number>();
  for (const { length } of rows) if (length > 1) counts.set(length, (counts.get(length) ?? 0) + 1);
  return Math.max(0, ...counts.values()) / Math.max(1, rows.length);
}

function delimiterOf(text: string): string {
  const sample = text.slice(0, SAMPLE);
  const scores = DELIMITERS.map((delimiter) => evenness(sample, delimiter));
  const best = Math.max(...scores);
  return (best > 0.25 && DELIMITERS[scores.indexOf(best)]) || ",";
}

/** Cells stay as they are spelled: no number or date is interpreted. */
export function readTable(source: string): Table {
  const whole = unfenced(source);
  const declared = /^sep=(.)\n/i.exec(whole);
  const text = whole.slice(declared?.[0].length ?? 0);
  const all = rowsOf(text, declared?.[1] ?? delimiterOf(text));
  const isCaption = (row: string[]) => filled(row) === 1 && row[0]?.trim() !== "";
  const start = all.slice(0, MAX_CAPTIONS + 1).findIndex((row) => !isCaption(row));
  const [names = [], ...rows] = all.slice(Math.max(0, start));
  const width = rows.reduce(
    (most, row) => Math.max(most, row.findLastIndex(Boolean) + 1),
    names.findLastIndex(Boolean) + 1,
  );
  const fitted = (row: string[]) => (row.length > width ? row.slice(0, width) : row);
  return {
    captions: all.slice(0, Math.max(0, start)).map((row) => row[0] ?? ""),
    header: Array.from({ length: width }, (_, column) => names[column] ?? ""),
    rows: rows.map(fitted),
  };
}
