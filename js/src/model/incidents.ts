import type { RunRows } from "./rows";
import { isRecord } from "./values";
import type { EventRow, Head } from "../protocol";

/** Something that healing noticed or did, in words. */
export interface Incident {
  seq: number;
  span: string | null;
  /** For a tag, as in "loop · abort". */
  label: string;
  title: string;
  what: string;
  done?: string;
  /** It stops the agent. */
  grave: boolean;
  /** A person has been asked, and has not answered yet. */
  pending?: boolean;
}

const fields = (value: unknown) => (isRecord(value) ? value : {});
/** A long text arrives as a marker with its start. */
function words(value: unknown): string {
  const text = isRecord(value) ? value.preview : value;
  return typeof text === "string" ? text : "";
}

export function incidentOf({ seq, span, event_type, data: given }: EventRow): Incident | null {
  if (!event_type.startsWith("healing.")) return null;
  const data = fields(given);
  const detection = fields(data.detection);
  const detector = words(detection.detector) || "problem";
  const found = { seq, span, title: `Detected: ${detector}`, what: words(detection.summary) };
  switch (event_type) {
    case "healing.detection":
      return { ...found, label: detector, grave: false };
    case "healing.action": {
      const { kind, question, wait } = fields(data.action);
      const cancelled = data.cancelled === true;
      const next =
        kind === "abort"
          ? "The agent is stopped before it runs another tool."
          : kind === "escalate"
            ? `${wait ? "A person is asked" : "A tool call is skipped, to ask"}: ${words(question)}`
            : "The policy let the agent go on.";
      const verb = kind === "abort" ? "stop" : kind === "escalate" ? "escalate" : "go on";
      return {
        ...found,
        label: `${detector} → ${cancelled ? "cancel" : verb}`,
        done: cancelled ? `The call is cancelled. ${next}` : next,
        grave: kind === "abort",
        pending: wait === true,
      };
    }
    case "healing.answer": {
      const stopped = data.outcome === "stopped";
      const answered = `A person answered “${words(data.answer)}”, which the agent got in place of a tool’s result.`;
      const done = stopped
        ? "A person stopped the agent."
        : data.outcome === "answered"
          ? answered
          : "Nobody answered, so a tool call was skipped.";
      return {
        ...found,
        label: `${detector} → ${stopped ? "stopped" : "escalate"}`,
        done: `Asked: ${words(data.question)} ${done}`,
        grave: stopped,
      };
    }
    case "healing.model_fallback":
      return {
        ...{ seq, span, label: "fallback", grave: false },
        title: `${words(data.from)} failed`,
        what: `${words(data.error_type)}: ${words(data.error)}`,
        done: `Requests now go to ${words(data.to)}.`,
      };
    case "healing.model_chain_exhausted":
      return {
        ...{ seq, span, label: "no model left", title: "Every model failed", grave: true },
        what: `${words(data.last_error_type)}: ${words(data.last_error)}`,
        done: "The next request starts again with the first model.",
      };
    default:
      return null;
  }
}

/** A detection, its action and any person's answer are one incident. */
export function incidentsIn(events: readonly EventRow[]): Incident[] {
  const incidents: Incident[] = [];
  for (const event of events) {
    const incident = incidentOf(event);
    if (!incident) continue;
    const isAnswer = event.event_type === "healing.answer";
    const at = incidents.findLastIndex(
      (other) => (isAnswer ? other.pending : !other.done) && other.title === incident.title,
    );
    incidents[incident.done && at >= 0 ? at : incidents.length] = incident;
  }
  return incidents;
}

const known = new WeakMap<Head, EventRow[]>();

export function incidentsOf({ head, events }: RunRows, until = Infinity): Incident[] {
  let healing = known.get(head);
  if (!healing) {
    healing = events.filter((event) => event.event_type.startsWith("healing."));
    known.set(head, healing);
  }
  return incidentsIn(healing.filter((event) => event.seq <= until));
}

export function describeIncident({ title, what, done }: Incident): string {
  return [title, what.replace(/\.$/, ""), done].filter(Boolean).join(". ");
}
