import { useEffect, useRef, useState } from "preact/hooks";
import type { Head } from "../../protocol";
import { useAsking } from "../context";
import { Copy } from "../Copy";
import { useDraft, useDrafted } from "../drafts";
import { Icon } from "../Icon";
import { useLatest } from "../latest";
import { Progress } from "../parts";

/** With a dataset's name, the score of a run that is in it. Its comment is what is expected. */
const SCORE = "dataset: ";
const DRAFT = "dataset";

let lastName = "";

/** The button, and under the header the form and the datasets that the run is in. */
export function AddToDataset({ run, head }: { run: string; head: Head }) {
  const [open, setOpen] = useState(useDrafted({ form: DRAFT }) !== null);
  const button = useRef<HTMLButtonElement>(null);
  const close = () => {
    button.current?.focus();
    setOpen(false);
  };
  return (
    <>
      <button
        ref={button}
        class="wb-button"
        aria-label="Add to dataset"
        title="Add to dataset: make this run a case for experiments"
        aria-expanded={open}
        onClick={() => setOpen(!open)}
      >
        <Icon name="dataset" /> <span class="wb-dataset-word">Add to dataset</span>
      </button>
      {open && <Datasets run={run} revision={head.annotations} onClose={close} />}
    </>
  );
}

function Datasets({ run, revision, onClose }: { run: string; revision: string; onClose(): void }) {
  const [typed, setTyped] = useDraft(DRAFT, { name: null as string | null, expected: "" });
  const name = typed.name ?? lastName;
  const saving = useAsking();
  const adding = useAsking();
  const { answer } = useLatest({ type: "annotations", run, span: null }, revision);
  const rows = answer?.type === "annotations" ? answer.rows : [];
  const first = useRef<HTMLInputElement>(null);
  const discard = () => setTyped({ name: null, expected: "" });
  useEffect(() => first.current?.focus(), []);
  useEffect(() => void (adding.answer?.type === "done" && discard()), [adding.answer]);
  const onSubmit = (event: SubmitEvent) => {
    event.preventDefault();
    const score = SCORE + (lastName = name.trim());
    adding.ask({
      type: "annotate",
      run,
      span: null,
      name: score,
      value: "true",
      text: typed.expected,
    });
  };
  const onKeyDown = (event: KeyboardEvent) => {
    // The notebook would take these keys as its own shortcuts.
    event.stopPropagation();
    if (event.key !== "Escape") return;
    discard();
    onClose();
  };
  return (
    <div class="wb-export wb-annotations" role="group" aria-label="Datasets" onKeyDown={onKeyDown}>
      <form class="wb-annotate" onSubmit={onSubmit}>
        <input
          ref={first}
          aria-label="Dataset"
          placeholder="Dataset’s name"
          required
          pattern=".*\S.*"
          value={name}
          onInput={(event) => setTyped({ ...typed, name: event.currentTarget.value })}
        />
        <textarea
          aria-label="Expected output"
          placeholder="Expected output, if not this run’s"
          rows={1}
          value={typed.expected}
          onInput={(event) => setTyped({ ...typed, expected: event.currentTarget.value })}
        />
        <button class="wb-button" type="submit" disabled={adding.waiting}>
          Add
        </button>
      </form>
      <Progress of={adding} />
      <Progress of={saving} />
      {rows.map(({ id, name: score, text }) => {
        if (!score?.startsWith(SCORE)) return null;
        const dataset = score.slice(SCORE.length);
        const code = `await wb.evaluate(task, wb.dataset(${JSON.stringify(dataset)}), scorers)`;
        return (
          <div key={id} class="wb-annotation" role="status">
            <span class="wb-text">
              A case of <b>{dataset}</b>
              {text && `, expecting “${text.length > 80 ? `${text.slice(0, 80)}…` : text}”`}. To use
              it: <code>{code}</code>
            </span>
            <Copy label="Copy the code" text={() => code} />
            <button
              class="wb-button wb-quiet"
              aria-label={`Take it out of ${dataset}`}
              onClick={() => saving.ask({ type: "remove_annotation", run, id })}
            >
              <Icon name="close" />
            </button>
          </div>
        );
      })}
    </div>
  );
}
