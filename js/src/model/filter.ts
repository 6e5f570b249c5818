/** Typed into the filter, it asks for the spans that failed, and not for the word. */
export const FAILED = "status:error";

/** What the user narrowed the rows to: words that must all occur, and perhaps one cell. */
export class Filter {
  private readonly words: string[];

  constructor(
    text = "",
    readonly cell: number | null = null,
  ) {
    this.words = text.toLowerCase().split(/\s+/).filter(Boolean);
  }

  get active(): boolean {
    return this.words.length > 0 || this.cell !== null;
  }

  accepts<Row extends { cell: number | null }>(
    row: Row,
    describe: (row: Row) => string,
    isFound = false,
  ): boolean {
    if (this.cell !== null && row.cell !== this.cell) return false;
    if (this.words.length === 0 || isFound) return true;
    const text = textOf(row, describe);
    return this.words.every((word) => text.includes(word));
  }
}

// Rows never change, and a live filter meets each of them many times a second.
const texts = new WeakMap<object, string>();

function textOf<Row extends object>(row: Row, describe: (row: Row) => string): string {
  let text = texts.get(row);
  if (text === undefined) texts.set(row, (text = describe(row).toLowerCase()));
  return text;
}
