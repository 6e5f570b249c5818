import { useState } from "preact/hooks";
import { FAILED } from "../model/filter";
import * as format from "../model/format";
import type { RunModel } from "../model/run";
import type { RunSource } from "../protocol";
import { useAsking, useRuns, useSession } from "./context";
import { PauseButton } from "./debug/Breakpoints";
import { AddToDataset } from "./experiments/AddToDataset";
import { BackToExperiments } from "./experiments/navigation";
import { ExportMenu } from "./ExportMenu";
import { Icon, type IconName } from "./Icon";
import { Progress, Usage } from "./parts";

export function Header({ run }: { run: RunModel }) {
  const session = useSession();
  const { head, tree, totals } = session.connection.run ?? run;
  const loading = session.connection.past ? null : head.loading;
  const facts = head.page?.whole ??
    loading?.whole ?? { spans: tree.size, errors: tree.errors, totals };
  const offersMore = !!head.run?.name && !session.host.view && !session.host.readOnly;
  const mayPause =
    offersMore &&
    !session.connection.lost.value &&
    (head.following || head.run?.status === "running");
  const mayBeCase =
    offersMore &&
    facts.spans > 0 &&
    head.run?.role !== "experiment" &&
    !session.connection.lost.value;
  const showErrors = () => {
    session.comparing.value = false;
    session.view.value = "spans";
    session.query.value = FAILED;
  };
  return (
    <div class="wb-header">
      <BackToExperiments />
      <strong class="wb-title" title={head.run?.name}>
        {head.run?.name || "Workbench"}
      </strong>
      <RunStatus run={run} />
      <div class="wb-facts">
        {loading && !loading.whole && <span>So far:</span>}
        {head.page && !head.page.whole && <span>On this page:</span>}
        {facts.spans > 0 && <span>{format.plural(facts.spans, "span")}</span>}
        {facts.errors > 0 && (
          <button class="wb-errors" disabled={!session.offers("spans")} onClick={showErrors}>
            <Icon name="error" /> {format.plural(facts.errors, "error")}
          </button>
        )}
        <Usage of={facts.totals} />
        {head.saved_usd > 0 && !session.connection.past && (
          <span title="What the calls that the cache served would have cost">
            cache saved {format.cost(head.saved_usd)}
          </span>
        )}
        {head.source && <Source of={head.source} />}
      </div>
      <span class="wb-spacer" />
      {mayPause && <PauseButton />}
      {offersMore && <CompareButton source={head.source} />}
      {mayBeCase && head.run && (
        <AddToDataset key={`case ${head.run.id}`} run={head.run.id} head={head} />
      )}
      {offersMore && head.run && <ExportMenu key={head.run.id} run={head.run} />}
      {!session.host.readOnly && <RunPicker run={run} />}
      {head.failure && !session.connection.past && (
        <p class="wb-run-failure wb-errors wb-clip" title={head.failure}>
          {head.failure}
        </p>
      )}
    </div>
  );
}

function RunStatus({ run }: { run: RunModel }) {
  const { connection } = useSession();
  const { head, tree, all } = connection.run ?? run;
  const { pauses } = all;
  if (head.loading && !connection.past && !connection.lost.value) {
    return (
      <span class="wb-status" data-status="running">
        <Icon name="running" />
        <span role="status">loading</span>
        <span>{Math.floor((100 * head.last_seq) / head.loading.records)}%</span>
      </span>
    );
  }
  let [icon, word]: [IconName | null, string] = [null, "ready"];
  if (connection.past) [icon, word] = ["history", "past"];
  else if (head.loading) [icon, word] = ["interrupted", "partly loaded"];
  else if (head.failure) [icon, word] = ["error", "failed"];
  else if (head.run?.status === "finished") [icon, word] = ["ok", "finished"];
  else if (head.run?.status === "interrupted") [icon, word] = ["interrupted", "interrupted"];
  else if (connection.lost.value) [icon, word] = ["interrupted", "disconnected"];
  else if (pauses.open.size > 0) [icon, word] = ["pause", "paused"];
  else if (tree.open > 0) [icon, word] = ["running", "running"];
  else if (head.run?.name) word = "live";
  const { from, until } = tree.survey();
  const end = tree.open > 0 ? Math.max(connection.now, until) : until;
  const ms = Math.max(0, end - from - (connection.past ? 0 : pauses.msUntil(end)));
  return (
    <span class="wb-status" data-status={icon ?? "ok"}>
      {icon ? <Icon name={icon} /> : <span class="wb-dot" />}
      <span role="status">{word}</span>
      {tree.survey().nodes.some(({ latest }) => !latest.untimed && !latest.undated) &&
        icon !== "pause" &&
        !head.page && <span>{format.duration(ms, tree.open > 0 && !connection.live)}</span>}
    </span>
  );
}

function Source({ of: { run, name, how } }: { of: RunSource }) {
  const opening = useAsking();
  return (
    <>
      <button
        class="wb-chip wb-source"
        title="Open that run"
        disabled={useSession().host.readOnly}
        onClick={() => opening.ask({ type: "open", run })}
      >
        <Icon name="fork" />
        <span>
          {how} of {name}
        </span>
      </button>
      <Progress of={opening} />
    </>
  );
}

function CompareButton({ source }: { source: RunSource | null }) {
  const { comparing } = useSession();
  const label = source ? "Compare with its source" : "Compare with another run";
  return (
    <button
      class="wb-button"
      aria-label={label}
      title={label}
      aria-pressed={!!comparing.value}
      onClick={() => (comparing.value = !comparing.value)}
    >
      <Icon name="compare" /> <span class="wb-header-word">Compare</span>
    </button>
  );
}

function RunPicker({ run }: { run: RunModel }) {
  const { head } = useSession().connection.run ?? run;
  const { runs, refresh } = useRuns(head);
  const opening = useAsking();
  const [wanted, setWanted] = useState("");
  const shown = head.following ? "" : head.run?.id;
  return (
    <span class="wb-picker">
      <Progress of={opening} />
      <select
        aria-label="Run"
        value={opening.waiting ? wanted : shown}
        onFocus={refresh}
        onChange={({ currentTarget: { value } }) => {
          setWanted(value);
          opening.ask({ type: "open", run: value || null });
        }}
      >
        <option value="">Latest run</option>
        {runs.map(({ id, name, started, failed }) => (
          <option key={id} value={id}>
            {failed && "✕ failed: "}
            {name} · {format.dateAndTime(started)}
          </option>
        ))}
      </select>
    </span>
  );
}
