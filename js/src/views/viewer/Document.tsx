// An input or a payload, laid out for reading.
import { brief, isBranch } from "../../model/content/json";
import { Some } from "../parts";
import { Value } from "../Value";
import { useViewer } from "./context";
import { type Derivations, type Envelope, type Json, own } from "./documents";

const MOST_COLUMNS = 4;
const HOW = new Map([
  ["template", "Filled into a fixed template"],
  ["model", "Written by a model"],
  ["lexical", "Found by matching words"],
  ["registry", "Copied from a registry"],
]);

interface Props {
  value: unknown;
  /** Field names from the top, each with a dot after it. Lists add nothing. */
  path?: string;
  derivations?: Derivations;
}

/** Derivations are the agent's as it is now, so they apply only if it has not changed since. */
export function Payload({ of }: { of: Envelope }) {
  const spec = useViewer().listing.agents.find(
    ({ agent_id, version, schemas, payload }) =>
      agent_id === of.agent_id &&
      version === of.agent_version &&
      own(schemas, payload ?? "")?.digest === of.payload_schema,
  );
  return <Document value={of.payload} derivations={spec?.derivations} />;
}

export function Document({ value, path = "", derivations = {} }: Props) {
  if (typeof value === "string") return <Value value={value} />;
  if (!isBranch(value)) return <span class="wb-literal">{brief(value ?? null)}</span>;
  if (Array.isArray(value)) return <Items {...{ items: value, path, derivations }} />;
  const fields = fieldsOf(value, path, derivations);
  if (fields.length === 0) return <span class="wb-faint">empty</span>;
  return (
    <dl class="wb-document">
      <Some of={fields}>
        {({ name, item, how }) => (
          <div data-nested={Array.isArray(item) ? item.some(isBranch) : isBranch(item)}>
            <dt>{name}</dt>
            <dd>
              <Document value={item} path={`${path}${name}.`} derivations={derivations} />
              <Derived how={how} />
            </dd>
          </div>
        )}
      </Some>
    </dl>
  );
}

/** A field that records how a sibling was made is shown as that sibling's badge. */
function fieldsOf(record: Json, path: string, derivations: Derivations) {
  const hidden = new Set(path ? [] : ["schema_class"]);
  const fields = Object.entries(record).map(([name, item]) => {
    const { how, recorded_in = "" } = own(derivations, path + name) ?? {};
    const actual = own(record, recorded_in);
    if (typeof actual === "string" && recorded_in !== name) hidden.add(recorded_in);
    const shown = name === "grounded_on" && Array.isArray(item) ? item.map(sourceOf) : item;
    return { name, item: shown, how: typeof actual === "string" ? actual : how };
  });
  return fields.filter(({ name }) => !hidden.has(name));
}

const sourceOf = (ref: unknown) => (isBranch(ref) && ref.source_id) || ref;

function Derived({ how }: { how?: string }) {
  if (!how) return null;
  return (
    <span class="wb-tag wb-derived" data-how={how} title={HOW.get(how)}>
      {how}
    </span>
  );
}

function Items(props: { items: unknown[]; path: string; derivations: Derivations }) {
  const { items, path, derivations } = props;
  if (items.length === 0) return <span class="wb-faint">none</span>;
  const rows = items.map((item) => (isBranch(item) ? fieldsOf(item, path, derivations) : []));
  const columns = rows[0]?.map(({ name }) => name) ?? [];
  const fits = (row: (typeof rows)[number]) =>
    row.length === columns.length &&
    row.every(({ name, item }, index) => name === columns[index] && !isBranch(item));
  if (columns.length > 0 && columns.length <= MOST_COLUMNS && rows.every(fits)) {
    return (
      <table class="wb-records">
        <tr>
          {columns.map((name) => (
            <th>{name}</th>
          ))}
        </tr>
        <Some of={rows}>
          {(row) => (
            <tr>
              {row.map(({ item, how }) => (
                <td>
                  <Document value={item} />
                  <Derived how={how} />
                </td>
              ))}
            </tr>
          )}
        </Some>
      </table>
    );
  }
  return (
    <div class={items.some(isBranch) ? "wb-cards" : "wb-words"}>
      <Some of={items}>
        {(item) => (
          <div>
            <Document value={item} path={path} derivations={derivations} />
          </div>
        )}
      </Some>
    </div>
  );
}
