import { useMemo } from "preact/hooks";
import * as format from "../model/format";
import type { RunModel } from "../model/run";
import type { SpanNode } from "../model/tree";
import { BlameBar, BlameTag, useBlame } from "./Blame";
import { useSession } from "./context";
import { DecisionTag } from "./debug/Decisions";
import { FlowTags } from "./flow/FlowTags";
import { HealingTags } from "./healing/HealingMarks";
import { Icon, kindIcon } from "./Icon";
import { List, MAX_INDENT } from "./List";
import { Marked } from "./lookup";
import { OtherPages } from "./Pager";
import { Empty, NoMatch, Progress } from "./parts";
import { EffectTag } from "./Rerun";
import { useFound, useMatches } from "./search";
import { SpanPane } from "./SpanPane";

/** OpenTelemetry's names begin with these, which the icon already tells. */
const OPERATION = /^(execute_tool|invoke_agent) (?=.)/;
/** The module before "Class.method", which would push that out of sight. */
const MODULE = /^([a-z_][a-z_\d]*\.){2,}(?=[A-Z])/;

export function SpansView({ run }: { run: RunModel }) {
  const session = useSession();
  const { tree, transcript } = session.connection.run ?? run;
  const [filter, collapsed] = [session.filter.value, session.collapsed.value];
  const [phrase, seq] = [session.phrase.value, tree.seq];
  const { found, asking } = useFound();
  const blame = useBlame();
  const excerpts = useMemo(() => {
    const inValues = (found?.spans ?? []).filter((match) => match.seq <= seq);
    const inMessages = phrase ? transcript.excerpts(phrase, seq) : [];
    return new Map([
      ...inValues.map(({ span, excerpt }) => [span, excerpt] as const),
      ...inMessages,
    ]);
  }, [transcript, transcript.revision, phrase, seq, found]);
  const nodes = useMemo(
    () => tree.layout(filter, collapsed, excerpts),
    [tree, tree.revision, filter, collapsed, excerpts],
  );
  const matches = useMemo(() => (phrase ? nodes.filter((node) => node.matches) : []), [nodes]);
  useMatches(matches.length, (index) => session.selectSpan(matches[index]?.latest.id ?? null));
  if (tree.size === 0) {
    return (
      <Empty icon="spans" title="No spans yet" code={'with wb.span("plan"):\n    ...'}>
        Call <code>wb.instrument()</code> and run an agent, or mark a step yourself:
      </Empty>
    );
  }

  const expanded = (node: SpanNode) =>
    node.branches ? filter.active || !collapsed.has(node.row.id) : undefined;
  const onKey = (key: string, node: SpanNode) => {
    const open = expanded(node);
    const go = (to?: SpanNode | null) => to && session.selectSpan(to.row.id);
    if (key === "ArrowLeft") {
      if (open && !filter.active) session.setCollapsed(node.row.id, true);
      else go(node.parent);
    } else if (key === "ArrowRight") {
      if (open === false) session.setCollapsed(node.row.id, false);
      else go(node.children.find((child) => child.shown && tree.get(child.latest.id)));
    } else if (key === "Enter" || key === " ") {
      if (open !== undefined) session.setCollapsed(node.row.id, open);
    } else {
      return false;
    }
    return true;
  };
  const selected = tree.get(session.span.value);

  return (
    <>
      {blame && <BlameBar {...blame} />}
      <OtherPages matches={found?.spans ?? []} />
      <div class="wb-split">
        {nodes.length === 0 ? (
          <NoMatch>
            <Progress of={asking} />
          </NoMatch>
        ) : (
          <List
            label="Spans"
            role="tree"
            items={nodes}
            keyOf={(node) => node.latest.id}
            selected={session.span.value}
            onSelect={(node) => session.selectSpan(node?.row.id ?? null)}
            live={session.connection.live}
            onKey={onKey}
            attributesOf={(node) => ({
              "aria-level": node.depth + 1,
              "aria-expanded": expanded(node),
              ...{ "data-status": session.connection.status(node.row), "data-kind": node.row.kind },
            })}
          >
            {(node) => (
              <SpanLine
                {...{ node, expanded: expanded(node), revision: tree.revision, layout: nodes }}
                excerpt={excerpts.get(node.latest.id)}
                blamed={node.latest.id === blame?.span}
              />
            )}
          </List>
        )}
        {selected && (
          <SpanPane key={selected.row.id} run={run} span={selected.row} usage={selected.usage} />
        )}
      </div>
    </>
  );
}

