// What the harness's routes give, as `workbench.harness.web` writes it.
import { Digits } from "../../model/content/json";

export type Json = Record<string, unknown>;

export interface Principal {
  principal_id: string;
  name: string;
}

export interface Site {
  name: string;
  policy_bundle_ref: string;
  acting_for: Principal;
  /** The action class of each agent that the profile admits. */
  agents: Record<string, string>;
  actions_requiring_approval: string[];
}

export type Derivations = Record<string, { how: string; recorded_in?: string }>;

export interface Spec {
  agent_id: string;
  version: string;
  description: string;
  action_class: string;
  accepts: string[];
  payload: string | null;
  grounding_mode: string;
  contract_version: string;
  schemas: Record<string, { digest: string; json_schema: Json }>;
  derivations: Derivations;
  url: string;
  card: Json;
}

export interface Listing {
  agents: Spec[];
  unavailable: Record<string, string>;
  incompatible: Record<string, string>;
}

export interface Evidence {
  source_id: string;
  content_hash: string;
  snapshot_ref?: string;
}

export interface Envelope {
  invocation_id: string;
  agent_id: string;
  agent_version: string;
  completed_at: string;
  acting_for: Principal;
  policy_bundle_ref: string;
  outcome: { status: string; statement: string; reason_code?: string; referred_to?: string };
  problem?: { detail: string; resume_condition?: string };
  payload?: Json;
  payload_schema?: string;
  evidence?: Evidence[];
  telemetry: Json;
  conversation_id?: string;
  parent_invocation_id?: string;
  delegations?: {
    delegated_invocation_id: string;
    delegated_agent_id: string;
    delegated_agent_version: string;
    delegated_status: string;
  }[];
}

export interface Decision {
  invocation_id: string;
  decision: "approved" | "denied";
  decided_by: Principal;
  decided_at: string;
  reason: string;
  resumed_as?: string;
}

export interface Account {
  input: Json;
  envelope: Envelope;
  verdict: unknown;
  started_at: string;
  run_id?: string;
  waiting: boolean;
  decision?: Decision;
  /** The decision that it was resumed by. */
  approval?: Decision;
}

export interface Inspected extends Account {
  request: Json;
  altered: string[];
}

export interface Row {
  decision?: Decision["decision"];
  invocation_id: string;
  agent_id: string;
  status: string;
  statement: string;
  run_id: string;
  completed_at: string;
  waiting: boolean;
  parent_invocation_id?: string;
}

export interface ConversationRow {
  conversation_id: string;
  title: string;
  turns: number;
  last_completed_at: string;
}

export interface Conversation {
  turns: (Account & { children: Account[] })[];
  version_changes: { invocation_id: string; from_version: string }[];
  history: Json[];
  damaged: string[];
}

export interface Sample {
  name: string;
  schema_class?: string;
  problem?: string;
}

/** A field whose name an agent chose, which may be that of something every object inherits. */
export function own<Value>(record: Record<string, Value>, name: string): Value | undefined {
  return Object.hasOwn(record, name) ? record[name] : undefined;
}

/** The inverse of `readJson`. A browser that gives `Digits` has `rawJSON` too. */
export function writeJson(value: unknown, indent?: number): string {
  const exact = JSON as unknown as { rawJSON(text: string): unknown };
  return JSON.stringify(
    value,
    (_, item) => (item instanceof Digits ? exact.rawJSON(item.source) : item),
    indent,
  );
}
