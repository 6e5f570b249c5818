import type { ComponentChildren } from "preact";
import * as format from "../../model/format";
import type { SpanNode } from "../../model/tree";
import { useSession } from "../context";
import { HealingTag } from "../healing/HealingMarks";
import type { Incident } from "../../model/incidents";
import { Icon } from "../Icon";
import { Glyph } from "./Glyph";
import { shownAttempt, type Vertex } from "./graph";
import { marksOf } from "./marks";
import { Scores } from "./Scores";

/** More branches than this wrap, and lose their lines. */
const MOST_IN_A_FAN = 6;
const MOST_TRIES = 6;

export interface Scene {
  /** The selected span, and those around it. */
  chosen: Set<SpanNode>;
  /** The latest incident in or under each span. */
  incidents: Map<SpanNode, Incident>;
}

interface Props {
  vertex: Vertex;
  scene: Scene;
  /** Its steps may go left to right, since the flow around it goes down. */
  across?: boolean;
  /** The `Parallel` whose time this branch takes a share of. */
  within?: SpanNode;
}

function useProgress({ vertex, scene }: Props) {
  const { connection } = useSession();
  const span = shownAttempt(vertex, scene.chosen);
  if (!span) return { state: vertex.absence as string };
  const { skipped, timedOut } = marksOf(span.row);
  const status = connection.status(span.row);
  return { span, status, state: skipped ? "skipped" : timedOut ? "timed out" : status };
}

export function Shape(props: Props) {
  const { vertex, scene, across } = props;
  const { span, state } = useProgress(props);
  const { plan, steps } = vertex;
  if (steps.length === 0) {
    return (
      <div class="wb-node" data-state={state}>
        <Title {...props} />
        <Outcome {...props} />
      </div>
    );
  }
  const inner = (step: Vertex, more?: Partial<Props>) => (
    <Shape vertex={step} scene={scene} {...more} />
  );
  let body: ComponentChildren;
  if (plan.type === "loop") {
    const feedback = vertex.iteration && marksOf(vertex.iteration.row).feedback;
    body = (
      <div class="wb-loop">
        <div class="wb-chain wb-cycle">
          {steps.map((step) => inner(step))}
          {vertex.helper && inner(vertex.helper)}
        </div>
        <Scores loop={vertex} span={span} />
        {feedback && <q title={feedback}>{feedback}</q>}
      </div>
    );
  } else if (plan.type === "router" || plan.type === "parallel") {
    const within = plan.type === "parallel" ? span : undefined;
    body = (
      <>
        {vertex.helper && inner(vertex.helper)}
        <div class={steps.length > MOST_IN_A_FAN ? "wb-crowd" : "wb-fan"}>
          {steps.map((step) => (
            <div class="wb-arm" data-taken={step.attempts.length > 0}>
              {step.route !== undefined && <span class="wb-route">{step.route}</span>}
              {inner(step, { within })}
            </div>
          ))}
        </div>
      </>
    );
  } else {
    body = (
      <div class="wb-chain" data-across={across}>
        {steps.map((step) => inner(step, { across: !across }))}
      </div>
    );
  }
  return (
    <div
      class="wb-flow-box"
      role="group"
      aria-label={`${plan.type} ${plan.name}`}
      data-type={plan.type}
      data-state={state}
    >
      <Title {...props} framed />
      {body}
      <Unlisted vertex={vertex} />
    </div>
  );
}

function Title(props: Props & { framed?: boolean }) {
  const { vertex, scene, framed } = props;
  const session = useSession();
  const { span, status, state } = useProgress(props);
  const { type, name } = vertex.plan;
  const exit = span && marksOf(span.row).exitReason;
  const incident = !framed && span && scene.incidents.get(span);
  const words = session.query.value.toLowerCase().split(/\s+/);
  const matches = words.every((word) => `${name} ${state}`.toLowerCase().includes(word));
  return (
    <div class="wb-node-title" data-matches={matches}>
      <button
        class="wb-node-name"
        disabled={!span}
        aria-label={`${name}: ${state}`}
        aria-pressed={span?.row.id === session.span.value}
        title={span?.row.error ?? name}
        onClick={() => span && session.selectSpan(span.row.id)}
      >
        <Glyph type={type} />
        <span class="wb-name">{name}</span>
        {framed && type !== "step" && type !== name && <span class="wb-node-note">{type}</span>}
        {status && <Icon name={status} />}
        {state !== status && (state !== "waiting" || span) && (
          <span class="wb-node-note">{state}</span>
        )}
        {span && state === status && (
          <span class="wb-node-note">{session.connection.lasted(span.row)}</span>
        )}
      </button>
      {exit && <span class="wb-tag wb-flow-tag">{exit}</span>}
      {incident && <HealingTag incident={incident} />}
      {framed && <Tries {...props} />}
    </div>
  );
}

function Outcome(props: Props) {
  const { connection } = useSession();
  const { span, state } = useProgress(props);
  const { within } = props;
  if (!span) return null;
  const whole = (within && connection.duration(within.row)) || 1;
  return (
    <>
      {span.row.error && state !== "timed out" && (
        <span class="wb-node-error wb-clip" title={span.row.error}>
          {span.row.error}
        </span>
      )}
      <Tries {...props} />
      {within && (
        <span
          class="wb-node-time"
          style={{ width: `${Math.min(100, (100 * connection.duration(span.row)) / whole)}%` }}
        />
      )}
    </>
  );
}

function Tries({ vertex: { attempts } }: Props) {
  const session = useSession();
  if (attempts.length < 2) return null;
  return (
    <span class="wb-tries" role="group" aria-label="Tries">
      <span class="wb-node-note">{attempts.length} tries</span>
      {attempts.slice(-MOST_TRIES).map(({ row }) => {
        const status = session.connection.status(row);
        const label = `Try ${marksOf(row).attempt}: ${row.error ?? status}`;
        return (
          <button
            aria-label={label}
            aria-pressed={row.id === session.span.value}
            title={label}
            onClick={() => session.selectSpan(row.id)}
          >
            <Icon name={status} />
          </button>
        );
      })}
    </span>
  );
}

function Unlisted({ vertex: { plan, steps, unlisted } }: { vertex: Vertex }) {
  const { connection } = useSession();
  const more = plan.count - steps.length;
  if (more <= 0) return null;
  const tally = (["ok", "error", "running"] as const).flatMap((status) => {
    const count = unlisted.filter(({ row }) => connection.status(row) === status).length;
    return count ? `${format.number(count)} ${status === "error" ? "failed" : status}` : [];
  });
  return (
    <span class="wb-node-note">
      and {format.number(more)} more{tally.length > 0 && `: ${tally.join(", ")}`}
    </span>
  );
}
