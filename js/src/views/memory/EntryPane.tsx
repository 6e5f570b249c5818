import { diffWords } from "../../model/diff";
import { dateAndTime, number, plural, timeOfDay } from "../../model/format";
import type { RunModel } from "../../model/run";
import type { MemoryRow, RecallRow } from "../../protocol";
import { useSession } from "../context";
import { Marked, useMayAct } from "../lookup";
import { Jump, Origin, Pane, Section, Some } from "../parts";
import { Value } from "../Value";
import { EntryActions } from "./EntryActions";
import { WhyNotWhen } from "./WhyNot";

const figure = (value: number) => String(Number(value.toPrecision(3)));

const ENDINGS: Record<string, string> = {
  expired: "expired",
  reliability: "dropped as unreliable",
  purge: "purged",
};

function happened({ seq, entry, reason }: MemoryRow): string {
  if (seq === 0) return "there from the start";
  if (!entry) return ENDINGS[reason] ?? "forgotten";
  if (reason === "reliability") return `reliability ${figure(entry.reliability)}`;
  return reason === "edit" ? "edited" : "stored";
}

export function EntryPane({ run, id }: { run: RunModel; id: string }) {
  const session = useSession();
  const mayAct = useMayAct();
  const { entries, entryHistory, recallsByEntry } = session.connection.run ?? run;
  const history = entryHistory.get(id) ?? [];
  const recalls = recallsByEntry.get(id) ?? [];
  const entry = history.findLast((row) => row.entry)?.entry;
  const lastHit = recalls.at(-1)?.hits.find((hit) => hit.id === id);
  const accesses = Math.max(entry?.access_count ?? 0, lastHit?.access_count ?? 0);
  const forgotten = history.length > 0 && !entries.has(id);
  return (
    <Pane
      label="Memory details"
      icon="memory"
      title={forgotten ? "Forgotten memory" : "Memory"}
      onClose={() => (session.memory.value = null)}
    >
      <p class="wb-text wb-quote">
        {entry?.content ?? lastHit?.content ?? <i>The run holds no text of it so far.</i>}{" "}
        {entry && entry.size > [...entry.content].length && (
          <span class="wb-tag">cut, {number(entry.size)} characters in all</span>
        )}
      </p>
      {entry && (
        <div class="wb-facts">
          {entry.scope && <span class="wb-tag wb-scope">{entry.scope}</span>}
          <span class="wb-tag">{entry.memory_type}</span>
          <span>from {entry.source_agent}</span>
          <span>confidence {figure(entry.confidence)}</span>
          <span>reliability {figure(entry.reliability)}</span>
          <span>{plural(accesses, "access", "accesses")}</span>
          <span>{dateAndTime(Date.parse(entry.created_at))}</span>
        </div>
      )}
      {mayAct && !forgotten && <EntryActions id={id} row={history.at(-1) ?? lastHit ?? run} />}
      {entry?.extra != null && <Value value={entry.extra} />}
      <Section title="History">
        <Some of={history}>{(row, index) => <Change row={row} before={history[index - 1]} />}</Some>
      </Section>
      {recalls.length > 0 && (
        <Section title="Recalled by" count={recalls.length}>
          <Some of={recalls}>{(recall) => <Access recall={recall} id={id} />}</Some>
        </Section>
      )}
      <WhyNotWhen run={run} id={id} />
    </Pane>
  );
}

function Change({ row, before }: { row: MemoryRow; before?: MemoryRow }) {
  const [was, now] = [before?.entry?.content, row.entry?.content];
  const reworded = was !== undefined && now !== undefined && was !== now && diffWords(was, now);
  return (
    <div>
      <div class="wb-chips">
        {row.seq > 0 && <span class="wb-time">{timeOfDay(row.time)}</span>}
        {happened(row)} <Origin span={row.span} cell={row.cell} />
      </div>
      {reworded && (
        <div class="wb-keys">
          {reworded.map((words, side) => (
            <div data-change={side ? "added" : "removed"}>
              <span>{side ? "+" : "−"}</span>
              <span class="wb-text">
                <Marked words={words} />
              </span>
            </div>
          ))}
        </div>
      )}
    </div>
  );
}

function Access({ recall, id }: { recall: RecallRow; id: string }) {
  const session = useSession();
  const rank = recall.hits.findIndex((hit) => hit.id === id) + 1;
  return (
    <div class="wb-chips">
      <Jump to="memory" icon="search" onJump={() => session.showMemory({ recall: recall.seq })}>
        {recall.query.trim() || "the newest"}
      </Jump>
      <span class="wb-note">
        hit {rank} of {recall.hits.length}
      </span>
      <Origin span={recall.span} cell={recall.cell} />
    </div>
  );
}
