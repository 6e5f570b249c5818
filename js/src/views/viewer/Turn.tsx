// A message and its answer, with the invocations that the answer was delegated to.
import type { ComponentChildren } from "preact";
import { verdictFrom } from "../../model/verdict";
import { BrokenRules, OutcomeBadge } from "../harness/Verdict";
import { Icon } from "../Icon";
import { Section } from "../parts";
import { Decision } from "./Decision";
import { Document, Payload } from "./Document";
import type { Account, Conversation } from "./documents";
import { agentOf, InspectLink } from "./parts";

type Changes = Conversation["version_changes"];

export function Turn({ turn, changes }: { turn: Conversation["turns"][number]; changes: Changes }) {
  const said = turn.input.message_text;
  return (
    <>
      {!turn.approval && (
        <div class="wb-said wb-text">
          {typeof said === "string" ? said : <Document value={turn.input} />}
        </div>
      )}
      <Answer of={turn} changes={changes} delegates={turn.children}>
        {turn.children.map((child) => (
          <Answer
            key={child.envelope.invocation_id}
            of={child}
            changes={changes}
            relayed={replyOf(turn)}
          />
        ))}
      </Answer>
    </>
  );
}

function replyOf({ envelope: { payload } }: Account): string | undefined {
  return typeof payload?.reply_text === "string" ? payload.reply_text : undefined;
}

function Answer(props: {
  of: Account;
  changes: Changes;
  /** What its parent has said already. */
  relayed?: string;
  delegates?: Account[];
  children?: ComponentChildren;
}) {
  const { envelope, approval, waiting, input } = props.of;
  const { invocation_id, outcome, payload, problem } = envelope;
  const reply = replyOf(props.of);
  const text = reply ?? outcome.statement;
  const change = props.changes.find((each) => each.invocation_id === invocation_id);
  const verdict = verdictFrom(props.of.verdict);
  // Passing on a failure is a success to the harness, but not to whoever asked.
  const failed = props.delegates?.filter((child) => child.envelope.outcome.status === "failed");
  const passesOnFailure = outcome.status === "succeeded" && !!failed?.length;
  return (
    <article class="wb-answer" aria-label={agentOf(envelope)}>
      <header>
        <Icon name="agent" />
        <b class="wb-clip">{agentOf(envelope)}</b>
        {passesOnFailure ? (
          <OutcomeBadge status="failed">
            answered, but {failed.map((child) => child.envelope.agent_id).join(" and ")} failed
          </OutcomeBadge>
        ) : (
          <OutcomeBadge status={outcome.status} />
        )}
        {approval && <span class="wb-tag">resumed</span>}
        {change && (
          <span class="wb-tag wb-toned" data-tone="waiting">
            was {change.from_version}
          </span>
        )}
        <InspectLink id={invocation_id}>Inspect</InspectLink>
      </header>
      {text !== props.relayed && <p class="wb-text">{text}</p>}
      {problem && problem.detail !== outcome.statement && !verdict?.broken.length && (
        <p class="wb-note wb-text">{problem.detail}</p>
      )}
      {verdict && outcome.status === "failed" && <BrokenRules verdict={verdict} />}
      {payload && reply === undefined && (
        <Section title="Payload" closed={!approval}>
          <Payload of={envelope} />
        </Section>
      )}
      {waiting && envelope.parent_invocation_id && (
        <Section title="Input">
          <Document value={input} />
        </Section>
      )}
      <Decision of={props.of} />
      {props.children}
    </article>
  );
}
