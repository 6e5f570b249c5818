import type { SpanRow, Totals } from "../protocol";
import { addTo } from "./collections";
import type { Filter } from "./filter";
import { endedBy, phaseAt, spanAt } from "./past";

export class SpanNode {
  /** The parent and children that it has in the end. */
  above: SpanNode | null = null;
  children: SpanNode[] = [];
  // Set by each survey, for the moment that is shown:
  parent: SpanNode | null = null;
  depth = 0;
  /** The first root of its trace. */
  root: SpanNode = this;
  branches = false;
  /** With its descendants', each call counted once. Null if none of them reports any. */
  usage: Totals | null = null;
  /** On a root: the time that its trace covers, and whether any of it is still open. */
  from = 0;
  until = 0;
  open = false;
  // Set by each layout:
  /** The span itself passes the filter, rather than only leading to one that does. */
  matches = true;
  shown = true;

  constructor(
    public latest: SpanRow,
    private readonly tree: SpanTree,
  ) {}

  get row(): SpanRow {
    return spanAt(this.latest, this.tree.seq);
  }

  get lacksParent(): boolean {
    return this.parent === null && this.latest.parent !== null;
  }
}

interface Survey {
  /** The spans that had begun, each before its children. */
  nodes: SpanNode[];
  open: number;
  errors: number;
  /** Where the first span starts and the last one ends. */
  from: number;
  until: number;
  totals: Totals;
}

const byStart = ({ latest: a }: SpanNode, { latest: b }: SpanNode) =>
  a.time - b.time || a.seq - b.seq;

function describe(span: SpanRow): string {
  const status = span.end === null ? "running" : span.failed ? "error" : "ok";
  const { name, kind, agent, model, error, effect, where, preview } = span;
  return [name, kind, agent, model, error, effect, where, preview, `status:${status}`].join(" ");
}

const noUsage = (): Totals => ({ input_tokens: 0, output_tokens: 0, cost_usd: null, unpriced: 0 });

function addUsage(sum: Totals, more: Totals): void {
  sum.input_tokens += more.input_tokens;
  sum.output_tokens += more.output_tokens;
  sum.unpriced += more.unpriced;
  if (more.cost_usd !== null) sum.cost_usd = (sum.cost_usd ?? 0) + more.cost_usd;
}

function ownUsage(span: SpanRow, seq: number): Totals | null {
  const { input_tokens, output_tokens, cost_usd } = phaseAt(span, seq) ?? span;
  const unpriced = cost_usd === null ? 1 : 0;
  if (input_tokens != null && output_tokens != null)
    return { input_tokens, output_tokens, cost_usd, unpriced };
  const ended = span.end_seq !== null && span.end_seq <= seq;
  return span.counting && ended ? { ...noUsage(), cost_usd, unpriced } : null;
}

/** A run's spans, which may arrive in any order, even before their parents, as of one record. */
export class SpanTree {
  /** All of them, also those that begin after that record. */
  readonly nodes = new Map<string, SpanNode>();
  /** Rises with each change. */
  revision = 0;
  seq = Infinity;
  private readonly roots = new Set<SpanNode>();
  private readonly awaitingParent = new Map<string, SpanNode[]>();
  private readonly unsorted = new Set<SpanNode>();
  private order: SpanNode[] | null = null;
  private surveyed: Survey | null = null;

  get size(): number {
    return this.survey().nodes.length;
  }

  get open(): number {
    return this.survey().open;
  }

  get errors(): number {
    return this.survey().errors;
  }

  /** The span, if it had begun. */
  get(id: string | null): SpanNode | undefined {
    this.survey();
    const node = this.nodes.get(id ?? "");
    return node && node.latest.seq <= this.seq ? node : undefined;
  }

  seek(seq: number): void {
    if (seq === this.seq) return;
    this.seq = seq;
    this.touch();
  }

