import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import * as format from "../../model/format";
import type { RunModel } from "../../model/run";
import type { SpanNode } from "../../model/tree";
import { useSession } from "../context";
import { type Incident, incidentsOf } from "../../model/incidents";
import { Empty, NoMatch } from "../parts";
import { SpanPane } from "../SpanPane";
import { graphOf, lineage, outermostFlows } from "./graph";
import { Shape } from "./Shapes";

const MOST_OFFERED = 200;
const SELECTED = '.wb-node-name[aria-pressed="true"], .wb-lap:focus';

/** The flows that had begun at the moment that is shown. */
const flowsOf = (run: RunModel) =>
  outermostFlows(run).filter((node) => node.latest.seq <= run.tree.seq);

export const flowCount = (run: RunModel) => flowsOf(run).length;
export const hasFlows = (run: RunModel) => outermostFlows(run).length > 0;

export function FlowView(props: { run: RunModel }) {
  const session = useSession();
  const run = session.connection.run ?? props.run;
  const [picked, setPicked] = useState("");
  const cell = session.cell.value;
  const flows = flowsOf(run).filter((node) => cell === null || node.latest.cell === cell);
  const selected = run.tree.get(session.span.value);
  const chosen = lineage(selected);
  const flow =
    flows.find((node) => chosen.has(node)) ??
    flows.find((node) => node.latest.id === picked) ??
    flows.at(-1);
  if (!flow) {
    if (flowCount(run) > 0) return <NoMatch />;
    return (
      <Empty icon="flow" title="No flow yet" code={"await Pipeline([plan, write]).run(task)"}>
        Each Router, Parallel, Pipeline and RefinementLoop is drawn here as it runs:
      </Empty>
    );
  }
  const incidents = new Map<SpanNode, Incident>();
  for (const incident of incidentsOf(run.all, run.tree.seq)) {
    for (const node of lineage(run.tree.get(incident.span))) incidents.set(node, incident);
  }
  const pick = (id: string) => {
    session.selectSpan(null);
    setPicked(id === flows.at(-1)?.latest.id ? "" : id);
  };
  return (
    <div class="wb-split">
      <div class="wb-list">
        <div class="wb-flows">
          {flows.length > 1 && (
            <div class="wb-toolbar">
              <select
                aria-label="Which flow"
                value={flow.latest.id}
                onChange={(event) => pick(event.currentTarget.value)}
              >
                {[...new Set([flow, ...flows.slice(-MOST_OFFERED)])]
                  .sort((a, b) => b.latest.seq - a.latest.seq)
                  .map((node) => (
                    <option value={node.latest.id}>
                      {format.number(flows.indexOf(node) + 1)}. {node.row.name}
                      {node.row.failed && " (failed)"}
                    </option>
                  ))}
              </select>
            </div>
          )}
          <Canvas key={flow.latest.id} selected={selected?.row.id}>
            <Shape vertex={graphOf(run.tree, flow, chosen)} scene={{ chosen, incidents }} />
          </Canvas>
        </div>
      </div>
      {selected && (
        <SpanPane key={selected.row.id} run={run} span={selected.row} usage={selected.usage} />
      )}
    </div>
  );
}

/** Keeps in sight a newly selected step and, until the user scrolls, the middle and what runs. */
function Canvas({ children, selected }: { children: ComponentChildren; selected?: string }) {
  const canvas = useRef<HTMLDivElement>(null);
  const follows = useRef(true);
  const reveal = (element?: Element | null) => {
    if (!canvas.current || !element) return;
    const step = element.getBoundingClientRect();
    const view = canvas.current.getBoundingClientRect();
    // Not `scrollIntoView`, which would move the notebook too.
    canvas.current.scrollTop +=
      Math.min(0, step.top - view.top - 8) || Math.max(0, step.bottom - view.bottom + 20);
    if (!selected) return;
    canvas.current.scrollLeft +=
      Math.min(0, step.left - view.left - 8) || Math.max(0, step.right - view.right + 20);
  };
  const centre = () => {
    const box = canvas.current;
    if (box && follows.current) box.scrollLeft = (box.scrollWidth - box.clientWidth) / 2;
  };
  useLayoutEffect(() => {
    const observer = new ResizeObserver(() => {
      centre();
      reveal(canvas.current?.querySelector(SELECTED));
    });
    observer.observe(canvas.current as HTMLElement);
    return () => observer.disconnect();
  }, [selected]);
  useLayoutEffect(() => {
    if (!selected) centre();
    const running = canvas.current?.querySelector('.wb-node[data-state="running"]');
    if (follows.current && !selected) reveal(running?.closest(".wb-loop") ?? running);
  });
  useLayoutEffect(() => reveal(canvas.current?.querySelector(SELECTED)), [selected]);
  const stop = () => (follows.current = false);
  return (
    <div
      ref={canvas}
      class="wb-flow"
      role="group"
      aria-label="Graph of the flow"
      tabIndex={0}
      {...{ onWheel: stop, onPointerDown: stop, onKeyDown: stop }}
    >
      {children}
    </div>
  );
}
