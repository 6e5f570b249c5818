// The module that anywidget sends with every cockpit. It is tiny: the cockpit's real code travels
// once per kernel, in a widget of its own, and is evaluated once per page.
import type { AnyWidget, Host } from "@anywidget/types";
import { reviveIfDeaf } from "./revive";
import type { Envelope, Model, Show, State, StoredFrame } from "./state";

const page = globalThis as { workbenchBundles?: Map<string, Promise<{ show: Show }>> };
const bundles = (page.workbenchBundles ??= new Map<string, Promise<{ show: Show }>>());

async function source(model: Model, host: Host): Promise<BlobPart> {
  const bundle = model.get("_bundle");
  if ("source" in bundle) return bundle.source;
  try {
    return (await host.getModel<{ source: string }>(bundle.model)).get("source");
  } catch {
    // This page missed the shared widget, and its front end does not fetch missed widgets.
    return new Promise((resolve) => {
      model.on("msg:custom", ({ type }: Envelope, [data]: DataView[]) => {
        if (type === "bundle") resolve(data as BlobPart);
      });
      model.send("bundle");
    });
  }
}

async function load(model: Model, host: Host): Promise<{ show: Show }> {
  const url = URL.createObjectURL(
    new Blob([await source(model, host)], { type: "text/javascript" }),
  );
  return import(url).finally(() => URL.revokeObjectURL(url));
}

export default (() => {
  // The frames that the widget's state does not cover yet, for a view that mounts late.
  let recent: StoredFrame[] = [];
  return {
    initialize({ model }) {
      reviveIfDeaf(model).catch(console.warn);
      model.on("msg:custom", ({ number }: Envelope, [data]: DataView[]) => {
        if (number && data) recent.push({ number, data });
      });
      for (const name of ["_keyframe", "_catch_up"] as const) {
        model.on(`change:${name}`, () => {
          recent = recent.filter(({ number }) => number > (model.get(name)?.number ?? 0));
        });
      }
    },
    async render({ model, el, host, signal }) {
      const { hash } = model.get("_bundle");
      const bundle = await (bundles.get(hash) ?? load(model, host));
      bundles.set(hash, Promise.resolve(bundle));
      if (!signal.aborted) bundle.show(model, el, recent, signal);
    },
  };
}) satisfies AnyWidget<State>;
