import { Fragment } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import * as format from "../../model/format";
import { callBefore, type Pause, placeOf, toolName } from "../../model/pauses";
import type { RunModel } from "../../model/run";
import type { Decide, Field, PauseDetail } from "../../protocol";
import { CommandStatus, useCommand } from "../commands";
import { useSession } from "../context";
import { useDraft } from "../drafts";
import { Icon, type IconName } from "../Icon";
import { useLookup } from "../lookup";
import { liveWords, useRerun } from "./RerunFromHere";

const MOST_SHOWN = 20;
const NEWEST_TEXTS = 2;
const MORE_TEXTS = 50;

type Action = Decide["action"];

/** The calls that wait at breakpoints. */
export function Pauses({ run }: { run: RunModel }) {
  const { connection, host } = useSession();
  const open = [...(connection.run ?? run).all.pauses.open];
  // Stepping back ends the pause, so what became of it is shown until something else happens.
  const back = useRerun();
  const { pauses, cells } = (connection.run ?? run).all;
  const [steppedAt, setSteppedAt] = useState("");
  const now = `${pauses.all.size} ${cells.length}`;
  const isNews = back.waiting || (back.state === "failed" && steppedAt === now);
  const stepBack = (pause: string, span: string) => {
    setSteppedAt(now);
    back.send({ type: "debug.back", pause, span });
  };
  if (open.length === 0 && !isNews) return null;
  const waits = run.head.run?.status === "running" && !connection.lost.value && !host.readOnly;
  return (
    <section class="wb-pauses" aria-label="Paused calls">
      {open.slice(0, MOST_SHOWN).map((pause) => (
        <div key={pause.id} role="group" aria-label={`Paused ${placeOf(pause)} ${pause.name}`}>
          <Where pause={pause} lead={waits ? "Paused" : "It stopped while paused"} />
          {waits && <Deciding pause={pause} run={run} stepBack={stepBack} />}
        </div>
      ))}
      {isNews && (
        <div>
          <CommandStatus of={back} doing="Running the cell again" />
        </div>
      )}
      {open.length > MOST_SHOWN && (
        <p class="wb-note">{format.number(open.length - MOST_SHOWN)} more wait their turn.</p>
      )}
    </section>
  );
}

function Where({ pause, lead }: { pause: Pause; lead: string }) {
  const session = useSession();
  const { span, name } = pause;
  return (
    <p class="wb-pause-title" role="status">
      <Icon name="pause" /> {lead} {placeOf(pause)}{" "}
      <button class="wb-link" disabled={!span} onClick={() => span && session.showSpan(span)}>
        {name}
      </button>
    </p>
  );
}

const NOTHING = { edits: {} as Record<string, string>, giving: null as Action | null, value: "" };

interface DecidingProps {
  pause: Pause;
  run: RunModel;
  stepBack(pause: string, span: string): void;
}

