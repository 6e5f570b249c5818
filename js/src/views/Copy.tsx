import { useEffect, useState } from "preact/hooks";
import { Icon } from "./Icon";

const SHOWN_MS = 1500;

async function write(text: string): Promise<boolean> {
  try {
    await navigator.clipboard.writeText(text);
    return true;
  } catch {
    // Only a secure page has that clipboard.
    const fill = (event: ClipboardEvent) => {
      event.clipboardData?.setData("text/plain", text);
      event.preventDefault();
    };
    document.addEventListener("copy", fill, { capture: true });
    const isCopied = document.execCommand("copy");
    document.removeEventListener("copy", fill, { capture: true });
    return isCopied;
  }
}

/** Text as it is, and anything else as JSON. Nothing for a value that is cut. */
export function copyOf(value: unknown): (() => string) | undefined {
  const json = JSON.stringify(value, null, 2);
  return json.includes('"$wb": "cut"')
    ? undefined
    : () => (typeof value === "string" ? value : json);
}

/** `text` gives null if it can't be had whole. Without `worded`, only an icon shows. */
export function Copy(props: {
  label: string;
  text(): string | null | Promise<string | null>;
  worded?: boolean;
}) {
  const [note, setNote] = useState("");
  useEffect(() => {
    const timer = setTimeout(() => setNote(""), SHOWN_MS);
    return () => clearTimeout(timer);
  }, [note]);
  const copy = async () => {
    const text = await props.text();
    setNote(text !== null && (await write(text)) ? "Copied" : "Not copied");
  };
  return (
    <button
      class={props.worded ? "wb-button" : "wb-button wb-quiet wb-copy"}
      aria-label={props.label}
      title={props.label}
      onClick={copy}
    >
      <Icon name={note === "Copied" ? "ok" : "copy"} />
      <span aria-live="polite">{note || (props.worded && props.label)}</span>
    </button>
  );
}
