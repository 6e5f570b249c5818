// An exported run: the file holds its keyframe, and the answers that a feed would have given.
import type { Answer } from "../../model/connection";
import type { Host, Listener } from "../../model/host";
import type { Frame, Request } from "../../protocol";
import { mount } from "../../views/mount";

interface Saved {
  frame: Frame;
  /** The requests that each part answers. */
  index: string[][];
}

const NEEDS_A_PROCESS =
  "This needs a live Workbench, and this page is a saved copy of one run. " +
  "Ask for the run as a .wbrun bundle, and load that.";

function unpack<Value>(id: string): Promise<Value> {
  const text = atob(document.getElementById(id)?.textContent ?? "");
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(stream).json();
}

const { frame, index } = await unpack<Saved>("wb-run");
const partOf = new Map(index.flatMap((keys, part) => keys.map((key) => [key, part] as const)));
let held: { part: number; answers: Promise<Record<string, Answer>> } | undefined;
let listener: Listener | undefined;

async function answerTo(ask: Request["ask"]): Promise<Answer> {
  const key = JSON.stringify(ask, Object.keys(ask).sort());
  const part = partOf.get(key);
  if (part === undefined) return { type: "refusal", message: NEEDS_A_PROCESS };
  if (held?.part !== part) held = { part, answers: unpack(`wb-part-${part}`) };
  const answers = await held.answers.catch(() => undefined);
  return answers?.[key] ?? { type: "refusal", message: "This part of the file is damaged." };
}

const host: Host = {
  peer: "the file",
  readOnly: true,
  connect(connected) {
    listener = connected;
    connected.receive(frame, true);
    return () => (listener = undefined);
  },
  send({ id, ask }) {
    void answerTo(ask).then((answer) => listener?.receive({ type: "reply", id, answer }));
  },
};

const stage = document.body.appendChild(document.createElement("main"));
stage.className = "wb-host wb-exported";
mount(stage, host, new AbortController().signal);
document.getElementById("wb-static")?.remove();
