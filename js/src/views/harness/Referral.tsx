import { fieldsLine, isRecord } from "../../model/values";
import type { Verdict } from "../../model/verdict";
import type * as protocol from "../../protocol";
import { CommandStatus, useCommand } from "../commands";
import { useSession } from "../context";
import { useLatest } from "../latest";
import { useLookup, useMayAct } from "../lookup";
import { DecisionForm } from "./DecisionForm";
import { RunLink } from "./RunLink";

interface Props {
  verdict: Verdict;
  root: string;
}

/** How `workbench.harness.runtime.decisions` words the note that a decision leaves. */
const DECISION_NOTE = /^This was (approved|denied) by /;

export function Referral(props: Props) {
  return useMayAct() ? <Asked {...props} /> : <Unattended {...props} />;
}

function Asked({ verdict, root }: Props) {
  const session = useSession();
  const { run } = session.connection;
  const { invocation, referredTo, resumeCondition } = verdict;
  const decision = useCommand();
  // A decision leaves a note on the run, from whichever process it is made.
  const { state, result, ...lookup } = useLookup<protocol.Referral>(
    { type: "harness.referral", invocation },
    [run?.head.annotations, decision.waiting],
  );
  if (state === "failed") return <CommandStatus of={{ state, ...lookup }} doing="Asking" />;
  if (!result) {
    return state === "done" || state === "unowned" ? <Unattended {...{ verdict, root }} /> : null;
  }
  const status = <CommandStatus of={decision} doing="Deciding" />;
  if (result.decided) {
    return (
      <div class="wb-decision">
        <span class="wb-text">{result.decided}</span>
        {result.resumed_run && <RunLink run={result.resumed_run}>Open the resumed run</RunLink>}
        {status}
      </div>
    );
  }
  const input = run?.detail(root)?.input;
  return (
    <>
      <div class="wb-referral">
        <b>{referredTo ? `Waits for ${referredTo}` : "Waits for a decision"}</b>
        {resumeCondition && <span class="wb-text">until: {resumeCondition}</span>}
        <button
          class="wb-link wb-clip"
          title="Show the whole input"
          onClick={() => session.showSpan(root)}
        >
          {isRecord(input) ? inputLine(input) : "Show the input"}
        </button>
      </div>
      <DecisionForm
        invocation={invocation}
        decider={result.decider}
        busy={decision.waiting}
        onDecide={(approve, reason) =>
          decision.send({ type: "harness.decide", invocation, approve, reason })
        }
      >
        {status}
      </DecisionForm>
    </>
  );
}

function inputLine({ schema_class, ...fields }: Record<string, unknown>): string {
  return `${typeof schema_class === "string" ? schema_class : "Input"} { ${fieldsLine(fields)} }`;
}

/** No conductor can be asked, but the run's notes tell of a decision. */
function Unattended({ verdict }: Props) {
  const head = useSession().connection.run?.head;
  const [run, revision] = [head?.run?.id ?? "", head?.annotations];
  const notes = useLatest(revision ? { type: "annotations", run, span: null } : null, revision);
  if (revision && !notes.answer) return null;
  const rows = notes.answer?.type === "annotations" ? notes.answer.rows : [];
  const note = rows.find(({ text }) => DECISION_NOTE.test(text));
  return note ? (
    <p class="wb-text">{note.text}</p>
  ) : (
    <p class="wb-note">
      No conductor of its site is open here. To decide, run this in the site’s folder:{" "}
      <code>workbench approve {verdict.invocation}</code>
    </p>
  );
}
