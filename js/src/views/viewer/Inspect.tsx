import { useState } from "preact/hooks";
import { OutcomeBadge } from "../harness/Verdict";
import { Switch } from "../parts";
import { Ask } from "./Ask";
import { useStored, useViewer } from "./context";
import type { Inspected, Row } from "./documents";
import { Link, Problem, Sidebar, Unread, When } from "./parts";
import { Result } from "./Result";

const FIRST_ROWS = 100;

export function Inspect() {
  const { invocation_id, input_of, visit } = useViewer().place();
  const id = invocation_id ?? input_of;
  const { found, problem } = useStored<Inspected>(
    id ? `invocations/${encodeURIComponent(id)}` : null,
  );
  return (
    <>
      <Invocations />
      <main>
        {id && !found ? (
          <Unread what="this invocation" problem={problem} />
        ) : invocation_id && found ? (
          <Result key={invocation_id} of={found} />
        ) : (
          <Ask key={visit} earlier={found} />
        )}
      </main>
    </>
  );
}

function Invocations() {
  const chosen = useViewer().place().invocation_id;
  const [which, setWhich] = useState<"all" | "waiting">("all");
  const [limit, setLimit] = useState(FIRST_ROWS);
  const route = `runs?waiting=${which === "waiting"}&limit=${limit}`;
  const { found: rows, problem } = useStored<Row[]>(route);
  const actions = (
    <>
      <Link class="wb-button" to={{ page: "inspect" }}>
        New invocation
      </Link>
      <Switch<typeof which>
        label="Show"
        options={[
          ["all", "All"],
          ["waiting", "Waiting"],
        ]}
        value={which}
        onChange={setWhich}
      />
    </>
  );
  return (
    <Sidebar label="Invocations" action={actions}>
      {!rows && <Problem of={problem} />}
      {rows?.length === 0 && (
        <p class="wb-note">
          {which === "all" ? "Invocations are kept here." : "Nothing waits for a decision."}
        </p>
      )}
      {rows?.map(({ invocation_id, ...row }) => (
        <Link
          key={invocation_id}
          class="wb-entry"
          to={{ page: "inspect", invocation_id }}
          aria-current={invocation_id === chosen}
        >
          <span class="wb-line">
            <b class="wb-clip">{row.agent_id}</b>
            <OutcomeBadge status={row.waiting ? row.status : (row.decision ?? row.status)} />
          </span>
          <span class="wb-clip">{row.statement}</span>
          <span class="wb-note">
            <When at={row.completed_at} />
            {row.parent_invocation_id && " · delegated"}
          </span>
        </Link>
      ))}
      {rows?.length === limit && (
        <button class="wb-link" onClick={() => setLimit(limit * 4)}>
          Show more
        </button>
      )}
    </Sidebar>
  );
}