/** What a span used and left behind, in a few words. */
function doings({ bySpan, transcript, tree }: RunModel, { latest: span }: SpanNode): string {
  const turn = transcript.turnOf(span.id);
  const hits = bySpan.recalls.get(span.id)?.reduce((sum, recall) => sum + recall.hits.length, 0);
  const stored = bySpan.memory.get(span.id)?.filter((row) => row.reason === "store").length;
  const written = bySpan.versions.get(span.id)?.at(-1);
  const words = [
    span.where ?? (turn?.span === span.id ? transcript.preview(turn, tree.seq) : span.preview),
    hits !== undefined && `recalled ${format.plural(hits, "memory", "memories")}`,
    stored && `stored ${format.plural(stored, "memory", "memories")}`,
    written?.version && `wrote ${written.name} v${written.version}`,
  ];
  return words.filter(Boolean).join(" · ");
}

/** `revision` and `layout` make the line redraw when its node has changed or moved. */
function SpanLine(props: {
  node: SpanNode;
  expanded?: boolean;
  revision: number;
  layout: unknown;
  excerpt?: string;
  blamed: boolean;
}) {
  const { node, expanded, excerpt } = props;
  const { row, root, usage } = node;
  const session = useSession();
  const { connection } = session;
  const phrase = session.phrase.value;
  const status = connection.status(row);
  const elapsed = connection.duration(row);
  // Each trace has its own scale, since the cells of a notebook may run hours apart.
  const whole = Math.max(root.open ? connection.now : 0, root.until) - root.from || 1;
  const share = (ms: number) => `${(100 * ms) / whole}%`;
  const toggle = (event: MouseEvent) => {
    if (expanded === undefined) return;
    event.stopPropagation();
    session.setCollapsed(row.id, expanded);
  };
  const aside = row.error ?? excerpt ?? (connection.run && doings(connection.run, node));
  const operation = OPERATION.exec(row.name)?.[0] ?? "";

  return (
    <>
      <span class={node.matches ? "wb-label" : "wb-label wb-faint"} data-said={!!aside}>
        <span class="wb-indent" style={{ "--depth": Math.min(node.depth, MAX_INDENT) }} />
        <span class="wb-twisty" onClick={toggle}>
          {expanded !== undefined && <Icon name="chevron" />}
        </span>
        <Icon name={kindIcon(row.kind)} label={row.kind} />
        <span class="wb-name" title={row.name}>
          {operation && <span class="wb-operation">{operation}</span>}
          {row.name.slice(operation.length).replace(MODULE, "")}
        </span>
        {status !== "ok" && <Icon name={status} label={status} />}
        {props.blamed && <BlameTag />}
        <EffectTag span={row} />
        <DecisionTag span={row.id} />
        <HealingTags span={row.id} />
        <FlowTags node={node} row={row} />
        {node.lacksParent && <span class="wb-tag">parent missing</span>}
        {usage && !row.error && !connection.run?.crossesPage(row) && (
          <span class="wb-tokens">{format.tokens(usage.input_tokens, usage.output_tokens)}</span>
        )}
        <span class="wb-aside" title={row.error ?? undefined}>
          {aside && phrase ? <Marked words={phrase.marks(aside)} /> : aside}
        </span>
      </span>
      <span class="wb-track" aria-hidden hidden={!!(row.untimed || row.undated)}>
        <span
          class="wb-bar"
          style={{ left: `min(${share(row.time - root.from)}, 100% - 3px)`, width: share(elapsed) }}
        />
      </span>
      <span class="wb-duration">{connection.lasted(row)}</span>
    </>
  );
}
