import type { SpanNode } from "../../model/tree";
import { isRecord, parsed } from "../../model/values";
import type { SpanRow } from "../../protocol";

const TYPES = ["router", "parallel", "pipeline", "loop", "agent", "step"] as const;
export type StepType = (typeof TYPES)[number];

/** The shape of a flow, as `workbench.orchestration.plan` records it. */
export interface Plan {
  name: string;
  type: StepType;
  /** The first of `count`. */
  steps: Plan[];
  count: number;
  route?: string;
  limit?: number;
  goal?: number;
}

/** The `step` of a classifier, an evaluator or an iteration. */
export const HELPER = -1;

const text = (value: unknown) => (typeof value === "string" ? value : undefined);
const figure = (value: unknown) => (typeof value === "number" ? value : undefined);

/** What a span says of its place in a flow. Outcomes count only once it has ended. */
export function marksOf(row: SpanRow) {
  const given: Record<string, unknown> = row.flow ?? {};
  const outcome = row.end === null ? {} : given;
  return {
    step: figure(given.step),
    attempt: figure(given.attempt) ?? 1,
    iteration: figure(given.iteration),
    skipped: outcome.skipped === true,
    timedOut: outcome.timed_out === true,
    score: figure(outcome.score),
    passed: outcome.passed === true,
    feedback: text(outcome.feedback),
    exitReason: text(outcome.exit_reason)?.replace("max_iterations", "out of iterations"),
    best: figure(outcome.best_iteration),
  };
}

const plans = new WeakMap<object, Plan>();

export function planOf({ latest: { flow } }: SpanNode): Plan | undefined {
  if (!isRecord(flow) || !flow.plan) return undefined;
  if (!plans.has(flow)) plans.set(flow, asPlan(parsed(flow.plan), 0));
  return plans.get(flow);
}

/** An imported trace may hold anything under the plan's name. */
function asPlan(value: unknown, depth: number): Plan {
  const given = isRecord(value) ? value : {};
  const steps = Array.isArray(given.steps) && depth < 20 ? given.steps.slice(0, 50) : [];
  return {
    name: text(given.name) ?? "",
    type: TYPES.find((type) => type === given.type) ?? "step",
    steps: steps.map((step) => asPlan(step, depth + 1)),
    count: figure(given.count) ?? 0,
    route: text(given.route),
    limit: figure(given.limit),
    goal: figure(given.goal),
  };
}

const MOST_DECIMALS = 8;

/** Writes scores with as many decimals as it takes to tell these apart. */
export function scoreFormat(among: (number | undefined)[]): (score: number) => string {
  // Without the noise of floating point, by which 0.1 + 0.2 is not 0.3.
  const values = [
    ...new Set(among.flatMap((each) => (each === undefined ? [] : +each.toPrecision(12)))),
  ];
  const largest = Math.max(...values.map(Math.abs));
  let decimals = largest >= 100 ? 0 : largest > 1 ? 1 : 2;
  const blurs = () => new Set(values.map((each) => each.toFixed(decimals))).size < values.length;
  while (decimals < MOST_DECIMALS && blurs()) decimals++;
  return (score) => score.toFixed(decimals);
}
