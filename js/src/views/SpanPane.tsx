import { useEffect } from "preact/hooks";
import * as format from "../model/format";
import type { RunModel } from "../model/run";
import { fieldsLine, isRecord, parsed } from "../model/values";
import type { SpanDetail, SpanRow, Totals } from "../protocol";
import { Annotations } from "./Annotations";
import { useAsking, useSession } from "./context";
import { Conversation, Prose } from "./Conversation";
import { CommandPane, isCommand } from "./execution/CommandPane";
import { InvocationNotes } from "./harness/InvocationNotes";
import { useVerdictEvent } from "./harness/recorded";
import { HealingNotes } from "./healing/HealingMarks";
import { Icon, kindIcon } from "./Icon";
import { Jump, Origin, Pane, Progress, Section, Some, Usage } from "./parts";
import { EffectTag, Rerun } from "./Rerun";
import { Value } from "./Value";

interface Props {
  run: RunModel;
  span: SpanRow;
}

export function SpanPane({ run, span, usage }: Props & { usage: Totals | null }) {
  const session = useSession();
  const detail = session.connection.run?.detail(span.id);
  const asking = useAsking();
  const stale = !detail || detail.changed_seq < span.changed_seq;
  const fetch = (full: boolean) => asking.ask({ type: "detail", span: span.id, full });
  useEffect(() => {
    if (stale && !asking.waiting && asking.answer?.type !== "refusal") fetch(false);
  }, [stale, asking.waiting]);

  return (
    <Pane
      label="Span details"
      icon={kindIcon(span.kind)}
      title={span.name}
      onClose={() => session.selectSpan(null)}
    >
      <Facts span={span} usage={usage} />
      <HealingNotes span={span.id} />
      <Links run={run} span={span} />
      <Rerun span={span} />
      <Annotations key={span.id} span={span.id} />
      <InvocationNotes span={span} detail={detail} />
      {stale && <Progress of={asking} />}
      {detail && <Recorded span={span} detail={detail} />}
      <Events run={run} span={span} />
      {detail && <Attributes detail={detail} />}
      {detail?.cut && (
        <p class="wb-note">
          Some long values are cut.{" "}
          {!detail.full && !asking.waiting && (
            <button class="wb-link" onClick={() => fetch(true)}>
              Load more of them
            </button>
          )}
        </p>
      )}
      {!stale && detail.cut && <Progress of={asking} />}
    </Pane>
  );
}

function Facts({ span, usage }: { span: SpanRow; usage: Totals | null }) {
  const { connection } = useSession();
  const status = connection.status(span);
  return (
    <div class="wb-facts">
      <span class="wb-status" data-status={status}>
        <Icon name={status} /> {status}
      </span>
      <EffectTag span={span} />
      <span title={`Started at ${format.timeOfDay(span.time)}`}>{connection.lasted(span)}</span>
      {span.model && <span>{span.model}</span>}
      {span.agent && <span>{span.agent}</span>}
      {usage && <Usage of={usage} />}
      <Origin cell={span.cell} />
    </div>
  );
}

function Links({ run, span }: Props) {
  const session = useSession();
  const { recalls, memory, versions } = (session.connection.run ?? run).bySpan;
  const actions = session.host.actions?.filter((action) => action.appliesTo?.(span) ?? true);
  return (
    <div class="wb-chips">
      <Some of={[...(recalls.get(span.id) ?? [])]} step={5}>
        {({ seq, hits }) => (
          <Jump to="memory" icon="search" onJump={() => session.showMemory({ recall: seq })}>
            recalled {format.plural(hits.length, "memory", "memories")}
          </Jump>
        )}
      </Some>
      <Some of={[...(memory.get(span.id) ?? [])]} step={5}>
        {({ id, entry, reason }) => (
          <Jump to="memory" onJump={() => session.showMemory({ entry: id })}>
            {!entry
              ? "forgot a memory"
              : `${reason === "store" ? "stored" : "rated"} “${entry.content}”`}
          </Jump>
        )}
      </Some>
      <Some of={[...(versions.get(span.id) ?? [])]} step={5}>
        {(row) => {
          const { name, version } = row;
          const index = () => run.artifacts.get(name)?.indexOf(row) ?? null;
          return (
            <Jump to="artifacts" onJump={() => session.showArtifact({ name, index: index() })}>
              {version === null ? `deleted ${name}` : `wrote ${name} v${version}`}
            </Jump>
          );
        }}
      </Some>

      {actions?.map((action) => (
        <button class="wb-chip" onClick={() => action.run(span)}>
          {action.label}
        </button>
      ))}
    </div>
  );
}

function Recorded({ span, detail }: { span: SpanRow; detail: SpanDetail }) {
  // The verdict of an invocation of the harness says what its error would.
  const judged = useVerdictEvent()?.span === span.id;
  if (isCommand(detail)) return <CommandPane span={span} detail={detail} />;
  const { error, messages, input, output, moments } = detail;
  return (
    <>
      {error && !judged && (
        <div class="wb-failure">
          <b>{error.type}</b> <span class="wb-text">{error.message}</span>
          {error.traceback && (
            <Section title="Traceback" closed>
              <pre>{error.traceback}</pre>
            </Section>
          )}
        </div>
      )}
      {messages.length > 0 && (
        <Section title="Messages" count={messages.length}>
          <Conversation messages={messages} />
        </Section>
      )}
      {input !== null && (
        <Section title="Input">
          <Value value={parsed(input)} />
        </Section>
      )}
      {output !== null && (
        <Section title="Output">
          {span.kind === "agent" ? <Prose value={output} /> : <Value value={parsed(output)} />}
        </Section>
      )}
      {moments.length > 0 && (
        <Section title="Span events" count={moments.length} closed={!!error || messages.length > 0}>
          <Some of={moments}>
            {({ name, time, attributes }) => (
              <div>
                <b>{name}</b> <span class="wb-faint">at {format.duration(time - span.time)}</span>
                <Value value={attributes} />
              </div>
            )}
          </Some>
        </Section>
      )}
    </>
  );
}

function Events({ run, span }: Props) {
  const session = useSession();
  const events = (session.connection.run ?? run).bySpan.events.get(span.id);
  if (!events) return null;
  return (
    <Section title="Events" count={events.length}>
      <div class="wb-chips wb-stack">
        <Some of={events} step={8}>
          {(event) => (
            <Jump to="events" onJump={() => session.showEvent(event.seq)}>
              {event.event_type} <span class="wb-faint">{fieldsLine(event.data)}</span>
            </Jump>
          )}
        </Some>
      </div>
    </Section>
  );
}

function Attributes({ detail }: { detail: SpanDetail }) {
  const { attributes, messages, input, output } = detail;
  const count = isRecord(attributes) ? Object.keys(attributes).length : 0;
  return (
    <>
      {count > 0 && (
        <Section
          title="Attributes"
          count={count}
          closed={messages.length > 0 || input !== null || output !== null}
        >
          <Value value={attributes} />
        </Section>
      )}
      <Section title="Ids" closed>
        <Value value={{ span: detail.id, trace: detail.trace }} />
      </Section>
    </>
  );
}