  put(row: SpanRow): void {
    this.touch();
    const known = this.nodes.get(row.id);
    if (known) {
      known.latest = row;
      return;
    }
    this.order = null;
    const node = new SpanNode(row, this);
    const parent = row.parent === null ? undefined : this.nodes.get(row.parent);
    this.nodes.set(row.id, node);
    if (parent) {
      this.attach(node, parent);
    } else {
      this.roots.add(node);
      addTo(this.awaitingParent, row.parent, node);
    }
    const orphans = this.awaitingParent.get(row.id);
    if (!orphans) return;
    this.awaitingParent.delete(row.id);
    let top = node;
    while (top.above) top = top.above;
    // Spans that are each other's ancestors would vanish: one of them stays a root.
    for (const orphan of orphans.filter((other) => other !== top)) {
      this.roots.delete(orphan);
      this.attach(orphan, node);
    }
  }

  /** The rows to show, top to bottom. A filter keeps each match's ancestors, and opens them. */
  layout(
    filter: Filter,
    collapsed: ReadonlySet<string>,
    found?: ReadonlyMap<string, string>,
  ): SpanNode[] {
    const all = this.survey().nodes;
    if (filter.active) {
      for (const node of all)
        node.shown = node.matches = filter.accepts(node.row, describe, found?.has(node.latest.id));
      for (const node of all.toReversed()) if (node.shown && node.parent) node.parent.shown = true;
    } else if (collapsed.size > 0) {
      for (const node of all) {
        node.matches = true;
        node.shown = !node.parent || (node.parent.shown && !collapsed.has(node.parent.latest.id));
      }
    } else {
      for (const node of all) node.shown = node.matches = true;
      return all;
    }
    return all.filter((node) => node.shown);
  }

  /** Places and counts the spans as of `seq`, in one pass down the tree and one up. */
  survey(): Survey {
    if (this.surveyed) return this.surveyed;
    const { seq } = this;
    const nodes: SpanNode[] = [];
    const firstRoots = new Map<string | null, SpanNode>();
    let [open, errors, from, until] = [0, 0, Infinity, -Infinity];
    for (const node of (this.order ??= this.walk())) {
      const { above, latest: row } = node;
      if (row.seq > seq) continue;
      const parent = (node.parent = above && above.latest.seq <= seq ? above : null);
      const root = (node.root = parent?.root ?? firstRoots.get(row.trace) ?? node);
      const first = root === node;
      if (first && row.trace) firstRoots.set(row.trace, node);
      const ended = endedBy(row, seq);
      const reach = ended ? (row.end as number) : row.time;
      node.depth = parent ? parent.depth + 1 : 0;
      node.branches = false;
      node.usage = null;
      if (parent) parent.branches = true;
      root.from = first ? row.time : Math.min(root.from, row.time);
      root.until = Math.max(first ? row.time : root.until, reach);
      root.open = !ended || (!first && root.open);
      if (!ended) open++;
      else if (row.failed) errors++;
      from = Math.min(from, row.time);
      until = Math.max(until, reach);
      nodes.push(node);
    }
    const totals = noUsage();
    for (let index = nodes.length; index--;) {
      const node = nodes[index] as SpanNode;
      // A span's own tokens may repeat those of its descendants, so then they do not count.
      const repeats = node.usage?.input_tokens || node.usage?.output_tokens;
      const own = repeats && node.latest.counting !== "always" ? null : ownUsage(node.latest, seq);
      if (own) addUsage((node.usage ??= noUsage()), own);
      if (node.usage)
        addUsage(node.parent ? (node.parent.usage ??= noUsage()) : totals, node.usage);
    }
    return (this.surveyed = { nodes, open, errors, from, until, totals });
  }

  private touch(): void {
    this.revision++;
    this.surveyed = null;
  }

  private walk(): SpanNode[] {
    for (const node of this.unsorted) node.children.sort(byStart);
    this.unsorted.clear();
    const all: SpanNode[] = [];
    const stack = [...this.roots].sort(byStart).reverse();
    for (let node = stack.pop(); node; node = stack.pop()) {
      all.push(node);
      const { children } = node;
      for (let index = children.length; index--;) stack.push(children[index] as SpanNode);
    }
    return all;
  }

  private attach(node: SpanNode, parent: SpanNode): void {
    const last = parent.children.at(-1);
    if (last && byStart(last, node) > 0) this.unsorted.add(parent);
    parent.children.push(node);
    node.above = parent;
  }
}
