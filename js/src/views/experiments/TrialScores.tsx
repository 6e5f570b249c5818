import { useEffect } from "preact/hooks";
import { figure } from "../../model/experiments";
import type { TrialRow, TrialScore } from "../../protocol";
import { useAsking } from "../context";
import { Progress } from "../parts";
import { Passed } from "./CaseList";

/** What each scorer gave and why, and what a person says that it should be. */
export function TrialScores({ trial, onLabel }: { trial: TrialRow; onLabel(): void }) {
  const saving = useAsking();
  useEffect(() => void (saving.answer?.type === "done" && onLabel()), [saving.answer]);
  const save = (score: string, value: TrialScore["label"]) =>
    saving.ask({ type: "label", trial: trial.run, score, value });
  return (
    <>
      {trial.scores.map((score) => {
        const { name, value, reason, error } = score;
        return (
          <div key={name} class="wb-trial-score">
            <div class="wb-line">
              <span class="wb-score-name">
                {typeof value === "boolean" && <Passed is={value} />} {name}{" "}
                {typeof value === "number" && <b>{figure(value)}</b>}
                {typeof value === "string" && <b>{value}</b>}
                {value === null && !error && <i class="wb-faint">does not apply</i>}
              </span>
              {value !== null && <Label of={score} onSave={(label) => save(name, label)} />}
            </div>
            {reason && <p class="wb-note wb-text">{reason}</p>}
            {error && <p class="wb-note wb-text wb-worse">The scorer raised {error}</p>}
          </div>
        );
      })}
      <Progress of={saving} />
    </>
  );
}

function Label({ of, onSave }: { of: TrialScore; onSave(label: TrialScore["label"]): void }) {
  const { name, value, label } = of;
  const onChange = ({ currentTarget: box }: { currentTarget: HTMLInputElement }) => {
    const text = box.value.trim();
    if (box.reportValidity()) onSave(text ? (typeof value === "number" ? +text : text) : null);
  };
  return (
    <span class="wb-labelling" role="group" aria-label={`Your label for ${name}`}>
      <span class="wb-note">You:</span>
      {typeof value === "boolean" ? (
        [true, false].map((passes) => (
          <button
            class="wb-chip"
            aria-pressed={label === passes}
            title="Your own verdict, to see how far the scorer agrees. It changes no mean."
            onClick={() => onSave(label === passes ? null : passes)}
          >
            {passes ? "Pass" : "Fail"}
          </button>
        ))
      ) : (
        <input
          key={label}
          type={typeof value === "number" ? "number" : "text"}
          step="any"
          aria-label={`What ${name} should be`}
          defaultValue={String(label ?? "")}
          onChange={onChange}
        />
      )}
    </span>
  );
}
