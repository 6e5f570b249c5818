import { useEffect, useRef, useState } from "preact/hooks";
import { plural } from "../model/format";
import type { Prompt, ResendResult, SpanRow } from "../protocol";
import { CommandStatus, useCommand } from "./commands";
import { useAsking, useSession } from "./context";
import { useDiscard, useDraft, useDrafted } from "./drafts";
import { Icon } from "./Icon";
import { Progress } from "./parts";
import { SideBySide } from "./SideBySide";

const RECENT = 3;

const draftName = (span: string) => `resend ${span}`;

const EFFECTS: Record<string, string> = {
  served: "Served from the recording: it did not run, and cost nothing",
  cached: "Served from an equal, earlier call: it did not run, and cost nothing",
  overridden: "Given the override's value instead of the recorded one",
  live: "Ran live",
  missed: "The recording has no call like this",
};

/** What a replay did with a call. */
export function EffectTag({ span: { effect } }: { span: SpanRow }) {
  const title = effect && EFFECTS[effect];
  if (!title) return null;
  return (
    <span class="wb-tag" data-effect={effect} title={title}>
      {effect}
    </span>
  );
}

export function EditAndResend({ span }: { span: SpanRow }) {
  const { host } = useSession();
  const [open, setOpen] = useState(useDrafted({ resend: draftName(span.id) }) !== null);
  const discard = useDiscard();
  const toggle = () => {
    if (open) discard(draftName(span.id));
    setOpen(!open);
  };
  if (!span.resendable || host.readOnly) return null;
  return (
    <>
      <div class="wb-chips">
        <button class="wb-button" aria-expanded={open} onClick={toggle}>
          <Icon name="resend" /> Edit and resend
        </button>
      </div>
      {open && <Resend span={span.id} />}
    </>
  );
}

function Resend({ span }: { span: string }) {
  const asking = useAsking();
  useEffect(() => asking.ask({ type: "prompt", span }), []);
  return (
    <div class="wb-card" role="group" aria-label="Edit and resend">
      <Progress of={asking} />
      {asking.answer?.type === "prompt" && <PromptForm span={span} prompt={asking.answer} />}
    </div>
  );
}

function PromptForm({ span, prompt }: { span: string; prompt: Prompt }) {
  const { connection } = useSession();
  const unchanged = { edits: {} as Record<number, string>, model: prompt.model };
  const [{ edits, model }, setTyped, settle] = useDraft(draftName(span), unchanged);
  const [whole, setWhole] = useState(false);
  const resending = useCommand<ResendResult>();
  const { result } = resending;
  const answers = useRef<HTMLDivElement>(null);
  useEffect(() => answers.current?.scrollIntoView({ block: "nearest" }), [result]);
  useEffect(() => void (result && settle()), [result]);
  const hidden = whole ? 0 : Math.max(0, prompt.texts.length - RECENT - 1);
  const send = () =>
    resending.send({
      type: "resend",
      span,
      edits: Object.entries(edits).map(([index, text]) => ({ index: +index, text })),
      model: model.trim() === prompt.model ? null : model.trim() || null,
    });
  return (
    <>
      {prompt.texts.map(({ role, text, cut }, index) =>
        index > 0 && index <= hidden ? (
          index === 1 && (
            <button class="wb-link" onClick={() => setWhole(true)}>
              Show {plural(hidden, "more text")}
            </button>
          )
        ) : (
          <label key={index} class="wb-edit">
            <span class="wb-role">
              {role}
              {cut && " (too long to edit)"}
            </span>
            <textarea
              readOnly={cut}
              value={edits[index] ?? text}
              onInput={(event) =>
                setTyped({ model, edits: { ...edits, [index]: event.currentTarget.value } })
              }
            />
          </label>
        ),
      )}
      <div class="wb-chips">
        <input
          aria-label="Model"
          value={model}
          onInput={(event) => setTyped({ edits, model: event.currentTarget.value })}
        />
        <button class="wb-button wb-primary" aria-disabled={resending.waiting} onClick={send}>
          Send to the live model
        </button>
      </div>
      <CommandStatus of={resending} doing="Waiting for the model" />
      {result && (
        <div ref={answers} class="wb-section">
          <SideBySide
            pair={{ a: prompt.answer, b: result.answer, changed: true }}
            labels={["Recorded answer", "New answer"]}
          />
          <button
            class="wb-link"
            onClick={() => void connection.ask({ type: "open", run: result.run })}
          >
            Open the new call’s run
          </button>
        </div>
      )}
    </>
  );
}
