import { JsonTree } from "../artifacts/JsonTree";
import { Icon } from "../Icon";
import { Empty, Section } from "../parts";
import { useViewer } from "./context";
import { own, type Spec } from "./documents";
import { Link } from "./parts";

const MODES = new Map([
  ["retrieval", "cites what it has retrieved"],
  ["input_only", "rests on its input alone"],
  ["none", "rests on its input, and calls no model"],
  ["delegation", "rests on other agents’ answers"],
]);

export function Agents() {
  const { agents, unavailable, incompatible } = useViewer().listing;
  const unusable = Object.entries({ unavailable, incompatible }).flatMap(([status, reasons]) =>
    Object.entries(reasons).map(([name, reason]) => ({ status, name, reason })),
  );
  if (agents.length + unusable.length === 0) {
    return (
      <main>
        <Empty icon="agent" title="No agent yet" code={"agents:\n  - start: my_agent.py:my_agent"}>
          List one in agents.yaml, and start the server again.
        </Empty>
      </main>
    );
  }
  return (
    <main>
      <div class="wb-sheet wb-agents">
        {agents.map((spec) => (
          <Agent key={spec.agent_id} of={spec} />
        ))}
        {unusable.map(({ status, name, reason }) => (
          <article key={name} class="wb-block" aria-label={name}>
            <div class="wb-line">
              <h2 class="wb-clip">{name}</h2>
              <span class="wb-status wb-toned" data-tone="bad">
                <Icon name="error" /> {status}
              </span>
            </div>
            <p class="wb-text">It can’t be used: {reason}.</p>
          </article>
        ))}
      </div>
    </main>
  );
}

function Agent({ of }: { of: Spec }) {
  const { agent_id, card, url, ...spec } = of;
  const facts = {
    Takes: spec.accepts.join(" or "),
    Gives: spec.payload ?? "no payload",
    Action: (
      <>
        {spec.action_class} <PolicyTag of={of} />
      </>
    ),
    Grounding: (
      <>
        {spec.grounding_mode} <span class="wb-faint">· {MODES.get(spec.grounding_mode)}</span>
      </>
    ),
    Contract: spec.contract_version,
    Address: url,
  };
  return (
    <article class="wb-block" aria-label={agent_id}>
      <div class="wb-line">
        <h2 class="wb-clip">
          {agent_id}@{spec.version}
        </h2>
        <span class="wb-status">
          <Icon name="ok" /> available
        </span>
        <Link class="wb-button" to={{ page: "inspect", agent_id }}>
          Try it
        </Link>
      </div>
      <p class="wb-text">{spec.description}</p>
      <dl class="wb-document">
        {Object.entries(facts).map(([name, fact]) => (
          <div>
            <dt>{name}</dt>
            <dd>{fact}</dd>
          </div>
        ))}
      </dl>
      <Section title="Schemas and derivations" closed>
        <JsonTree value={{ schemas: spec.schemas, derivations: spec.derivations }} />
      </Section>
      <Section title="A2A card" closed>
        <JsonTree value={card} />
      </Section>
    </article>
  );
}

/** What the site's profile makes of the agent. */
export function PolicyTag({ of: { agent_id, action_class } }: { of: Spec }) {
  const { agents, actions_requiring_approval: referred } = useViewer().site;
  const assigned = own(agents, agent_id);
  const [tone, words] = !assigned
    ? ["bad", "not in the profile"]
    : assigned !== action_class
      ? ["bad", `the profile assigns ${assigned}`]
      : referred.includes(assigned)
        ? ["waiting", "needs approval"]
        : ["good", "permitted"];
  return (
    <span class="wb-tag wb-toned" data-tone={tone}>
      {words}
    </span>
  );
}
