import type { Model } from "./state";

type Handler = (message: unknown) => Promise<void>;

/** The ipywidgets model that anywidget's stands for. */
interface Underlying {
  _handle_comm_msg: Handler;
  comm?: { on_msg(handler: Handler): void; send(data: object): void };
}

/**
 * anywidget gives a model two seconds to start. If the page is busy for longer, say in drawing,
 * the model still shows, but drops every message from then on. This connects such a one again.
 */
export async function reviveIfDeaf(model: Model): Promise<void> {
  const found = await model.widget_manager?.get_model(model.get("_own_id")).catch(() => null);
  const underlying = found as Underlying | null | undefined;
  if (!underlying?._handle_comm_msg) return;
  try {
    await underlying._handle_comm_msg({ content: { data: { method: "nothing" } } });
  } catch {
    const base: Underlying = Object.getPrototypeOf(Object.getPrototypeOf(underlying));
    underlying.comm?.on_msg(base._handle_comm_msg.bind(underlying));
    underlying.comm?.send({ method: "request_state" });
  }
}
