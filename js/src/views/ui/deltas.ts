// The browser's side of `workbench/components/deltas.py`.
import { isRecord } from "../../model/values";

type Fields = Record<string, unknown>;

const OPS = ["replace", "merge", "append", "remove"];

/**
 * Changed data, sharing all else with the old. `copies` are the containers that nobody has seen
 * yet, which are changed in place, so that a long run of appends takes linear time.
 */
export function applyDelta(data: unknown, delta: Fields, copies = new WeakSet<object>()): unknown {
  const { op, path = "", value = null } = delta;
  if (!OPS.includes(op as string)) throw new Error(`There is no op '${op}'.`);
  if (typeof path !== "string") throw new Error("A path is dotted text.");

  const own = <Held extends object>(held: Held): Held => {
    if (copies.has(held)) return held;
    const copy = (Array.isArray(held) ? [...held] : { ...held }) as Held;
    copies.add(copy);
    return copy;
  };
  const changed = (old: unknown) => {
    if (op === "merge" && isRecord(old) && isRecord(value)) return { ...old, ...value };
    if (op !== "append") return value;
    if (typeof old === "string" && typeof value === "string") return old + value;
    if (old != null && !Array.isArray(old))
      throw new Error(`Nothing can be appended at '${path}'.`);
    const items = own<unknown[]>(old ?? []);
    items.push(value);
    return items;
  };
  const within = (parent: unknown, [name = "", ...below]: string[]): unknown => {
    const listed = Array.isArray(parent) && /^\d+$/.test(name) && Number(name) < parent.length;
    if (!listed && !isRecord(parent)) {
      throw new Error(`The path '${path}' leads nowhere at '${name}'.`);
    }
    const key = listed ? Number(name) : name;
    const copy = own(parent as Fields);
    const old = Object.hasOwn(copy, key) ? copy[key] : undefined;
    if (below.length > 0 || op !== "remove") {
      const item = below.length > 0 ? within(old, below) : changed(old);
      // Not by assignment, which for `__proto__` would set no field.
      const field = { value: item, enumerable: true, writable: true, configurable: true };
      Object.defineProperty(copy, key, field);
    } else if (Array.isArray(copy)) copy.splice(Number(key), 1);
    else Reflect.deleteProperty(copy, key);
    return copy;
  };
  if (path) return within(data, path.split("."));
  return op === "remove" ? {} : changed(data);
}
