import type { ComponentChildren } from "preact";
import { useDraft } from "../drafts";

interface Props {
  invocation: string;
  /** In whose name the decision is kept. */
  decider: string;
  busy: boolean;
  onDecide(approve: boolean, reason: string): void;
  children?: ComponentChildren;
}

/** Approves or denies a waiting invocation. Enter in the box does neither, as both are final. */
export function DecisionForm({ invocation, decider, busy, onDecide, children }: Props) {
  const [reason, setReason, settle] = useDraft(`reason ${invocation}`, "");
  const decide = (approve: boolean) => {
    settle();
    onDecide(approve, reason);
  };
  return (
    <div class="wb-decision" role="group" aria-label="Decision">
      <label class="wb-search">
        <input
          aria-label="Reason"
          placeholder="Reason (optional)"
          value={reason}
          onInput={(event) => setReason(event.currentTarget.value)}
        />
      </label>
      <button class="wb-button wb-approve" disabled={busy} onClick={() => decide(true)}>
        Approve
      </button>
      <button class="wb-button" disabled={busy} onClick={() => decide(false)}>
        Deny
      </button>
      <span class="wb-note wb-text">as {decider}</span>
      {children}
    </div>
  );
}
