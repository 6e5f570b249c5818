import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";

interface Props {
  /** In whose name the decision is kept. */
  decider: string;
  busy: boolean;
  onDecide(approve: boolean, reason: string): void;
  children?: ComponentChildren;
}

/** Approves or denies a waiting invocation. Enter in the box does neither, as both are final. */
export function DecisionForm({ decider, busy, onDecide, children }: Props) {
  const [reason, setReason] = useState("");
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
      <button class="wb-button wb-approve" disabled={busy} onClick={() => onDecide(true, reason)}>
        Approve
      </button>
      <button class="wb-button" disabled={busy} onClick={() => onDecide(false, reason)}>
        Deny
      </button>
      <span class="wb-note wb-text">as {decider}</span>
      {children}
    </div>
  );
}
