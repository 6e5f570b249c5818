// Anything can be emitted, and a delta can break what was valid, so data is checked when drawn.
import { isRecord } from "../../model/values";
import type { ComponentData } from "../../protocol/components";
import generated from "../../protocol/components.json";

/** The part of JSON Schema that the components' models come to. */
interface Schema {
  $ref?: string;
  anyOf?: Schema[];
  type?: string;
  enum?: unknown[];
  minimum?: number;
  default?: unknown;
  items?: Schema;
  required?: string[];
  properties?: Record<string, Schema>;
}

const { $defs, properties } = generated as Record<"$defs" | "properties", Record<string, Schema>>;

const TYPES: Record<string, [string, (value: unknown) => boolean]> = {
  string: ["text", (value) => typeof value === "string"],
  number: ["a number", (value) => typeof value === "number"],
  integer: ["a whole number", Number.isInteger],
  boolean: ["true or false", (value) => typeof value === "boolean"],
  array: ["a list", Array.isArray],
  object: ["an object", isRecord],
};

export const isBuiltIn = (type: string): type is keyof ComponentData =>
  Object.hasOwn(properties, type);

/** The data with its defaults. Throws if it is not valid. */
export function conform<Type extends keyof ComponentData>(type: Type, data: unknown) {
  return fit(properties[type] as Schema, data ?? {}, "data") as ComponentData[Type];
}

function fit(schema: Schema, value: unknown, at: string): unknown {
  if (schema.$ref) return fit($defs[schema.$ref.split("/").pop() ?? ""] as Schema, value, at);
  // The only unions are of one type and None.
  if (schema.anyOf) return value === null ? null : fit(schema.anyOf[0] as Schema, value, at);
  const [wanted, test] = TYPES[schema.type ?? ""] ?? [];
  if (test && !test(value)) throw new Error(`${at} must be ${wanted}.`);
  if (schema.enum?.includes(value) === false) {
    throw new Error(`${at} must be one of ${schema.enum.join(", ")}.`);
  }
  if (schema.minimum !== undefined && Number(value) < schema.minimum) {
    throw new Error(`${at} must be at least ${schema.minimum}.`);
  }
  const { items, properties, required } = schema;
  if (items) return (value as unknown[]).map((item, index) => fit(items, item, `${at}.${index}`));
  if (!properties) return value;
  const fields = Object.entries(properties).map(([name, field]) => {
    const given = (value as Record<string, unknown>)[name];
    if (given !== undefined) return [name, fit(field, given, `${at}.${name}`)];
    if (required?.includes(name)) throw new Error(`${at}.${name} is missing.`);
    return [name, field.default];
  });
  return Object.fromEntries(fields);
}
