import type { ComponentChildren } from "preact";
import { useId } from "preact/hooks";
import { isRecord } from "../../model/values";
import type {
  ButtonData,
  FormData,
  FormField,
  InputData,
  TakeoverDialogData,
} from "../../protocol/components";
import { Icon } from "../Icon";
import { NamedIcon, Title } from "./basics";
import { Field, settled } from "./fields";
import { type Control, ControlStatus, useControl, useStage, useTyped } from "./stage";

/** As in `workbench/components/responses.py`. */
const FILE_BYTES = 4 * 1024 * 1024;

interface SheetProps {
  control: Control;
  label?: string;
  onSubmit(): void;
  children: ComponentChildren;
}

/** A form, for the browser's own checks and for Enter. It is never posted anywhere. */
function Sheet({ control, label, onSubmit, children }: SheetProps) {
  const submit = (event: Event) => {
    event.preventDefault();
    onSubmit();
  };
  return (
    <form class="wb-ui-form" aria-label={label || undefined} onSubmit={submit}>
      <fieldset disabled={control.disabled}>{children}</fieldset>
    </form>
  );
}

export function Button({ label, variant, icon, disabled }: ButtonData) {
  const control = useControl();
  return (
    <span class="wb-ui-actions">
      <button
        class="wb-ui-button"
        data-variant={variant}
        data-chosen={control.given !== null}
        disabled={disabled || control.disabled}
        onClick={() => control.send(null)}
      >
        <NamedIcon name={control.given ? "check" : icon} /> {label}
      </button>
      <ControlStatus of={control} />
    </span>
  );
}

export function Form({ title, description, fields, submit_label }: FormData) {
  const control = useControl();
  const [typed, setTyped] = useTyped<[string, unknown][]>(control, []);
  const given = control.given?.value;
  const values = new Map(isRecord(given) ? Object.entries(given) : typed);
  const valueOf = (field: FormField) =>
    values.has(field.key) ? values.get(field.key) : field.default;
  const submit = () => {
    const entries = fields.map((field) => [field.key, settled(field.kind, valueOf(field))]);
    control.send(Object.fromEntries(entries));
  };
  return (
    <Sheet control={control} label={title} onSubmit={submit}>
      {(title || description) && (
        <div>
          <Title of={title} />
          <p class="wb-faint wb-text">{description}</p>
        </div>
      )}
      {fields.map(({ key, ...field }) => (
        <Field
          key={key}
          {...field}
          value={valueOf({ key, ...field })}
          onInput={(value) => setTyped([...new Map(typed).set(key, value)])}
        />
      ))}
      <div class="wb-ui-actions">
        <button class="wb-ui-button" data-variant="primary">
          {submit_label}
        </button>
        <ControlStatus of={control} sent />
      </div>
    </Sheet>
  );
}

export function TakeoverDialog(dialog: TakeoverDialogData) {
  const { kind, title, message, choices } = dialog;
  const control = useControl();
  const [typed, setTyped] = useTyped(control, "");
  // Radio buttons are grouped by name within their form.
  const name = useId();
  const value = control.given ? control.given.value : typed;
  const confirmed = control.given && value !== null && value !== false;
  return (
    <Sheet
      control={control}
      label={title}
      onSubmit={() => control.send(kind === "confirm" || typed)}
    >
      <div>
        <Title of={title} />
        <p class="wb-text">{message}</p>
      </div>
      {kind === "input" && (
        <Field kind="text" label="Your answer" value={value} onInput={(v) => setTyped(String(v))} />
      )}
      {kind === "choice" && (
        <div class="wb-ui-choices" role="radiogroup" aria-label={message || title}>
          {choices.map((choice) => (
            <label class="wb-ui-check">
              <input
                type="radio"
                required
                name={name}
                checked={choice === value}
                onChange={() => setTyped(choice)}
              />
              {choice}
            </label>
          ))}
        </div>
      )}
      <div class="wb-ui-actions">
        <button class="wb-ui-button" data-variant="primary" data-chosen={confirmed === true}>
          {confirmed && <Icon name="ok" />} {dialog.confirm_label}
        </button>
        <button
          type="button"
          class="wb-ui-button"
          data-variant="secondary"
          data-chosen={confirmed === false}
          onClick={() => control.send(kind === "confirm" ? false : null)}
        >
          {confirmed === false && <Icon name="ok" />} {dialog.cancel_label}
        </button>
        <ControlStatus of={control} sent />
      </div>
    </Sheet>
  );
}

export function Input(input: InputData) {
  const { kind, name } = input;
  const { inputAnswers } = useStage();
  const control = useControl(!inputAnswers);
  const initial = input.default ?? (kind === "slider" ? (input.min ?? 0) : null);
  // A delta that sets another default replaces what was typed.
  const [typed, setTyped] = useTyped<{ over: unknown; value: unknown } | null>(control, null);
  const value = (control.given ?? (typed?.over === initial ? typed : { value: initial })).value;
  const label = input.label || name;
  const onInput = (entered: unknown) => setTyped({ over: initial, value: entered });
  const onChange = (entered: unknown) => inputAnswers || control.send(entered);
  const choose = async (file: File | undefined) => {
    if (!file) return;
    if (file.size > FILE_BYTES) return control.refuse("A file can have at most 4 MiB.");
    const content = await read(file).catch(() => null);
    if (!content) return control.refuse(`${file.name} can't be read.`);
    onInput(content);
    onChange(content);
  };
  return (
    <Sheet control={control} onSubmit={() => inputAnswers && control.send(settled(kind, value))}>
      {kind === "file" ? (
        <label class="wb-ui-field">
          <span class="wb-ui-label">{label}</span>
          <input
            type="file"
            required={inputAnswers}
            accept={input.accept ?? undefined}
            onChange={({ currentTarget }) => void choose(currentTarget.files?.[0])}
          />
          {control.given && isRecord(value) && <span class="wb-note">{String(value.name)}</span>}
        </label>
      ) : (
        <Field {...input} {...{ kind, label, value, onInput, onChange }} />
      )}
      <div class="wb-ui-actions">
        {inputAnswers && (
          <button class="wb-ui-button" data-variant="primary">
            Send
          </button>
        )}
        {(inputAnswers || control.problem) && <ControlStatus of={control} />}
      </div>
    </Sheet>
  );
}

async function read(file: File) {
  const reader = new FileReader();
  await new Promise((onload, onerror) =>
    Object.assign(reader, { onload, onerror }).readAsDataURL(file),
  );
  const base64 = String(reader.result).split("base64,")[1] ?? "";
  return { name: file.name, type: file.type, size: file.size, base64 };
}