function Deciding({ pause, run, stepBack }: DecidingProps) {
  const [newest, setNewest] = useState(NEWEST_TEXTS);
  const inspection = useLookup<PauseDetail>({ type: "debug.inspect", pause: pause.id, newest });
  const [draft, setDraft, settle] = useDraft(`pause ${pause.id}`, NOTHING);
  const deciding = useCommand();
  useEffect(() => void (deciding.state === "done" && settle()), [deciding.state]);
  const detail = inspection.result;
  const fields = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    // What is new in a prompt is at its end.
    if (pause.kind === "model" && pause.on === "call") fields.current?.scrollTo(0, 1e6);
  }, [!!detail]);
  if (!detail) return <CommandStatus of={inspection} doing="Asking" />;

  const { edits, giving, value } = draft;
  const isEdited = Object.keys(edits).length > 0;
  const can = (action: Action) => detail.actions.includes(action);
  const decide = (action: Action) => (event: MouseEvent) => {
    // By the second click of a double one, the next pause may be under the pointer.
    if (event.detail < 2)
      deciding.send({ type: "debug.decide", pause: pause.id, action, edits, value });
  };
  const button = (action: Action, icon: IconName, label: string, title: string, isMain = false) =>
    can(action) && (
      <button
        class={isMain ? "wb-button wb-primary" : "wb-button"}
        title={title}
        onClick={decide(action)}
      >
        <Icon name={icon} /> {label}
      </button>
    );
  const opener = (action: Action, label: string) =>
    can(action) && (
      <button
        class="wb-button"
        aria-expanded={giving === action}
        onClick={() => setDraft({ ...draft, giving: giving === action ? null : action })}
      >
        {label}
      </button>
    );
  const edit = (field: Field, text: string) => {
    const others = Object.entries(edits).filter(([key]) => key !== field.key);
    const own = text === field.text ? [] : [[field.key, text] as const];
    setDraft({ ...draft, edits: Object.fromEntries([...others, ...own]) });
  };
  const own = run.tree.nodes.get(pause.span ?? "")?.latest;
  const before = own && own.cell !== null && !run.head.run?.role ? callBefore(run, own) : undefined;
  const isBefore = pause.on === "call";

  return (
    <>
      <div ref={fields} class="wb-pause-fields" tabIndex={0} role="group" aria-label="The call">
        {detail.outcome !== null && (
          <div class="wb-pause-field">
            <span class="wb-role">{pause.on}</span>
            <pre>{detail.outcome}</pre>
          </div>
        )}
        {detail.fields.map((field) => (
          <Fragment key={field.key}>
            {!!field.left_out && (
              <button class="wb-link" onClick={() => setNewest(newest + MORE_TEXTS)}>
                {format.plural(field.left_out, "earlier text")}…
              </button>
            )}
            <label class="wb-pause-field" data-edited={field.key in edits}>
              <span class="wb-role">
                {field.label} <span class="wb-faint">{field.hint}</span>
              </span>
              <textarea
                rows={1}
                spellcheck={false}
                data-code={field.is_json}
                readOnly={!field.is_editable || !can(isBefore ? "answer" : "retry")}
                value={edits[field.key] ?? field.text}
                onInput={(event) => edit(field, event.currentTarget.value)}
              />
            </label>
          </Fragment>
        ))}
      </div>
      {giving && (
        <div class="wb-chips wb-pause-giving">
          <textarea
            rows={1}
            aria-label={giving === "answer" ? "The answer" : "The error"}
            placeholder={
              giving === "fail"
                ? "The error’s message"
                : pause.kind === "model"
                  ? "What the model says"
                  : "Text or JSON"
            }
            value={value}
            onInput={(event) => setDraft({ ...draft, value: event.currentTarget.value })}
          />
          <button class="wb-button wb-primary" onClick={decide(giving)}>
            {giving === "answer" ? "Give this answer" : "Raise this error"}
          </button>
        </div>
      )}
      <div class="wb-chips">
        {button(
          "resume",
          "play",
          isEdited && isBefore ? "Continue with the edits" : "Continue",
          "Go on to the next breakpoint",
          !giving,
        )}
        {button("step", "forward", "Step", "Go on, and pause at the next call")}
        {before && (
          <button
            class="wb-button"
            title={`Run the cell again, up to ${toolName(before)}`}
            onClick={() => stepBack(pause.id, before.id)}
          >
            <Icon name="back" /> Step back
          </button>
        )}
        {button(
          "retry",
          "history",
          isEdited ? "Retry with the edits" : "Retry",
          "Make the call again",
        )}
        {opener("answer", "Answer…")}
        {opener("fail", "Fail…")}
        {button("abort", "close", "Abort", "Stop the agent")}
        <CommandStatus of={deciding} doing="Deciding" />
      </div>
      {before && <p class="wb-note wb-text">If you step back: {liveWords(run, before)}</p>}
    </>
  );
}
