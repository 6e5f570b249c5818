import type { ComponentChildren } from "preact";
import { useErrorBoundary, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { View } from "../model/host";
import type { RunModel } from "../model/run";
import { ArtifactsView } from "./ArtifactsView";
import { CompareWith } from "./Compare";
import { useSession } from "./context";
import { BreakpointList } from "./debug/Breakpoints";
import { Pauses } from "./debug/Pauses";
import { EventsView } from "./EventsView";
import { ExperimentsView } from "./experiments/ExperimentsView";
import { useArrival } from "./experiments/navigation";
import { Findings, FindingsButton } from "./Findings";
import { flowCount, FlowView, hasFlows } from "./flow/FlowView";
import { InvocationBar } from "./harness/InvocationBar";
import { Header } from "./Header";
import { Icon } from "./Icon";
import { MemoryView } from "./MemoryView";
import { Pager } from "./Pager";
import { Count, Empty, rove } from "./parts";
import { SearchBox } from "./search";
import { SpansView } from "./SpansView";
import { MomentLine, Timeline } from "./Timeline";
import { PendingTools } from "./toolbox/PendingTools";
import { TranscriptView } from "./transcript/TranscriptView";
import { countComponents, QuestionNotice, UiView } from "./ui/UiView";

const VIEWS = {
  spans: { title: "Spans", Body: SpansView, count: (run: RunModel) => run.tree.size },
  transcript: {
    title: "Transcript",
    Body: TranscriptView,
    count: (run: RunModel) => run.turnCount,
  },
  flow: { title: "Flow", Body: FlowView, count: flowCount },
  events: { title: "Events", Body: EventsView, count: (run: RunModel) => run.eventCount },
  memory: { title: "Memory", Body: MemoryView, count: (run: RunModel) => run.entries.size },
  artifacts: {
    title: "Artifacts",
    Body: ArtifactsView,
    count: (run: RunModel) =>
      [...run.artifacts.values()].filter((history) => history.at(-1)?.version !== null).length,
  },
  ui: { title: "UI", Body: UiView, count: countComponents },
  experiments: { title: "Experiments", Body: ExperimentsView, count: () => 0 },
};

const NOUNS: Partial<Record<View, string>> = { ui: "components", transcript: "messages" };

export function Cockpit() {
  const session = useSession();
  const { run } = session.connection;
  const view = session.view.value;
  const shown = useRef(run);
  const [findings, setFindings] = useState(false);
  useLayoutEffect(() => {
    if (shown.current?.head.run && shown.current !== run) session.leaveRun();
    shown.current = run;
  }, [run]);
  useArrival();
  const row = run?.head.run;
  const hasRerun = row?.id === session.comparesAtEnd.value && row.status === "finished";
  useLayoutEffect(() => {
    if (!hasRerun) return;
    session.comparesAtEnd.value = null;
    session.comparing.value = !run?.head.failure && !session.host.view;
  }, [hasRerun]);
  if (!run) return <Empty icon="running" title={`Waiting for ${session.host.peer}…`} />;
  if (session.comparing.value) {
    return (
      <>
        <Header run={run} />
        <Pauses key={`pauses ${run.head.run?.id}`} run={run} />
        <Guard key={run.head.run?.id}>
          <CompareWith head={run.head} />
        </Guard>
      </>
    );
  }
  const { title, Body, count } = VIEWS[view];
  const canFind =
    view === "spans" && !run.head.loading && !session.connection.past && count(run) > 0;
  const hasRecalls = view === "memory" && run.recalls.length > 0;
  // The Experiments view is of the store, not of the run or of a moment in it.
  const isOfRun = view !== "experiments";
  const notYet = isOfRun && session.connection.past && !hasRecalls && count(run) === 0;
  const spansRuns = session.wholeSession.value && view === "transcript";
  const place = `${spansRuns ? "" : run.head.run?.id} ${run.head.page?.first} ${run.head.rewrites}`;
  return (
    <>
      <Header run={run} />
      <Notices run={run} />
      <InvocationBar key={`invocation ${run.head.run?.id}`} />
      <BreakpointList run={run} />
      <Pauses key={`pauses ${run.head.run?.id}`} run={run} />
      <PendingTools key={`tools ${run.head.run?.id}`} run={run} />
      <QuestionNotice run={run} />
      <div class="wb-nav">
        <Tabs run={run} />
        {canFind && <FindingsButton open={findings} onToggle={() => setFindings(!findings)} />}
        <SearchBox />
      </div>
      {isOfRun && run.head.page && <Pager page={run.head.page} />}
      {canFind && findings && <Findings key={run.head.run?.id} run={run} />}
      <div class="wb-body" role={session.host.view ? "group" : "tabpanel"} aria-label={title}>
        <Guard key={isOfRun ? `${place} ${view}` : view}>
          {notYet ? (
            <Empty icon={view} title={`No ${NOUNS[view] ?? view} at this moment`} />
          ) : (
            <Body run={run} />
          )}
        </Guard>
      </div>
      {isOfRun && <MomentLine />}
      {isOfRun && <Timeline />}
    </>
  );
}

/** Keeps a view that cannot be drawn from taking the rest along. */
function Guard({ children }: { children: ComponentChildren }) {
  const [error, retry] = useErrorBoundary((failure) => console.error(failure));
  if (!error) return <>{children}</>;
  return (
    <Empty icon="warning" title="This view could not be drawn" code={String(error)}>
      <button class="wb-button" onClick={retry}>
        Try again
      </button>
    </Empty>
  );
}

function Notices({ run }: { run: RunModel }) {
  const { connection, host } = useSession();
  const { head } = connection.run ?? run;
  const notices = [
    head.problem,
    head.run?.status === "interrupted" &&
      "This run was interrupted: its process ended before the run did.",
    connection.lost.value && `No longer connected to ${host.peer}. This is the last that it sent.`,
  ];
  return (
    <>
      {notices.filter(Boolean).map((notice) => (
        <div class="wb-notice" role="alert">
          <Icon name="warning" /> {notice}
        </div>
      ))}
    </>
  );
}

function Tabs({ run }: { run: RunModel }) {
  const session = useSession();
  const current = session.connection.run ?? run;
  const views = (Object.keys(VIEWS) as View[]).filter((view) => session.offers(view));
  const isUsed: Partial<Record<View, boolean>> = {
    flow: hasFlows(current),
    transcript: !!current.transcript.turn(1),
    experiments: current.head.has_experiments && !session.host.readOnly,
  };
  const isUnused = (view: View) => view !== session.view.value && isUsed[view] === false;
  return (
    <div class="wb-tabs" role="tablist" aria-label="Views" onKeyDown={rove}>
      {views.map((view) => {
        if (isUnused(view)) return null;
        const { title, count } = VIEWS[view];
        const active = view === session.view.value;
        return (
          <button
            key={view}
            role="tab"
            title={title}
            aria-selected={active}
            tabIndex={active ? 0 : -1}
            onClick={() => (session.view.value = view)}
          >
            <Icon name={view} />
            <span class="wb-tab-title">{title}</span>{" "}
            {count(current) > 0 && <Count of={count(current)} />}
          </button>
        );
      })}
    </div>
  );
}
