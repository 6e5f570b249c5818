import { awaitsDecision, originFrom, verdictFrom } from "../../model/verdict";
import { useSession } from "../context";
import { useVerdictEvent } from "./recorded";
import { Referral } from "./Referral";
import { RunLink } from "./RunLink";
import { CheckMarks, OutcomeBadge } from "./Verdict";

/** Above the views of a run that is an invocation of the harness: how it ended, and what is next. */
export function InvocationBar() {
  const session = useSession();
  const event = useVerdictEvent();
  const verdict = verdictFrom(event?.data);
  const origin = originFrom(event?.data);
  const root = event?.span;
  if (!verdict || !root) return null;
  return (
    <section class="wb-invocation" aria-label="Invocation">
      <div class="wb-invocation-line">
        <OutcomeBadge status={verdict.status} />
        <span class="wb-invocation-statement" title={verdict.statement}>
          {verdict.statement}
        </span>
        {origin && <RunLink run={origin.run}>{origin.words}</RunLink>}
        <button
          class="wb-invocation-checks"
          title="Show the checks and citations"
          disabled={!session.offers("spans")}
          onClick={() => session.showSpan(root)}
        >
          <CheckMarks verdict={verdict} />
        </button>
      </div>
      {awaitsDecision(verdict) && !session.connection.past && (
        <Referral verdict={verdict} root={root} />
      )}
    </section>
  );
}
