import { useEffect } from "preact/hooks";
import { useAsking } from "../context";
import { Icon } from "../Icon";
import { Progress } from "../parts";
import type { Loaded } from "./version";

const KEEP_MS = 60_000;

export function Download({
  version: { row, text, picture, cut, transcoded },
}: {
  version: Loaded;
}) {
  const asking = useAsking();
  const { answer } = asking;
  const own = row.name.split("/").at(-1) ?? "";
  const name = row.redacted ? own.replace(/(?<=.)(\.[^.]*)?$/, ".redacted$1") : own;
  useEffect(() => {
    if (answer?.type === "file") save(name, decoded(answer.data));
  }, [answer]);
  // What is here already, whole, needs no kernel.
  const download = () => {
    if (text !== null && !cut && !transcoded) save(name, text);
    else if (text === null && picture) save(name, decoded(picture.slice(picture.indexOf(",") + 1)));
    else asking.ask({ type: "file", hash: row.hash });
  };
  return (
    <>
      <Progress of={asking} />
      <button
        class="wb-button"
        title={row.redacted ? "Read the original from wb.workspace" : undefined}
        onClick={download}
      >
        <Icon name="down" /> {row.redacted ? "Download redacted" : "Download"}
      </button>
    </>
  );
}

export function decoded(base64: string): BlobPart {
  const text = atob(base64);
  const data = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) data[at] = text.charCodeAt(at);
  return data;
}

export function save(name: string, data: BlobPart): void {
  // Never its own type: the address has the page's origin, where HTML or SVG would run.
  const href = URL.createObjectURL(new Blob([data], { type: "application/octet-stream" }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), KEEP_MS);
}
