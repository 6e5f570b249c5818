import { useState } from "preact/hooks";
import { brief, isBranch } from "../../model/content/json";
import type { JsonViewerData } from "../../protocol/components";
import { Icon } from "../Icon";
import { Some } from "../parts";
import { Title } from "./basics";

interface Place {
  value: unknown;
  path: string;
  expanded: string[];
}

const hasFields = (value: unknown): value is object =>
  isBranch(value) && Object.keys(value).length > 0;

export function JsonViewer({ data, expanded_paths, title }: JsonViewerData) {
  return (
    <div class="wb-ui-stack">
      <Title of={title} />
      <Tree value={data} path="" expanded={expanded_paths} />
    </div>
  );
}

function Tree({ value, path, expanded }: Place) {
  if (!hasFields(value)) {
    const style = typeof value === "string" ? "wb-ui-string" : "wb-literal";
    return <span class={`wb-text ${style}`}>{JSON.stringify(value)}</span>;
  }
  return (
    <div class="wb-fields">
      <Some of={Object.entries(value)}>
        {([name, item]) => (
          <Field key={name} name={name} value={item} path={path + name} expanded={expanded} />
        )}
      </Some>
    </div>
  );
}

function Field({ name, value, path, expanded }: Place & { name: string }) {
  const [chosen, setOpen] = useState<boolean | null>(null);
  const tree = <Tree value={value} path={`${path}.`} expanded={expanded} />;
  if (!hasFields(value)) {
    return (
      <div class="wb-field">
        <span class="wb-key">{name}</span> {tree}
      </div>
    );
  }
  const open = chosen ?? expanded.some((each) => `${each}.`.startsWith(`${path}.`));
  return (
    <div>
      <button class="wb-branch" aria-expanded={open} onClick={() => setOpen(!open)}>
        <Icon name="chevron" />
        <span class="wb-key">{name}</span> {!open && <span class="wb-clip">{brief(value)}</span>}
      </button>
      {open && tree}
    </div>
  );
}
