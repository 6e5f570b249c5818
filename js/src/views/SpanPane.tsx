import { useEffect } from "preact/hooks";
import * as format from "../model/format";
import type { RunModel } from "../model/run";
import { fieldsLine, isRecord, parsed } from "../model/values";
import type { SpanDetail, SpanRow, Totals } from "../protocol";
import { Annotations } from "./Annotations";
import { FailedAt, SpanCode } from "./code/Code";
import { useAsking, useSession } from "./context";
import { Conversation, TurnMessages } from "./Conversation";
import { copyOf } from "./Copy";
import { BreakAt } from "./debug/Breakpoints";
import { Decisions } from "./debug/Decisions";
import { RerunFromHere } from "./debug/RerunFromHere";
import { CommandPane, isCommand } from "./execution/CommandPane";
import { InvocationNotes } from "./harness/InvocationNotes";
import { useVerdictEvent } from "./harness/recorded";
import { HealingNotes } from "./healing/HealingMarks";
import { Icon, kindIcon } from "./Icon";
import { Jump, Origin, Pane, Progress, Section, Some, Usage } from "./parts";
import { EditAndResend, EffectTag } from "./Rerun";
import { Context } from "./transcript/Context";
import { Messages } from "./transcript/Message";
import { Prose, Sought } from "./transcript/Parts";
import { Value } from "./Value";

interface Props {
  run: RunModel;
  span: SpanRow;
}

export function SpanPane({ run, span, usage }: Props & { usage: Totals | null }) {
  const session = useSession();
  const detail = session.connection.run?.detail(span.id);
  const { transcript } = session.connection.run ?? run;
  const turn = transcript.turnOf(span.id);
  // Beside the transcript, what that does not show comes first.
  const isBeside = session.view.value === "transcript";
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
      <Facts span={span} usage={run.crossesPage(span) ? null : usage} />
      <Decisions span={span.id} />
      <HealingNotes span={span.id} />
      <InvocationNotes span={span} detail={detail} />
      {stale && <Progress of={asking} />}
      {detail && <Failure span={span} detail={detail} />}
      <Sought.Provider value={session.phrase.value}>
        {turn?.span === span.id && (
          <Messages of={transcript}>
            {isBeside && <Context turn={turn} />}
            <TurnMessages turn={turn} />
            {!isBeside && <Context turn={turn} />}
          </Messages>
        )}
        {detail && <Recorded span={span} detail={detail} />}
      </Sought.Provider>
      {detail?.place && <SpanCode span={span} place={detail.place} />}
      <Links run={run} span={span} />
      <BreakAt span={span} />
      <RerunFromHere run={run} span={span} />
      <EditAndResend span={span} />
      <Annotations key={span.id} span={span.id} />
      <Events run={run} span={span} />
      {detail && <Attributes detail={detail} isTurn={turn?.span === span.id} />}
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
      <span
        title={span.undated ? "Its start is unknown" : `Started at ${format.timeOfDay(span.time)}`}
      >
        {span.untimed && "time "}
        {connection.lasted(span)}
      </span>
      {span.model && <span>{span.model}</span>}
      {span.agent && <span>{span.agent}</span>}
      {usage && <Usage of={usage} />}
      <Origin cell={span.cell} />
      <Elsewhere span={span.id} />
    </div>
  );
}

/** The same call, in the other of the two views that show it. */
function Elsewhere({ span }: { span: string }) {
  const session = useSession();
  const turn = session.connection.run?.transcript.turnOf(span);
  if (session.host.view) return null;
  if (session.view.value === "transcript") {
    return (
      <Jump to="spans" onJump={() => session.showSpan(span)}>
        Show in the spans
      </Jump>
    );
  }
  if (!turn) return null;
  return (
    <Jump to="transcript" onJump={() => session.showInTranscript(span)}>
      Turn {format.number(turn.number)}
    </Jump>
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

function Failure({ span, detail }: { span: SpanRow; detail: SpanDetail }) {
  // The verdict of an invocation of the harness says what its error would.
  const judged = useVerdictEvent()?.span === span.id;
  const { error } = detail;
  if (!error || judged || isCommand(detail)) return null;
  return (
    <div class="wb-failure">
      <b>{error.type}</b> <span class="wb-text">{error.message}</span>
      {error.place && <FailedAt span={span} place={error.place} />}
      {error.traceback && (
        <Section title="Traceback" closed copy={() => error.traceback}>
          <pre>{error.traceback}</pre>
        </Section>
      )}
    </div>
  );
}

function Recorded({ span, detail }: { span: SpanRow; detail: SpanDetail }) {
  if (isCommand(detail)) return <CommandPane span={span} detail={detail} />;
  const { error, messages, input, output, moments } = detail;
  return (
    <>
      {messages.length > 0 && <Conversation messages={messages} />}
      {input !== null && (
        <Section title="Input" copy={copyOf(input)}>
          <Value value={parsed(input)} />
        </Section>
      )}
      {output !== null && (
        <Section title="Output" copy={copyOf(output)}>
          {span.kind === "agent" ? <Prose value={output} /> : <Value value={parsed(output)} />}
        </Section>
      )}
      {moments.length > 0 && (
        <Section
          title="Span events"
          count={moments.length}
          closed={!!error || messages.length > 0 || span.kind === "llm"}
        >
          <Some of={moments}>
            {({ name, time, attributes }) => (
              <div>
                <b>{name}</b>{" "}
                {!span.undated && (
                  <span class="wb-faint">at {format.duration(time - span.time)}</span>
                )}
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

function Attributes({ detail, isTurn }: { detail: SpanDetail; isTurn: boolean }) {
  const { attributes, messages, input, output } = detail;
  const count = isRecord(attributes) ? Object.keys(attributes).length : 0;
  return (
    <>
      {count > 0 && (
        <Section
          title="Attributes"
          count={count}
          copy={copyOf(attributes)}
          closed={isTurn || messages.length > 0 || input !== null || output !== null}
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
