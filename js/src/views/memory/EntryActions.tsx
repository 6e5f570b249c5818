import { useEffect, useRef, useState } from "preact/hooks";
import type { Editable } from "../../protocol";
import { shortened } from "../artifacts/Content";
import { CommandStatus } from "../commands";
import { useDiscard, useDraft, useDrafted } from "../drafts";
import { useLookup } from "../lookup";
import { Changed, useSteering } from "../steering";

type Change = Editable | "forgotten";

interface Props {
  id: string;
  onClose(change?: Change): void;
}

const draftName = (id: string) => `memory ${id}`;

/** By entry of the run's rows, what was done to the real one, which those may never show. */
const changes = new WeakMap<object, Change>();

export function EntryActions({ id, row }: { id: string; row: object }) {
  const [doing, setDoing] = useState<"edit" | "forget" | null>(useDrafted({ edit: draftName(id) }));
  const discard = useDiscard();
  const onClose = (change?: Change) => {
    if (change) changes.set(row, change);
    discard(draftName(id));
    setDoing(null);
  };
  if (doing === "edit") return <Editor id={id} onClose={onClose} />;
  if (doing === "forget") return <Forgetting id={id} onClose={onClose} />;
  const change = changes.get(row);
  if (change === "forgotten") return <Changed>Forgotten: no recall will find it again.</Changed>;
  return (
    <>
      {change && (
        <Changed>
          Saved. The memory now has{" "}
          {change.content !== null && `“${shortened(change.content)}”, with `}
          confidence {change.confidence} and reliability {change.reliability}.
        </Changed>
      )}
      <div class="wb-chips">
        <button class="wb-button" onClick={() => setDoing("edit")}>
          Edit
        </button>
        <button class="wb-button" onClick={() => setDoing("forget")}>
          Forget…
        </button>
      </div>
    </>
  );
}

function useFocus<Target extends HTMLElement>() {
  const target = useRef<Target>(null);
  useEffect(() => target.current?.focus(), []);
  return target;
}

function Forgetting({ id, onClose }: Props) {
  const forget = useSteering();
  useEffect(() => void (forget.state === "done" && onClose("forgotten")), [forget.state]);
  return (
    <div class="wb-chips">
      <span>No recall will find it again. Recorded runs keep its text.</span>
      <button
        class="wb-button wb-errors"
        onClick={() => forget.send({ type: "memory.forget", id })}
      >
        Forget it
      </button>
      <button ref={useFocus<HTMLButtonElement>()} class="wb-button" onClick={() => onClose()}>
        Cancel
      </button>
      <CommandStatus of={forget} doing="Forgetting" />
    </div>
  );
}

/** It edits what the memory gives it, since the rows hold text that is redacted and cut. */
function Editor({ id, onClose }: Props) {
  const read = useLookup<Editable>({ type: "memory.read", id });
  if (read.result) return <Form id={id} stored={read.result} onClose={onClose} />;
  return (
    <div class="wb-chips">
      <button class="wb-button" onClick={() => onClose()}>
        Cancel
      </button>
      <CommandStatus of={read} doing="Reading" />
    </div>
  );
}

function Form({ id, stored, onClose }: Props & { stored: Editable }) {
  const edit = useSteering();
  // With what it was an edit of, so that a draft can't overwrite a change that was made since.
  const [{ before, after }, setDraft] = useDraft(draftName(id), { before: stored, after: stored });
  const setAfter = (typed: Editable) => setDraft({ before, after: typed });
  const [initial] = useState(after);
  const text = useFocus<HTMLTextAreaElement>();
  useEffect(() => void (edit.state === "done" && onClose(after)), [edit.state]);
  const share = (label: string, field: "confidence" | "reliability") => (
    <label>
      {label}{" "}
      <input
        type="number"
        required
        min={0}
        max={1}
        step="any"
        defaultValue={initial[field]}
        onInput={(event) => setAfter({ ...after, [field]: event.currentTarget.valueAsNumber })}
      />
    </label>
  );
  const onSubmit = (event: Event) => {
    event.preventDefault();
    edit.send({ type: "memory.edit", id, before, after });
  };
  const onKeyDown = (event: KeyboardEvent) => {
    if (event.key !== "Escape") return;
    event.stopPropagation();
    onClose();
  };
  return (
    <form class="wb-editor" onSubmit={onSubmit} onKeyDown={onKeyDown}>
      {after.content === null ? (
        <p class="wb-note">
          Its text holds a secret or is very long, so change that with <code>wb.memory.edit()</code>
          .
        </p>
      ) : (
        <textarea
          ref={text}
          aria-label="Text"
          rows={3}
          value={after.content}
          onInput={(event) => setAfter({ ...after, content: event.currentTarget.value })}
        />
      )}
      <div class="wb-chips">
        {share("Confidence", "confidence")}
        {share("Reliability", "reliability")}
      </div>
      <div class="wb-chips">
        <button class="wb-button">Save</button>
        <button class="wb-button" type="button" onClick={() => onClose()}>
          Cancel
        </button>
        <CommandStatus of={edit} doing="Saving" />
      </div>
    </form>
  );
}
