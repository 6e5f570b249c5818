// How the pages of `workbench serve` reach it.
import type { ComponentChildren } from "preact";
import { Empty } from "../../views/parts";
import { PanelState } from "../lab/state";
import type { Server } from "../lab/surroundings";

const token = new URLSearchParams(location.search).get("token") ?? "";
const root = location.origin + location.pathname.replace(/\/viewer(\/[\w.]*)?$/, "/");

/** For a link or a socket, neither of which can send the token as a header. */
export function addressOf(route: string, query: Record<string, string | undefined> = {}): string {
  const given = Object.entries({ ...query, token }).filter(([, value]) => value);
  return `${new URL(route, root)}?${new URLSearchParams(given as string[][])}`;
}

export function send(method: string, route: string, body?: string): Promise<Response> {
  const headers = { Authorization: `Bearer ${token}` };
  return fetch(new URL(route, root), { method, headers, body });
}

const server: Server = {
  socket: (route, { run }) => new WebSocket(addressOf(route, { run }).replace(/^http/, "ws")),
  async request(method, route, _, body) {
    const response = await send(method, route, body && JSON.stringify(body));
    const result = await response.json().catch(() => null);
    if (!response.ok) throw new Error(result?.message ?? response.statusText);
    return result;
  },
};

/** A panel on the server's store. It shows `empty` if it has no run to show. */
export function standalonePanel(empty: ComponentChildren): PanelState {
  const unreachable = (
    <Empty icon="warning" title="The server does not answer" code="workbench serve">
      Trying again. If it was restarted with another token, open the address that it printed.
    </Empty>
  );
  return new PanelState({
    server,
    standalone: { peer: "the server", unreachable, empty },
    activeNotebook: () => undefined,
    kernelOf: () => undefined,
    selectsInKernel: () => false,
    jumpToCell: () => Promise.resolve(),
  });
}

export const EXPORTER_SETTINGS = Object.entries({
  ENDPOINT: new URL("v1/traces", root).href,
  PROTOCOL: "http/protobuf",
  HEADERS: `Authorization=Bearer%20${token}`,
})
  .map(([name, value]) => `export OTEL_EXPORTER_OTLP_TRACES_${name}="${value}"`)
  .join("\n");
