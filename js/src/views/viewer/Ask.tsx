// A new invocation: the agent, and a form that is built from its schema.
import { useMemo, useState } from "preact/hooks";
import { isRecord } from "../../model/values";
import { Icon } from "../Icon";
import { Empty, Switch } from "../parts";
import { Field } from "../ui/fields";
import { PolicyTag } from "./Agents";
import { useAction, useRead, useViewer } from "./context";
import { type Account, type Json, own, type Sample, type Spec, writeJson } from "./documents";
import { Busy, Link, Problem } from "./parts";
import { SchemaFields } from "./SchemaFields";
import { parse, shapeOf, valueOf } from "./shapes";

export function Ask({ earlier }: { earlier?: Account }) {
  const { listing, place } = useViewer();
  const { agents } = listing;
  const [picked, setPicked] = useState(
    earlier?.envelope.agent_id ?? place().agent_id ?? agents[0]?.agent_id,
  );
  const [pickedClass, setClass] = useState(earlier?.input.schema_class);
  if (agents.length === 0) {
    return (
      <Empty icon="agent" title="No agent is available">
        <Link to={{ page: "agents" }}>See why</Link>
      </Empty>
    );
  }
  const spec = agents.find(({ agent_id }) => agent_id === picked);
  const name = spec?.accepts.find((each) => each === pickedClass) ?? spec?.accepts[0];
  const input = earlier && earlier.input.schema_class === name ? earlier.input : undefined;
  return (
    <div class="wb-sheet">
      <div class="wb-ask wb-ui-form">
        <h2>New invocation</h2>
        <Field
          kind="select"
          label="Agent"
          options={agents.map(({ agent_id }) => agent_id)}
          value={spec?.agent_id}
          onInput={(id) => setPicked(String(id))}
        />
        {!spec && picked && <Problem of={`${picked} is not available.`} />}
        {spec && name && (
          <>
            <p class="wb-faint wb-text">
              {spec.description} <PolicyTag of={spec} />
            </p>
            {spec.accepts.length > 1 && (
              <Field
                kind="select"
                label="Class"
                options={spec.accepts}
                value={name}
                onInput={setClass}
              />
            )}
            <InputForm key={`${spec.agent_id} ${name}`} spec={spec} name={name} initial={input} />
          </>
        )}
      </div>
    </div>
  );
}

function InputForm({ spec, name, initial }: { spec: Spec; name: string; initial?: Json }) {
  const { harness, go } = useViewer();
  const { digest, json_schema = {} } = own(spec.schemas, name) ?? {};
  const shape = useMemo(() => shapeOf(json_schema), [digest]);
  const hasForm = shape.kind === "group";
  const [fields, setFields] = useState<unknown>(initial ?? { schema_class: name });
  const [json, setJson] = useState(hasForm ? null : writeJson(fields, 2));
  const { busy, problem, start } = useAction();

  const input = (): Json => {
    const value = json === null ? valueOf(shape, fields, true, name) : parse(json, "The input");
    if (!isRecord(value)) throw new Error("The input must be a JSON object.");
    return { schema_class: name, ...value };
  };
  const fill = (value: Json, asJson = json !== null) => {
    setFields(value);
    setJson(asJson ? writeJson(value, 2) : null);
  };
  const submit = (event: Event) => {
    event.preventDefault();
    if (busy) return;
    void start(
      () => harness.invoke(spec.agent_id, input()),
      (invocation_id) => go({ page: "inspect", invocation_id }),
    );
  };
  const load = (sample: string) =>
    start(() => harness.read<Json>(`samples/${encodeURIComponent(sample)}`), fill);
  return (
    <>
      <div class="wb-line">
        <h3 class="wb-clip">{name}</h3>
        {hasForm && (
          <Switch
            label="Edit as"
            options={[
              ["form", "Form"],
              ["json", "JSON"],
            ]}
            value={json === null ? "form" : "json"}
            onChange={(to) => start(async () => fill(input(), to === "json"))}
          />
        )}
      </div>
      <Samples of={name} onPick={load} />
      <form aria-label={name} onSubmit={submit}>
        {json === null ? (
          <SchemaFields shape={shape} label="" required draft={fields} onDraft={setFields} />
        ) : (
          <div class="wb-json-box">
            <Field
              kind="textarea"
              label="Input"
              rows={16}
              value={json}
              onInput={(text) => setJson(String(text))}
            />
          </div>
        )}
        <Problem of={problem} />
        <div class="wb-ui-actions">
          <button class="wb-ui-button" data-variant="primary" disabled={busy}>
            <Icon name="play" /> Run
          </button>
          {busy && <Busy>Waiting for {spec.agent_id}…</Busy>}
        </div>
      </form>
    </>
  );
}

function Samples({ of, onPick }: { of: string; onPick(name: string): void }) {
  const all = useRead<Sample[]>(useViewer().harness, "samples", null).found ?? [];
  const matching = all.filter(({ schema_class }) => schema_class === of);
  return (
    <>
      {matching.length > 0 && (
        <div class="wb-chips" role="group" aria-label="Samples">
          <span class="wb-note">Fill from</span>
          {matching.map(({ name }) => (
            <button type="button" class="wb-chip" onClick={() => onPick(name)}>
              <span>{name}</span>
            </button>
          ))}
        </div>
      )}
      {all.map(
        ({ problem }) =>
          problem && (
            <p class="wb-note wb-text">
              <Icon name="warning" /> {problem}
            </p>
          ),
      )}
    </>
  );
}
