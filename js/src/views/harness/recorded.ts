// The verdict that the run of an invocation ends with.
import { useMemo } from "preact/hooks";
import { verdictFrom } from "../../model/verdict";
import type { EventRow } from "../../protocol";
import { useSession } from "../context";
import { useLatest } from "../latest";

export function useVerdictEvent(): EventRow | null {
  const last = useSession().connection.run?.events.at(-1);
  return last?.event_type === "harness.verdict" && last.span ? last : null;
}

/** An event's row holds only its start, so the rest is asked for. */
export function useWholeVerdict({ seq, cut, data }: EventRow) {
  const asking = useLatest(cut ? { type: "event", seq } : null, seq);
  const whole = !cut ? data : asking.answer?.type === "data" ? asking.answer.data : null;
  return { verdict: useMemo(() => verdictFrom(whole), [whole]), asking };
}
