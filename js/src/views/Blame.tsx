import { useSession } from "./context";
import { Icon } from "./Icon";
import { useLatest } from "./latest";

interface Blame {
  span: string;
  verdict: string;
  fork: string;
}

/** What `wb.blame` left as the run's score: the span as its label, and the fork in its comment. */
export function useBlame(): Blame | null {
  const head = useSession().connection.run?.head;
  const [run, revision] = [head?.run?.id ?? "", head?.annotations ?? ""];
  const { answer } = useLatest(
    revision ? { type: "annotations", run, span: null } : null,
    revision,
  );
  const rows = revision && answer?.type === "annotations" ? answer.rows : [];
  const score = rows.find(({ name, source }) => name === "blame" && source === "code");
  const [, verdict, fork] = /^(.*) Passing fork: (\S+)$/s.exec(score?.text ?? "") ?? [];
  return verdict && fork ? { span: String(score?.value), verdict, fork } : null;
}

export function BlameBar({ span, verdict, fork }: Blame) {
  const session = useSession();
  return (
    <div class="wb-blame" role="note" aria-label="Blame">
      <span class="wb-text">{verdict}</span>
      <button class="wb-button" onClick={() => session.showSpan(span)}>
        <Icon name="spans" /> Show the call
      </button>
      {!session.host.readOnly && (
        <button class="wb-button" onClick={() => (session.comparing.value = fork)}>
          <Icon name="compare" /> Compare with a passing fork
        </button>
      )}
    </div>
  );
}

export function BlameTag() {
  return (
    <span class="wb-tag wb-blamed" title="Forks show that this call decided the failure">
      blamed
    </span>
  );
}
