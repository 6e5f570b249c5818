import { useRef, useState } from "preact/hooks";
import type { ExperimentsPlace } from "../../model/experiments";
import * as format from "../../model/format";
import type { CaseSide, ExperimentColumn, ExperimentTable, TrialRow } from "../../protocol";
import { CommandStatus, useCommand } from "../commands";
import { useSession } from "../context";
import { Icon } from "../Icon";
import { useLatest } from "../latest";
import { Pane, Progress } from "../parts";
import { Value } from "../Value";
import { move, visit } from "./navigation";
import { TrialScores } from "./TrialScores";

interface Props {
  id: string;
  table: ExperimentTable;
  onLabel(): void;
}

/** A case's input, and its outputs side by side, a row for each repeat. */
export function CasePane({ id, table, onLabel }: Props) {
  const session = useSession();
  const experiments = table.columns.map((column) => column.id);
  const asking = useLatest({ type: "case", case: id, experiments }, table);
  const last = useRef<Record<string, CaseSide> | null>(null);
  if (asking.answer?.type === "case") last.current = asking.answer.sides;
  const sides = last.current ?? {};
  const all = Object.values(sides);
  const own = sides[table.experiment ?? ""] ?? all[0];
  const repeats = [...new Set(all.flatMap(({ trials }) => trials.map(({ repeat }) => repeat)))];
  const trialOf = (experiment: string | null | undefined, repeat: number) =>
    sides[experiment ?? ""]?.trials.find((trial) => trial.repeat === repeat);
  /** The baseline's trial, or else the first repeat. */
  const pairOf = (experiment: string, repeat: number) =>
    [
      experiment !== table.others[0] &&
        (trialOf(table.others[0], repeat) ?? trialOf(table.others[0], 1)),
      repeat > 1 && trialOf(experiment, 1),
    ].find(Boolean) || undefined;
  const close = () => move(session, { case: null });
  return (
    <Pane label="Case" icon="experiments" title={id} onClose={close}>
      <Progress of={asking} />
      {last.current && !own && <p class="wb-note">None of these has a trial of this case.</p>}
      {own && <Given of={own} />}
      {repeats
        .sort((a, b) => a - b)
        .map((repeat) => (
          <div key={repeat} class="wb-trials">
            {table.columns.map((column) => {
              const [side, trial] = [sides[column.id], trialOf(column.id, repeat)];
              const title = column.name + (repeats.length > 1 ? ` · repeat ${repeat}` : "");
              return (
                <div key={column.id} class="wb-side" role="group" aria-label={title}>
                  <div class="wb-line">
                    <b class="wb-clip">{title}</b>
                    {trial && <Spent of={trial} />}
                  </div>
                  {side && side.digest !== own?.digest && <Given of={side} />}
                  {trial ? (
                    <Trial
                      key={trial.run}
                      {...{ table, column, trial, onLabel }}
                      against={pairOf(column.id, repeat)}
                    />
                  ) : (
                    <i class="wb-faint">{column.is_running ? "not yet" : "no trial"}</i>
                  )}
                </div>
              );
            })}
          </div>
        ))}
      {all.some(({ trials, count }) => count > trials.length) && (
        <p class="wb-note">
          <code>results()</code> has the later repeats.
        </p>
      )}
    </Pane>
  );
}

function Given({ of: { input, expected } }: { of: CaseSide }) {
  return (
    <div class="wb-given">
      <span class="wb-role">Input</span>
      <Value value={input} />
      {expected !== null && (
        <>
          <span class="wb-role">Expected</span>
          <Value value={expected} />
        </>
      )}
    </div>
  );
}

function Spent({ of: { cost_usd: cost, duration_ms: ms } }: { of: TrialRow }) {
  return (
    <span class="wb-note">
      {format.duration(ms)}
      {!!cost && ` · ${format.cost(cost)}`}
    </span>
  );
}

interface TrialProps extends Omit<Props, "id"> {
  column: ExperimentColumn;
  trial: TrialRow;
  against?: TrialRow;
}

function Trial({ table, column, trial, against, onLabel }: TrialProps) {
  const session = useSession();
  const [problem, setProblem] = useState<string | null>(null);
  const go = (going: NonNullable<ExperimentsPlace["going"]>) =>
    void visit(session, table, going).then(setProblem);
  const rerun = useCommand<string>((run) => go({ run, show: "rerun", against: trial.run }));
  const startRerun = () => {
    // The new run becomes the latest before its id is known here.
    move(session, { experiment: table.experiment, others: table.others });
    rerun.send({ type: "debug.trial", experiment: column.id, trial: trial.run }, column.run);
  };
  return (
    <>
      {trial.error === null ? (
        <div>
          <Value value={trial.output} />
        </div>
      ) : (
        <p class="wb-failure wb-text">{trial.error}</p>
      )}
      {trial.error === null && <TrialScores trial={trial} onLabel={onLabel} />}
      <div class="wb-chips">
        <button class="wb-chip" onClick={() => go({ run: trial.run, show: "transcript" })}>
          <Icon name="transcript" /> Transcript
        </button>
        {against && (
          <button
            class="wb-chip"
            title="Compare its steps with the baseline’s trial, or else with the first repeat"
            onClick={() => go({ run: trial.run, show: "diff", against: against.run })}
          >
            <Icon name="compare" /> Diff
          </button>
        )}
        <button
          class="wb-chip"
          title="Run this case again, live, paused at its first call. It changes no result."
          onClick={startRerun}
        >
          <Icon name="fork" /> Rerun
        </button>
      </div>
      <CommandStatus of={rerun} doing="Starting it" />
      {problem && (
        <span class="wb-note" role="alert">
          <Icon name="warning" /> {problem}
        </span>
      )}
    </>
  );
}
