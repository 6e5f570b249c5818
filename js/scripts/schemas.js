// From a Python module's JSON Schema to TypeScript types.
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { compile } from "json-schema-to-typescript";

export const style = { printWidth: 100 };

/** What the module's `schema()` gives. */
export function schemaOf(module, reviver) {
  const dump = `import json, ${module} as m; print(json.dumps(m.schema()))`;
  return JSON.parse(execFileSync(process.env.PYTHON ?? "python", ["-c", dump]), reviver);
}

/** Writes the type `name` and all the schema's definitions. `source` goes in the banner. */
export async function writeTypes(path, source, name, schema) {
  for (const definition of [schema, ...Object.values(schema.$defs)]) {
    if (!definition.properties) continue;
    // Every field is there, with or without a default.
    definition.required = Object.keys(definition.properties);
    for (const property of Object.values(definition.properties)) {
      if (Object.keys(property).every((key) => key === "default")) property.tsType = "unknown";
    }
  }
  const types = await compile(schema, name, {
    additionalProperties: false,
    unreachableDefinitions: !schema.properties && !schema.anyOf,
    bannerComment: `// Generated from ${source} by \`npm run build\`. Do not edit.`,
    style,
  });
  writeFileSync(path, types.replace(`export interface ${name} {}\n`, ""));
}
