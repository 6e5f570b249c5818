import { DecisionForm } from "../harness/DecisionForm";
import { useAction, useViewer } from "./context";
import type { Account, Decision as Decided } from "./documents";
import { Busy, InspectLink, Problem, When } from "./parts";

/** Asks for a decision on an invocation that waits, or tells of the one that was made. */
export function Decision({ of, onDecided }: { of: Account; onDecided?(id: string): void }) {
  const { harness, site } = useViewer();
  const { busy, problem, start } = useAction();
  const { envelope, decision, waiting } = of;
  const { referred_to } = envelope.outcome;
  const until = envelope.problem?.resume_condition;
  const decide = (approve: boolean, reason: string) =>
    start(() => harness.decide(envelope.invocation_id, approve, reason), onDecided);
  return (
    <>
      {waiting && (
        <div class="wb-awaited">
          <p class="wb-text">
            <b>{referred_to ? `Waits for ${referred_to}` : "Waits"}</b>
            {until && ` until: ${until}`}
            <span class="wb-note"> · An approval runs it once, on the same input.</span>
          </p>
          <DecisionForm
            invocation={of.envelope.invocation_id}
            decider={site.acting_for.name}
            busy={busy}
            onDecide={decide}
          >
            {busy && <Busy>Deciding…</Busy>}
          </DecisionForm>
        </div>
      )}
      {decision && (
        <p class="wb-quote wb-text">
          <Told of={decision} />{" "}
          {decision.resumed_as &&
            (busy ? (
              <Busy>Resuming…</Busy>
            ) : (
              <InspectLink id={decision.resumed_as}>Open the resumed run</InspectLink>
            ))}
        </p>
      )}
      <Problem of={problem} />
    </>
  );
}

export function Told({ of: { decision, decided_by, decided_at, reason } }: { of: Decided }) {
  return (
    <>
      <b>{decision === "approved" ? "Approved" : "Denied"}</b> by {decided_by.name},{" "}
      <When at={decided_at} />
      {reason ? `: ${reason}` : "."}
    </>
  );
}
