// The viewer's end of the harness's routes.
import { signal } from "@preact/signals";
import { readJson } from "../../model/content/json";
import { type Conversation, type Envelope, type Json, writeJson } from "./documents";

/** The contract's class for a turn of a conversation. */
export const MESSAGE = "Message";

/** Sends with the token. A body makes it a POST. */
export type Send = (route: string, body?: string) => Promise<Response>;

/** A message of a chat, on its way. */
export interface Sent {
  text: string;
  agent: string;
  invocation: string;
  /** Its conversation is not stored until it is answered. */
  isFirst: boolean;
  state: "waiting" | "answered" | "lost";
  /** Why it was lost. */
  problem?: string;
}

export class Harness {
  /** The last message sent in each conversation. Kept here, since the user may look elsewhere. */
  readonly sent = signal<ReadonlyMap<string, Sent>>(new Map());
  /** Rises when the stored invocations have changed. */
  readonly revision = signal(0);

  constructor(private readonly send: Send) {}

  private async text(route: string, body?: object): Promise<string> {
    const response = await this.send(route, body && writeJson(body)).catch(() => {
      throw new Error("The server does not answer. Is workbench serve still running?");
    });
    const text = await response.text();
    if (response.ok) return text;
    const isJson = response.headers.get("Content-Type") === "application/json";
    throw new Error(isJson ? JSON.parse(text).message : text || response.statusText);
  }

  async read<Result>(route: string, body?: object): Promise<Result> {
    const read = readJson(await this.text(route, body));
    if ("problem" in read) throw new Error(read.problem);
    return read.value as Result;
  }

  /** Over AG-UI. Resolves to the invocation's id, whatever its outcome. */
  async invoke(
    agent_id: string,
    input: Json,
    conversation_id?: string,
    invocation_id = newId(),
  ): Promise<string> {
    const issued_at = new Date().toISOString();
    const stream = await this.text("agui", {
      threadId: conversation_id ?? invocation_id,
      runId: invocation_id,
      state: {},
      messages: [],
      tools: [],
      context: [],
      forwardedProps: { request: { invocation_id, agent_id, issued_at, input, conversation_id } },
    });
    this.revision.value++;
    const last = JSON.parse(stream.slice(stream.lastIndexOf("\ndata:") + "\ndata:".length));
    if (last.type !== "RUN_FINISHED") throw new Error(last.message);
    return invocation_id;
  }

  /** Sends a message of a chat. `sent` tells what becomes of it. */
  async say(conversation: string, agent: string, text: string, isFirst: boolean): Promise<void> {
    const invocation = newId();
    const note = (state: Sent["state"], problem?: string) => {
      const message = { text, agent, invocation, isFirst, state, problem };
      this.sent.value = new Map(this.sent.peek()).set(conversation, message);
    };
    note("waiting");
    try {
      const route = `conversations/${encodeURIComponent(conversation)}`;
      const history = isFirst ? [] : (await this.read<Conversation>(route)).history;
      const input = { schema_class: MESSAGE, message_text: text, history };
      await this.invoke(agent, input, conversation, invocation);
      note("answered");
    } catch (error) {
      note("lost", (error as Error).message);
    }
  }

  /** Resolves to the id of the resumed invocation, or of the denied one. */
  async decide(invocation: string, approve: boolean, reason: string): Promise<string> {
    const route = `invocations/${invocation}/${approve ? "approve" : "deny"}`;
    try {
      return (await this.read<{ envelope: Envelope }>(route, { reason })).envelope.invocation_id;
    } finally {
      this.revision.value++;
    }
  }
}

/** A UUIDv7. */
export function newId(): string {
  const random = [...crypto.getRandomValues(new Uint8Array(10))];
  const hex = random.map((byte) => byte.toString(16).padStart(2, "0")).join("");
  const time = Date.now().toString(16).padStart(12, "0");
  const variant = (8 + ((random[9] ?? 0) % 4)).toString(16);
  const digits = `${time}7${hex.slice(0, 3)}${variant}${hex.slice(3, 18)}`;
  return digits.replace(/(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
}
