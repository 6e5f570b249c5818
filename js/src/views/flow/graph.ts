import { addTo } from "../../model/collections";
import type { RunModel } from "../../model/run";
import type { SpanNode, SpanTree } from "../../model/tree";
import type { Head } from "../../protocol";
import { HELPER, marksOf, type Plan, planOf } from "./marks";

/** Why a step has no span: its turn has not come, a router chose another, or the flow stopped. */
export type Absence = "waiting" | "not taken" | "not reached";

/** A step of a plan, with what had become of it at the moment that is shown. */
export interface Vertex {
  plan: Plan;
  route?: string;
  /** Its spans, one for each try. */
  attempts: SpanNode[];
  absence: Absence;
  steps: Vertex[];
  /** A router's classifier, or a loop's evaluator. */
  helper?: Vertex;
  iterations: SpanNode[];
  /** The iteration that `steps` and `helper` are of. */
  iteration?: SpanNode;
  /** The latest spans of the steps that the plan does not list, and that are not drawn. */
  unlisted: SpanNode[];
}

const MOST_UNLISTED = 8;
const MOST_INNER_FLOWS = 6;
const DEEPEST = 20;

const known = new WeakMap<Head, SpanNode[]>();

/** The flows of the whole run that no other flow is around, oldest first. */
export function outermostFlows(run: RunModel): SpanNode[] {
  let flows = known.get(run.head);
  if (!flows) {
    known.set(run.head, (flows = []));
    for (const node of run.tree.nodes.values()) {
      if (planOf(node) && !isInFlow(node)) flows.push(node);
    }
  }
  return flows;
}

function isInFlow(node: SpanNode): boolean {
  for (let above = node.above; above; above = above.above) if (planOf(above)) return true;
  return false;
}

export function lineage(node: SpanNode | undefined): Set<SpanNode> {
  const nodes = new Set<SpanNode>();
  for (let at = node ?? null; at; at = at.above) nodes.add(at);
  return nodes;
}

const plainStep = (name: string): Plan => ({ name, type: "step", steps: [], count: 0 });

/** Where a step ran more than once, the graph shows the run in `chosen`, or else the last. */
export function graphOf(tree: SpanTree, flow: SpanNode, chosen: Set<SpanNode>): Vertex {
  const begun = (node?: SpanNode) => node?.children.filter((c) => c.latest.seq <= tree.seq) ?? [];
  const pick = (nodes: SpanNode[]) => nodes.find((node) => chosen.has(node)) ?? nodes.at(-1);
  const hasEnded = (node: SpanNode) => node.row.end !== null;

  function flowsUnder(node?: SpanNode): SpanNode[] {
    const [found, stack] = [[] as SpanNode[], begun(node).reverse()];
    for (let at = stack.pop(); at; at = stack.pop()) {
      if (planOf(at)) found.push(at);
      else for (const child of begun(at).reverse()) stack.push(child);
    }
    return found;
  }

  function vertex(listed: Plan, attempts: SpanNode[], absence: Absence, depth: number): Vertex {
    const span = pick(attempts);
    const plan = (span && planOf(span)) ?? listed;
    const made: Vertex = {
      plan: { ...plan, name: span?.row.name ?? listed.name },
      route: listed.route,
      ...{ attempts, absence, steps: [], iterations: [], unlisted: [] },
    };
    if (depth > DEEPEST) return made;
    const of = (node: SpanNode) => vertex(plainStep(""), [node], absence, depth + 1);
    if (plan.type === "step" || plan.type === "agent") {
      made.steps = flowsUnder(span).slice(-MOST_INNER_FLOWS).map(of);
      return made;
    }
    let holder = span;
    if (plan.type === "loop") {
      made.iterations = begun(span).filter((node) => marksOf(node.row).iteration);
      holder = made.iteration = pick(made.iterations);
    }
    const byPlace = new Map<number, SpanNode[]>();
    for (const node of begun(holder)) addTo(byPlace, marksOf(node.row).step ?? null, node);
    const helper = byPlace.get(HELPER)?.at(-1);
    made.helper = helper && of(helper);
    byPlace.delete(HELPER);

    let why = !span ? absence : hasEnded(span) ? "not reached" : "waiting";
    if (plan.type === "router" && span && (byPlace.size > 0 || hasEnded(span))) why = "not taken";
    made.steps = plan.steps.map((step, at) => vertex(step, byPlace.get(at) ?? [], why, depth + 1));
    for (const [at, tries] of byPlace) {
      if (at < plan.steps.length) continue;
      const last = tries.at(-1) as SpanNode;
      const matters = plan.type === "router" || last.row.failed || chosen.has(last);
      if (matters && made.steps.length < plan.steps.length + MOST_UNLISTED) {
        made.steps.push(vertex(plainStep(""), tries, why, depth + 1));
      } else {
        made.unlisted.push(last);
      }
    }
    return made;
  }

  return vertex(plainStep(""), [flow], "waiting", 0);
}

export const shownAttempt = ({ attempts }: Vertex, chosen: Set<SpanNode>) =>
  attempts.find((node) => chosen.has(node)) ?? attempts.at(-1);
