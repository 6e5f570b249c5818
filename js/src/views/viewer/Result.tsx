// One stored invocation.
import { useState } from "preact/hooks";
import { duration } from "../../model/format";
import { type Citation, type Verdict, verdictFrom } from "../../model/verdict";
import { Checks, Citations, OutcomeBadge } from "../harness/Verdict";
import { Icon, type IconName } from "../Icon";
import { Empty, rove } from "../parts";
import { useViewer } from "./context";
import { Decision, Told } from "./Decision";
import { Document, Payload } from "./Document";
import { type Envelope, type Inspected, type Row, writeJson } from "./documents";
import { EvidenceList } from "./Evidence";
import { agentOf, Block, InspectLink, Link, Problem, When } from "./parts";

const TABS = { Result: "result", Trace: "spans", JSON: "artifacts" } satisfies Record<
  string,
  IconName
>;
type Tab = keyof typeof TABS;

export function Result({ of }: { of: Inspected }) {
  const [{ tab, span }, show] = useState<{ tab: Tab; span?: string }>({ tab: "Result" });
  return (
    <>
      <Heading of={of} />
      <div class="wb-nav">
        <div class="wb-tabs" role="tablist" aria-label="Parts" onKeyDown={rove}>
          {(Object.keys(TABS) as Tab[]).map((each) => (
            <button
              role="tab"
              aria-selected={each === tab}
              tabIndex={each === tab ? 0 : -1}
              onClick={() => show({ tab: each })}
            >
              <Icon name={TABS[each]} /> {each}
            </button>
          ))}
        </div>
      </div>
      <div key={tab} class="wb-sheet" data-tab={tab} role="tabpanel" aria-label={tab} tabIndex={0}>
        {tab === "Result" && <Parts of={of} onSpan={(span) => show({ tab: "Trace", span })} />}
        {tab === "Trace" && <Traced run={of.run_id} span={span} />}
        {tab === "JSON" && (
          <div class="wb-pair">
            <Block title="Request">
              <pre>{writeJson(of.request, 2)}</pre>
            </Block>
            <Block title="Envelope">
              <pre>{writeJson(of.envelope, 2)}</pre>
            </Block>
          </div>
        )}
      </div>
    </>
  );
}

function Heading({ of }: { of: Inspected }) {
  const { go } = useViewer();
  const { envelope, approval, altered } = of;
  const { outcome, conversation_id, parent_invocation_id: parent } = envelope;
  const code = verdictFrom(of.verdict)?.code;
  return (
    <section class="wb-outcome" aria-label="Outcome" tabIndex={0}>
      <div class="wb-line">
        <h2 class="wb-clip">{agentOf(envelope)}</h2>
        <OutcomeBadge status={outcome.status} />
        {code && <span class="wb-tag">{code}</span>}
        <Link class="wb-button" to={{ page: "inspect", input_of: envelope.invocation_id }}>
          Edit and run again
        </Link>
      </div>
      <p class="wb-text">{outcome.statement}</p>
      <div class="wb-facts wb-note">
        <When at={envelope.completed_at} />
        <span>{duration(Date.parse(envelope.completed_at) - Date.parse(of.started_at))}</span>
        <span>Needs a person’s review</span>
        {parent && <InspectLink id={parent}>Open the parent</InspectLink>}
        {conversation_id && <Link to={{ page: "chat", conversation_id }}>Open the chat</Link>}
      </div>
      {altered.length > 0 && <Problem of={`This record was edited. ${altered.join(". ")}.`} />}
      {approval && (
        <p class="wb-quote wb-text">
          <Told of={approval} />{" "}
          <InspectLink id={approval.invocation_id}>Open the run that waited</InspectLink>
        </p>
      )}
      <Decision of={of} onDecided={(invocation_id) => go({ page: "inspect", invocation_id })} />
    </section>
  );
}

function Parts({ of, onSpan }: { of: Inspected; onSpan(span: string): void }) {
  const { envelope, input } = of;
  const verdict = verdictFrom(of.verdict) as Verdict;
  const link = ({ span }: Citation, name: string) =>
    span &&
    of.run_id && (
      <button class="wb-chip" title="Show it in the trace" onClick={() => onSpan(span)}>
        <Icon name="spans" />
        <span>{name}</span>
      </button>
    );
  return (
    <>
      <Block title="Checks">
        <Checks verdict={verdict} />
      </Block>
      <div class="wb-pair wb-exchange">
        <Block title="Input" aside={input.schema_class}>
          <Document value={input} />
        </Block>
        <Block title="Payload" aside={envelope.payload?.schema_class}>
          {envelope.payload ? (
            <Payload of={envelope} />
          ) : (
            <p class="wb-faint">
              {verdict.withheld
                ? "Withheld, since it failed a check."
                : "None, since it gave no answer."}
            </p>
          )}
        </Block>
      </div>
      <Delegations of={envelope} />
      <div class="wb-pair">
        {verdict.citations.length > 0 && (
          <Block title="Citations">
            <Citations verdict={verdict} link={link} />
          </Block>
        )}
        <EvidenceList of={envelope} verdict={verdict} />
      </div>
      <Block title="Telemetry">
        <Document value={{ invocation_id: envelope.invocation_id, ...envelope.telemetry }} />
      </Block>
    </>
  );
}

function Delegations({ of: { delegations = [] } }: { of: Envelope }) {
  if (delegations.length === 0) return null;
  return (
    <Block title="Delegated to">
      {delegations.map((child) => (
        <div class="wb-line">
          <InspectLink id={child.delegated_invocation_id}>
            {child.delegated_agent_id}@{child.delegated_agent_version}
          </InspectLink>
          <OutcomeBadge status={child.delegated_status} />
        </div>
      ))}
    </Block>
  );
}

function Traced({ run, span }: { run?: string; span?: string }) {
  const { Trace, harness, go } = useViewer();
  if (!run) {
    return (
      <Empty icon="spans" title="This store does not have its run">
        It was recorded elsewhere, or deleted. The invocation’s folder still has{" "}
        <code>spans.jsonl</code>.
      </Empty>
    );
  }
  const follow = async (other: string) => {
    // The bar already tells of a server that does not answer.
    const rows = await harness.read<Row[]>("runs").catch(() => []);
    const row = rows.find(({ run_id }) => run_id === other);
    if (row) go({ page: "inspect", invocation_id: row.invocation_id });
  };
  return <Trace run={run} span={span} onLeave={follow} />;
}
