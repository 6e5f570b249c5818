// Generated from workbench/components/data.py by `npm run build`. Do not edit.

export interface ComponentData {
  plan: PlanData;
  chart: ChartData;
  table: TableData;
  form: FormData;
  takeover_dialog: TakeoverDialogData;
  layout: LayoutData;
  text: TextData;
  markdown: MarkdownData;
  image: ImageData;
  badge: BadgeData;
  button: ButtonData;
  input: InputData;
  vega_chart: VegaChartData;
  mermaid: MermaidData;
  latex: LatexData;
  json_viewer: JsonViewerData;
  sandboxed_html: SandboxedHTMLData;
}
export interface PlanData {
  tasks: Task[];
}
export interface Task {
  id: string;
  title: string;
  description: string;
  status: "pending" | "in-progress" | "completed" | "failed" | "skipped";
  priority: "required" | "optional";
  level: number;
  dependencies: string[];
  subtasks: Subtask[];
}
export interface Subtask {
  id: string;
  title: string;
  description: string;
  status: "pending" | "in-progress" | "completed" | "failed" | "skipped";
  priority: "required" | "optional";
  tools: string[];
}
export interface ChartData {
  chart_kind: "line" | "bar" | "scatter" | "pie" | "heatmap";
  title: string;
  x_axis: string | null;
  y_axis: string | null;
  series: Series[];
  config: {
    [k: string]: unknown;
  };
}
export interface Series {
  name: string;
  points: unknown[];
}
export interface TableData {
  columns: Column[];
  rows: {
    [k: string]: unknown;
  }[];
  page_size: number;
}
export interface Column {
  key: string;
  label: string;
  kind: "text" | "number" | "date" | "boolean" | "link";
  sortable: boolean;
}
export interface FormData {
  title: string;
  description: string;
  fields: FormField[];
  submit_label: string;
  submit_event: string;
}
export interface FormField {
  key: string;
  label: string;
  kind: "text" | "textarea" | "number" | "checkbox" | "select" | "multiselect" | "date";
  required: boolean;
  placeholder: string;
  options: string[];
  default: unknown;
}
export interface TakeoverDialogData {
  kind: "confirm" | "input" | "choice";
  title: string;
  message: string;
  choices: string[];
  confirm_label: string;
  cancel_label: string;
  response_event: string;
}
export interface LayoutData {
  direction: "vertical" | "horizontal" | "grid";
  gap: number;
  align: "stretch" | "start" | "center" | "end";
  grid_columns: number | null;
  children: unknown[];
}
export interface TextData {
  content: string;
  variant: "body" | "heading" | "subheading" | "caption" | "code-inline";
  tone: "default" | "muted" | "accent" | "destructive";
}
export interface MarkdownData {
  content: string;
}
export interface ImageData {
  url: string;
  alt: string;
  caption: string;
  max_height_px: number | null;
  max_width_px: number | null;
}
export interface BadgeData {
  label: string;
  tone: "default" | "accent" | "success" | "warning" | "destructive" | "info";
  icon: string | null;
}
export interface ButtonData {
  label: string;
  event_name: string;
  event_payload: {
    [k: string]: unknown;
  };
  variant: "primary" | "secondary" | "ghost" | "destructive";
  icon: string | null;
  disabled: boolean;
}
export interface InputData {
  name: string;
  kind: "text" | "textarea" | "number" | "file" | "slider" | "date" | "checkbox";
  label: string;
  default: unknown;
  placeholder: string;
  event_name: string;
  event_payload: {
    [k: string]: unknown;
  };
  min: number | null;
  max: number | null;
  step: number | null;
  rows: number | null;
  accept: string | null;
}
export interface VegaChartData {
  spec: {
    [k: string]: unknown;
  };
}
export interface MermaidData {
  diagram: string;
  title: string;
}
export interface LatexData {
  content: string;
  display: boolean;
}
export interface JsonViewerData {
  data: unknown;
  expanded_paths: string[];
  title: string;
}
export interface SandboxedHTMLData {
  html: string;
  height_px: number;
  csp_extra: string;
}
