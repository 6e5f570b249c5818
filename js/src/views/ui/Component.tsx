import type { ComponentChildren, JSX } from "preact";
import { useEffect, useErrorBoundary, useMemo } from "preact/hooks";
import { isRecord } from "../../model/values";
import type { ComponentData, LayoutData } from "../../protocol/components";
import { Markdown } from "../Markdown";
import { Some } from "../parts";
import { Badge, Image, Problem, Text, Title } from "./basics";
import type { Node } from "./board";
import { chartSpec } from "./chart";
import { conform, isBuiltIn } from "./conform";
import { Button, Form, Input, TakeoverDialog } from "./controls";
import { Figure } from "./Figure";
import { JsonViewer } from "./JsonViewer";
import { Plan } from "./Plan";
import { SandboxedHtml } from "./SandboxedHtml";
import { StageContext, useStage } from "./stage";
import { Table } from "./Table";

type Drawer<Data> = (data: Data) => JSX.Element;

const titled = (title: string, figure: ComponentChildren) => (
  <div class="wb-ui-stack">
    <Title of={title} />
    {figure}
  </div>
);

const DRAWERS: { [Type in keyof ComponentData]: Drawer<ComponentData[Type]> } = {
  plan: Plan,
  chart: (chart) =>
    titled(chart.title, <Figure renderer="vega" what="chart" content={chartSpec(chart)} />),
  table: Table,
  form: Form,
  takeover_dialog: TakeoverDialog,
  layout: Layout,
  text: Text,
  markdown: ({ content }) => <Markdown text={content} />,
  image: Image,
  badge: Badge,
  button: Button,
  input: Input,
  vega_chart: ({ spec }) => <Figure renderer="vega" what="chart" content={spec} />,
  mermaid: ({ diagram, title }) =>
    titled(title, <Figure renderer="mermaid" what="diagram" content={diagram} />),
  latex: (formula) => <Figure renderer="katex" what="formula" content={formula} />,
  json_viewer: JsonViewer,
  sandboxed_html: SandboxedHtml,
};

/** One that is not valid shows why in its place. */
export function Component({ node }: { node: unknown }) {
  const [error, retry] = useErrorBoundary();
  useEffect(() => void (error && retry()), [node]);
  const spec: Node = isRecord(node) ? node : {};
  const type = typeof spec.component_type === "string" ? spec.component_type : "";
  const drawn = useMemo(() => {
    try {
      if (error) throw error;
      return draw(type, spec);
    } catch (problem) {
      const title = `This ${type.replaceAll("_", " ") || "component"} can't be drawn`;
      return <Problem title={title}>{(problem as Error).message}</Problem>;
    }
  }, [node, error]);
  return (
    <div class="wb-ui-part" data-component={type}>
      {drawn}
    </div>
  );
}

function draw(type: string, { data, problem }: Node) {
  if (problem) throw new Error(String(problem));
  if (!type) throw new Error("It has no component_type.");
  if (!isBuiltIn(type)) {
    return (
      <div class="wb-ui-stack">
        <JsonViewer title={type} data={data ?? null} expanded_paths={[]} />
        <p class="wb-note">To draw this, register a class for it that has a render method.</p>
      </div>
    );
  }
  const Drawn = DRAWERS[type] as Drawer<object>;
  return <Drawn {...conform(type, data)} />;
}

function Layout({ direction, gap, align, grid_columns, children }: LayoutData) {
  const stage = useStage();
  const style = { gap, alignItems: align, "--columns": grid_columns ?? 2, "--gap": `${gap}px` };
  return (
    <div class="wb-ui-layout" data-direction={direction} style={style}>
      <Some of={children} step={200}>
        {(child, index) => {
          const control = String((isRecord(child) && child.component_id) || "");
          const place = { ...stage, path: [...stage.path, index], control };
          return (
            <StageContext.Provider key={index} value={place}>
              <Component node={child} />
            </StageContext.Provider>
          );
        }}
      </Some>
    </div>
  );
}
