import type { Connection } from "../../model/connection";
import type { RendererRequest } from "../../protocol";

export type Renderer = RendererRequest["name"];

/** Each is fetched once for the page. A request is its connection's, which may close unanswered. */
const arrived = new Map<Renderer, string>();
const requests = new WeakMap<Connection, Map<Renderer, Promise<string>>>();

export async function scriptOf(name: Renderer, connection: Connection): Promise<string> {
  const out = requests.get(connection) ?? new Map<Renderer, Promise<string>>();
  requests.set(connection, out);
  if (!arrived.has(name) && !out.has(name)) {
    out.set(
      name,
      request(name, connection).finally(() => out.delete(name)),
    );
  }
  return arrived.get(name) ?? (out.get(name) as Promise<string>);
}

async function request(name: Renderer, connection: Connection): Promise<string> {
  const answer = await connection.ask({ type: "renderer", name });
  if (answer.type !== "file") throw new Error("message" in answer ? answer.message : "No script.");
  const packed = Uint8Array.from(atob(answer.data), (character) => character.charCodeAt(0));
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"));
  const script = await new Response(stream).text();
  arrived.set(name, script);
  return script;
}
