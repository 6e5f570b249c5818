// The boxes for a shape, which are those of the agents' own forms.
import { useRef } from "preact/hooks";
import { brief } from "../../model/content/json";
import { Icon } from "../Icon";
import { Field } from "../ui/fields";
import { own } from "./documents";
import { fieldsIn, hasPicker, isCleared, type Shape, textOf, Typed } from "./shapes";

interface Props<Kind extends Shape = Shape> {
  shape: Kind;
  label: string;
  required: boolean;
  draft: unknown;
  onDraft(draft: unknown): void;
}

const LONG_TEXT = 80;
const HINTS = new Map([
  ["lines", "One on each line"],
  ["json", "JSON"],
]);

const numeric = (value: unknown) => (typeof value === "number" ? value : undefined);
const worded = (value: unknown) => (typeof value === "string" ? value : brief(value));

/** Without a label, a group's fields stand alone. */
export function SchemaFields(props: Props) {
  const { shape, label } = props;
  if (shape.kind === "fixed") return null;
  if (shape.kind === "group" && !label) return <Group {...props} shape={shape} />;
  const { description } = shape.schema;
  const note = typeof description === "string" && <p class="wb-note wb-text">{description}</p>;
  if (shape.kind !== "group" && shape.kind !== "list") {
    return (
      <div>
        <Box {...props} />
        {note}
      </div>
    );
  }
  return (
    <div class="wb-ui-field" role="group" aria-label={label}>
      <span class="wb-ui-label">{label}</span>
      {note}
      {shape.kind === "list" ? (
        <List {...props} shape={shape} />
      ) : (
        <div class="wb-nested">
          <Group {...props} shape={shape} />
        </div>
      )}
    </div>
  );
}

function Group({ shape, required, draft, onDraft }: Props<Shape & { kind: "group" }>) {
  const values = fieldsIn(draft);
  const given = required || (draft !== null && !isCleared(draft));
  return (
    <>
      {shape.fields.map(({ name, ...field }) => (
        <SchemaFields
          key={name}
          shape={field.shape}
          label={name}
          required={given && field.required && !field.shape.nullable}
          draft={own(values, name)}
          onDraft={(value) => onDraft({ ...values, [name]: value })}
        />
      ))}
    </>
  );
}

function List({ shape, label, draft, onDraft }: Props<Shape & { kind: "list" }>) {
  const items: unknown[] = Array.isArray(draft) ? draft : [];
  return (
    <>
      {items.map((item, index) => (
        <div class="wb-nested" role="group" aria-label={`${label} ${index + 1}`}>
          <SchemaFields
            shape={shape.item}
            label={shape.item.kind === "group" ? "" : `${label} ${index + 1}`}
            required
            draft={item}
            onDraft={(value) => onDraft(items.map((each, at) => (at === index ? value : each)))}
          />
          <button
            type="button"
            class="wb-button wb-quiet"
            aria-label={`Remove ${label} ${index + 1}`}
            onClick={() => onDraft(items.filter((_, at) => at !== index))}
          >
            <Icon name="close" />
          </button>
        </div>
      ))}
      <button type="button" class="wb-link" onClick={() => onDraft([...items, undefined])}>
        Add to {label}
      </button>
    </>
  );
}

function Box({ shape, label, required, draft, onDraft }: Props) {
  const { schema } = shape;
  const long = useRef(false);
  if (shape.kind === "checkbox") {
    return (
      <Field kind="checkbox" label={label} value={draft ?? schema.default} onInput={onDraft} />
    );
  }
  const usual = schema.default ?? "";
  const placeholder = HINTS.get(shape.kind) ?? worded(usual);
  if (shape.kind === "choice") {
    const options = shape.options.map(worded);
    return (
      <Field
        {...{ kind: "select", label, required, options, placeholder }}
        value={draft === undefined ? "" : worded(draft)}
        onInput={(option) => onDraft(shape.options[options.indexOf(String(option))])}
      />
    );
  }
  const text = textOf(shape, draft);
  // By what it was filled with, since a box that changed its kind would lose the focus.
  long.current ||= typeof draft === "string" && (text.length > LONG_TEXT || text.includes("\n"));
  const plain = shape.kind === "number" || hasPicker(shape.kind) ? shape.kind : "text";
  return (
    <Field
      kind={HINTS.has(shape.kind) || long.current ? "textarea" : plain}
      {...{ label, placeholder }}
      required={required && shape.kind !== "lines"}
      rows={Math.min(12, Math.max(2, text.split("\n").length))}
      min={numeric(schema.minimum)}
      max={numeric(schema.maximum)}
      step={schema.type === "integer" ? 1 : undefined}
      value={text}
      onInput={(typed) => onDraft(new Typed(String(typed)))}
    />
  );
}
