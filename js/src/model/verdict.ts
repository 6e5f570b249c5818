// What the harness made of an invocation, as `workbench.harness.records.verdict` writes it.
import { isRecord, markerOf } from "./values";

export const CHECKS = ["policy", "input", "grounding", "sources"] as const;
export type Check = (typeof CHECKS)[number];

export type Verdict = NonNullable<ReturnType<typeof verdictFrom>>;
export type Citation = Verdict["citations"][number];

export const RULES = new Map([
  ["G0", "The spans form one tree, and the payload and its citations are well formed"],
  ["E1", "The content of each piece of evidence has its stated hash"],
  ["G1", "No model call starts before a retrieval has ended"],
  ["G2", "Each citation was retrieved, and an answer has one"],
  ["G3", "All the evidence was retrieved"],
  ["G4", "Each citation is in the evidence"],
  ["R1", "Nothing is retrieved"],
  ["R2", "Citations and evidence are the input alone"],
  ["R3", "An answer has the input as evidence"],
  ["N1", "No model is called"],
  ["D1", "Each citation is the input or a child’s envelope"],
  ["D2", "All the evidence is the input or a child’s envelope"],
  ["D3", "An answer has the input as evidence"],
  ["S1", "The pinned copy holds each source"],
  ["S2", "Each source has the hash of its pinned copy"],
  ["S3", "Each source has a pinned copy"],
]);

const fields = (value: unknown) => (isRecord(value) ? value : {});
const items = (value: unknown): unknown[] =>
  Array.isArray(value) ? value.filter((item) => !markerOf(item)) : [];
const texts = (value: unknown) => items(value).map(text);

function text(value: unknown): string {
  const preview = markerOf(value)?.preview;
  return typeof value === "string" ? value : preview ? `${preview}…` : "";
}

/** The data may have been cut short, or imported, so nothing is assumed of its shape. */
export function verdictFrom(data: unknown) {
  const all = fields(data);
  if (typeof all.invocation_id !== "string" || !isRecord(all.checks)) return null;
  const [grounding, sources, problem] = [all.grounding, all.sources, all.problem].map(fields);
  const approval = fields(all.approval);
  const check = (name: Check, found: Record<string, unknown> = {}) => ({
    /** `passed`, `failed`, `referred` or `skipped`. */
    state: text(fields(all.checks)[name]),
    rules: texts(found.rules),
    violations: texts(found.violations),
  });
  return {
    invocation: all.invocation_id,
    status: text(all.status),
    code: text(all.code),
    statement: text(all.statement),
    /** The ids of the rules that it broke. */
    broken: texts(all.broken),
    referredTo: text(all.referred_to),
    agent: text(all.agent),
    principal: text(fields(all.acting_for).name),
    profile: text(all.policy_bundle_ref),
    actionClass: text(all.action_class),
    inputClass: text(all.input_class),
    withheld: all.withheld === true,
    problem: text(problem?.detail),
    resumeCondition: text(problem?.resume_condition),
    approvedBy: text(fields(approval.decided_by).name),
    approvalReason: text(approval.reason),
    mode: text(grounding?.mode),
    verified: texts(sources?.verified),
    unresolved: texts(sources?.unresolved),
    checks: {
      policy: check("policy"),
      input: check("input"),
      grounding: check("grounding", grounding),
      sources: check("sources", sources),
    },
    citations: items(grounding?.citations)
      .map(fields)
      .map((each) => ({
        path: text(each.path),
        source: text(each.source_id),
        hash: text(each.content_hash),
        /** `observed`, `self-reported` or `unsupported`. */
        label: text(each.label),
        span: text(each.span_id),
      })),
  };
}

/** The run that led to this one: its parent's, or that of the referral which it resumes. */
export function originFrom(data: unknown) {
  const { run, delegated_by, approved_by } = fields(fields(data).origin);
  if (typeof run !== "string") return null;
  const by = text(delegated_by);
  return { run, words: by ? `Delegated by ${by}` : `Approved by ${text(approved_by)}` };
}

export function awaitsDecision({ status }: Verdict): boolean {
  return status === "referred" || status === "suspended";
}

export function brokenIn({ broken }: Verdict, check: Check): string[] {
  return broken.filter((rule) => check === (rule.startsWith("S") ? "sources" : "grounding"));
}
