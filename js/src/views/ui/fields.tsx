// The boxes that forms and inputs share.
import type { JSX } from "preact";
import type { FormField, InputData } from "../../protocol/components";

type Kind = FormField["kind"] | InputData["kind"];

/** For the harness's forms. Their value is the text of the box. */
type Clock = "datetime-local" | "time";

interface Props extends Partial<Pick<InputData, "min" | "max" | "step" | "rows">> {
  kind: Exclude<Kind, "file"> | Clock;
  label: string;
  value: unknown;
  placeholder?: string;
  required?: boolean;
  options?: string[];
  onInput(value: unknown): void;
  /** The user has settled on it: left the box, pressed Enter, or let go. */
  onChange?(value: unknown): void;
}

type Box = HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement;

/** A box's value as the owner takes it. While it is edited, a number is kept as it was typed. */
export function settled(kind: Kind | Clock, value: unknown): unknown {
  if (kind === "checkbox") return value === true;
  if (kind === "multiselect") return Array.isArray(value) ? value.map(String) : [];
  if (kind === "text" || kind === "textarea") return String(value ?? "");
  if (value == null || value === "") return null;
  if (kind === "date") return String(value).slice(0, 10);
  if (kind === "file" || kind === "datetime-local" || kind === "time") return value;
  const rounds = /^-?\d+$/.test(String(value)) && !Number.isSafeInteger(Number(value));
  return kind === "select" || rounds ? String(value) : Number(value);
}

export function Field(props: Props) {
  const { kind, label, value, required, options = [], onInput, onChange } = props;
  const caption = (
    <span class="wb-ui-label">
      {label}
      {required && <i aria-hidden> *</i>}
    </span>
  );
  if (kind === "multiselect") {
    const chosen = settled(kind, value) as string[];
    const toggle = (option: string) =>
      onInput(options.filter((each) => (each === option) !== chosen.includes(each)));
    return (
      <div class="wb-ui-field" role="group" aria-label={label}>
        {caption}
        <div class="wb-ui-options">
          {options.map((option) => (
            <label class="wb-ui-check">
              <input
                type="checkbox"
                checked={chosen.includes(option)}
                onChange={() => toggle(option)}
              />
              {option}
            </label>
          ))}
        </div>
      </div>
    );
  }
  const read = ({ currentTarget: box }: JSX.TargetedEvent<Box>) =>
    kind === "checkbox" ? (box as HTMLInputElement).checked : box.value;
  const shared = {
    required,
    onInput: (event: JSX.TargetedEvent<Box>) => onInput(read(event)),
    onChange: (event: JSX.TargetedEvent<Box>) => onChange?.(settled(kind, read(event))),
  };
  if (kind === "checkbox") {
    return (
      <label class="wb-ui-check">
        <input type="checkbox" checked={value === true} {...shared} /> {caption}
      </label>
    );
  }
  const text = String((kind === "date" ? settled(kind, value) : value) ?? "");
  return (
    <label class="wb-ui-field">
      {caption}
      {box({ ...props, text }, shared)}
    </label>
  );
}

function box(props: Props & { text: string }, shared: object) {
  const { kind, text, placeholder, options = [], min, max, step, rows } = props;
  const typed = { ...shared, value: text, placeholder };
  const range = { min: min ?? undefined, max: max ?? undefined };
  switch (kind) {
    case "textarea":
      return <textarea {...typed} rows={rows ?? 3} />;
    case "select":
      return (
        <select {...shared} value={text}>
          <option value="">{placeholder || "Choose…"}</option>
          {options.map((option) => (
            <option value={option}>{option}</option>
          ))}
        </select>
      );
    case "slider": {
      const fine = (max ?? 100) - (min ?? 0) <= 1 ? 0.01 : 1;
      return (
        <span class="wb-ui-slider">
          <input type="range" {...range} step={step ?? fine} {...typed} />
          <span aria-hidden>{text}</span>
        </span>
      );
    }
    case "number":
      return <input type="number" {...range} step={step ?? "any"} {...typed} />;
    case "date":
      return <input type="date" {...typed} />;
    case "datetime-local":
    case "time":
      return (
        <input
          {...{ type: kind as "time" }}
          step={text.length > (kind === "time" ? 5 : 16) ? 1 : 60}
          {...typed}
        />
      );
    default:
      return <input type="text" {...typed} />;
  }
}
