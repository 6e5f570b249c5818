import { useState } from "preact/hooks";
import { Filter } from "../../model/filter";
import { timeOfDay } from "../../model/format";
import type { RunModel, StoredEntry } from "../../model/run";
import type { ExplainMemory, Explanation, Hit } from "../../protocol";
import { CommandStatus } from "../commands";
import { useSession } from "../context";
import { useLookup } from "../lookup";
import { Section, Some } from "../parts";

const TITLE = "Why not this one?";
const RECALLS_OFFERED = 200;

export const describeEntry = ({ entry }: StoredEntry) =>
  `${entry.content} ${entry.memory_type} ${entry.source_agent} ${entry.scope}`;

function Answer({ id, of }: Omit<ExplainMemory, "type">) {
  const asked = useLookup<Explanation>({ type: "memory.explain", id, of });
  const found = asked.waiting ? undefined : asked.result;
  return (
    <div role="status" class="wb-verdict" data-verdict={found?.verdict}>
      <CommandStatus of={asked} doing="Ranking" />
      {found?.reason}
    </div>
  );
}

/** For one search or recall, about any entry that it did not return. */
export function WhyNotWhich(props: { run: RunModel; of: ExplainMemory["of"]; hits: Hit[] }) {
  const { connection, host } = useSession();
  const { entries } = connection.run ?? props.run;
  const [words, setWords] = useState("");
  const [id, setId] = useState<string | null>(null);
  const returned = new Set(props.hits.map((hit) => hit.id));
  const filter = new Filter(words, null);
  const rows = [...entries.values()].filter(
    (row) => !returned.has(row.id) && filter.accepts(row, describeEntry),
  );
  if (host.readOnly || (rows.length === 0 && !words)) return null;
  return (
    <Section title={TITLE}>
      <label class="wb-search wb-query">
        <input
          type="search"
          aria-label="Find an entry"
          placeholder="Find the entry that you expected"
          value={words}
          onInput={(event) => setWords(event.currentTarget.value)}
        />
      </label>
      {rows.length === 0 && <p class="wb-note">No other entry has these words.</p>}
      <Some of={rows} step={4}>
        {(row) => (
          <div key={row.id}>
            <button
              class="wb-candidate wb-clip"
              aria-expanded={row.id === id}
              onClick={() => setId(row.id === id ? null : row.id)}
            >
              {row.entry.content}
            </button>
            {row.id === id && <Answer id={id} of={props.of} />}
          </div>
        )}
      </Some>
    </Section>
  );
}

/** For one entry, about any recall that did not return it. */
export function WhyNotWhen({ run, id }: { run: RunModel; id: string }) {
  const { connection, host } = useSession();
  const { recalls } = connection.run ?? run;
  const [seq, setSeq] = useState(0);
  const missed = recalls.filter(({ hits }) => !hits.some((hit) => hit.id === id));
  if (host.readOnly || missed.length === 0) return null;
  return (
    <Section title={TITLE}>
      <select
        class="wb-whole"
        aria-label="A recall that missed it"
        value={seq}
        onChange={(event) => setSeq(+event.currentTarget.value)}
      >
        <option value={0}>Choose a recall that missed it</option>
        {missed
          .slice(-RECALLS_OFFERED)
          .reverse()
          .map((row) => (
            <option value={row.seq}>
              {row.query.slice(0, 80).trim() || "the newest"} ({timeOfDay(row.time)})
            </option>
          ))}
      </select>
      {missed.some((row) => row.seq === seq) && <Answer id={id} of={seq} />}
    </Section>
  );
}
