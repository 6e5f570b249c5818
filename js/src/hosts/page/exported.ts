// An exported run: the file holds its keyframe, and the answers that a feed would have given.
import type { Answer } from "../../model/connection";
import type { Host, Listener } from "../../model/host";
import { Phrase, plain } from "../../model/text";
import { textOf } from "../../model/transcript";
import type { Frame, Match, Request } from "../../protocol";
import { mount } from "../../views/mount";

interface Saved {
  frame: Frame;
  /** The requests, in the order of their answers. */
  keys: string[];
  /** The number of the first value in each part. */
  answers: number[];
  pieces: number[];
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

/** Reads numbered values from a row of elements, of which it holds one. */
function parts<Value>(name: string, starts: number[]): (number: number) => Promise<Value> {
  let held: { part: number; values: Promise<Value[]> } | undefined;
  return async (number) => {
    const part = starts.filter((start) => start <= number).length - 1;
    if (held?.part !== part) held = { part, values: unpack(`${name}-${part}`) };
    const value = (await held.values)[number - (starts[part] ?? 0)];
    if (value === undefined) throw new RangeError(`No ${name} ${number}`);
    return value;
  };
}

const { frame, keys, ...starts } = await unpack<Saved>("wb-run");
const numberOf = new Map(keys.map((key, number) => [key, number]));
const answerAt = parts<Answer | number[]>("wb-answers", starts.answers);
const pieceAt = parts<string>("wb-pieces", starts.pieces);
let listener: Listener | undefined;

/** A long answer is the numbers of the pieces of its JSON, which it shares with others. */
async function joined(numbers: number[]): Promise<Answer> {
  const inOrder = [...new Set(numbers)].sort((a, b) => a - b);
  const pieces = new Map<number, string>();
  for (const number of inOrder) pieces.set(number, await pieceAt(number));
  return JSON.parse(numbers.map((number) => pieces.get(number)).join("")) as Answer;
}

/** In the details of every span that is no turn. The frame has each turn's messages whole. */
async function search(phrase: Phrase): Promise<Answer> {
  const passed = new Set(frame.turns.map(({ span }) => span));
  const spans: Match[] = [];
  for (const key of keys) {
    const ask = JSON.parse(key) as Request["ask"];
    if (ask.type !== "detail" || passed.has(ask.span)) continue;
    const detail = await answerTo(ask);
    if (detail.type !== "span") continue;
    const { input, output, error, attributes, messages, moments } = detail;
    const said = messages.flatMap(({ parts }) => parts.map(textOf));
    const values = [
      input,
      output,
      error && `${error.type}: ${error.message}`,
      error?.traceback,
      ...moments.flatMap((each) => [each.name, each.attributes]),
      ...said,
      ...Object.values(attributes ?? {}),
    ].filter(Boolean);
    const excerpt = phrase.excerpt(values.map((value) => plain(value)).join("\n"));
    if (excerpt === null) continue;
    passed.add(ask.span);
    spans.push({ span: ask.span, seq: detail.changed_seq, excerpt });
  }
  return { type: "found", spans, messages: [] };
}

async function answerTo(ask: Request["ask"]): Promise<Answer> {
  if (ask.type === "search") return search(new Phrase(ask.text));
  const number = numberOf.get(JSON.stringify(ask, Object.keys(ask).sort()));
  if (number === undefined) return { type: "refusal", message: NEEDS_A_PROCESS };
  try {
    const answer = await answerAt(number);
    return Array.isArray(answer) ? await joined(answer) : answer;
  } catch {
    return { type: "refusal", message: "This part of the file is damaged." };
  }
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
