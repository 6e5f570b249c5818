// Generates the components' TypeScript types, and the schema that checks them, from their models.
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { compile } from "json-schema-to-typescript";
import { format } from "prettier";

const dump = "import json, workbench.components.catalog as c; print(json.dumps(c.schema()))";
const schema = JSON.parse(
  execFileSync(process.env.PYTHON ?? "python", ["-c", dump], { encoding: "utf8" }),
  (key, value) => (key === "title" && typeof value === "string" ? undefined : value),
);
const style = { printWidth: 100 };
const json = await format(JSON.stringify(schema), { ...style, parser: "json" });
writeFileSync("src/protocol/components.json", json);

// The types are of data whose defaults have been filled in.
for (const definition of [schema, ...Object.values(schema.$defs)]) {
  definition.required = Object.keys(definition.properties);
  for (const property of Object.values(definition.properties)) {
    if (Object.keys(property).every((key) => key === "default")) property.tsType = "unknown";
  }
}
const types = await compile({ ...schema, type: "object" }, "ComponentData", {
  additionalProperties: false,
  bannerComment: "// Generated from workbench/components/data.py by `npm run build`. Do not edit.",
  style,
});
writeFileSync("src/protocol/components.ts", types);
