// Generated from workbench/views/protocol/ by `npm run build`. Do not edit.

/**
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "Agreement".
 */
export interface Agreement {
  labels: number;
  share: Interval;
  kappa: number | null;
}
/**
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "Interval".
 */
export interface Interval {
  value: number;
  low: number | null;
  high: number | null;
}
/**
 * Adds a score or, without a name, a note. It needs no owner: they are kept beside the run.
 *
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "AnnotateRequest".
 */
export interface AnnotateRequest {
  type: "annotate";
  run: string;
  span: string | null;
  name: string | null;
  value: string;
  text: string;
}
/**
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "AnnotationRow".
 */
export interface AnnotationRow {
  id: string;
  time: number;
  source: string;
  name: string | null;
  value: boolean | number | string | null;
  text: string;
}
/**
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "Annotations".
 */
export interface Annotations {
  type: "annotations";
  rows: AnnotationRow[];
  count: number;
}
/**
 * For the scores and notes of a span or, with None, of the run itself.
 *
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "AnnotationsRequest".
 */
export interface AnnotationsRequest {
  type: "annotations";
  run: string;
  span: string | null;
}
/**
 * A page that can answer has this question.
 *
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "Attend".
 */
export interface Attend {
  type: "ui.attend";
  component: string;
}
/**
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "BreakpointRow".
 */
export interface BreakpointRow {
  id: string;
  label: string;
}
/**
 * Stop the shell command that this span stands for.
 *
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "CancelCommand".
 */
export interface CancelCommand {
  type: "command.cancel";
  span: string;
}
/**
 * A case's trials in one experiment.
 *
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "CaseCell".
 */
export interface CaseCell {
  score: string;
  passed: boolean | null;
  failed: boolean;
  text: string;
}
/**
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "CaseDetail".
 */
export interface CaseDetail {
  type: "case";
  id: string;
  sides: {
    [k: string]: CaseSide;
  };
}
/**
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "CaseSide".
 */
export interface CaseSide {
  input: unknown;
  expected: unknown;
  digest: string;
  trials: TrialRow[];
  count: number;
}
/**
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "TrialRow".
 */
export interface TrialRow {
  run: string;
  repeat: number;
  output: unknown;
  error: string | null;
  scores: TrialScore[];
  cost_usd: number | null;
  duration_ms: number;
}
/**
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "TrialScore".
 */
export interface TrialScore {
  name: string;
  value: boolean | number | string | null;
  reason: string;
  error: string | null;
  label: boolean | number | string | null;
}
/**
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "CaseRequest".
 */
export interface CaseRequest {
  type: "case";
  case: string;
  experiments: string[];
}
/**
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "CaseRow".
 */
export interface CaseRow {
  id: string;
  input: string;
  change: ("better" | "changed" | "worse") | null;
  scores: string[];
  cells: (CaseCell | null)[];
}
/**
 * The start of a cell's execution or, with `source` None, its end.
 *
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "CellRow".
 */
export interface CellRow {
  seq: number;
  time: number;
  cell: number | null;
  source: string | null;
  notebook: string | null;
  cell_id: string | null;
  error: string | null;
}
/**
 * Against the baseline, on the cases that both have.
 *
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "Change".
 */
export interface Change {
  delta: Interval;
  verdict: string;
  is_noise: boolean;
  better: number;
  worse: number;
  shared: number | null;
}
/**
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "ChatMessage".
 */
export interface ChatMessage {
  role: string;
  parts: ChatPart[];
  answer: boolean;
}
/**
 * A piece of a chat message.
 *
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "ChatPart".
 */
export interface ChatPart {
  type: "media" | "refusal" | "text" | "thinking" | "tool_call" | "tool_result";
  name: string | null;
  content: unknown;
  media: ChatPart[];
}
/**
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "CodePlace".
 */
export interface CodePlace {
  text: string;
  line: number;
  source: string;
  file: string;
  cell: number | null;
  cell_id: string | null;
}
/**
 * Its reply is `Done` once it is on its way. Its outcome comes with a later frame.
 *
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "CommandRequest".
 */
export interface CommandRequest {
  type: "command";
  run: string;
  command:
    | Attend
    | CancelCommand
    | Decide
    | DecideReferral
    | DecideTool
    | EditMemory
    | ExplainMemory
    | ForgetMemory
    | InspectPause
    | Interact
    | ListBreakpoints
    | ListPendingTools
    | ReadChangedFile
    | ReadMemory
    | ReadReferral
    | RemoveBreakpoint
    | Rerun
    | RerunTrial
    | Resend
    | RevertArtifact
    | SearchArtifacts
    | SearchMemory
    | SetBreakpoint
    | ShowLocals
    | StepBack;
}
/**
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "Decide".
 */
export interface Decide {
  type: "debug.decide";
  pause: string;
  action: "abort" | "answer" | "fail" | "resume" | "retry" | "step";
  edits: {
    [k: string]: string;
  };
  value: string;
}
/**
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "DecideReferral".
 */
export interface DecideReferral {
  type: "harness.decide";
  invocation: string;
  approve: boolean;
  reason: string;
}
/**
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "DecideTool".
 */
export interface DecideTool {
  type: "tools.decide";
  sandbox: string;
  name: string;
  hash: string;
  approve: boolean;
}
/**
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "EditMemory".
 */
export interface EditMemory {
  type: "memory.edit";
  id: string;
  before: Editable;
  after: Editable;
}
/**
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "Editable".
 */
export interface Editable {
  content: string | null;
  confidence: number;
  reliability: number;
}
/**
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "ExplainMemory".
 */
export interface ExplainMemory {
  type: "memory.explain";
  id: string;
  of: number | SearchMemory;
}
/**
 * Gives a list of `Hit`.
 *
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "SearchMemory".
 */
export interface SearchMemory {
  type: "memory.search";
  query: string;
  k: number;
  scope: string | null;
  at: number | null;
}
/**
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "ForgetMemory".
 */
export interface ForgetMemory {
  type: "memory.forget";
  id: string;
}
/**
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "InspectPause".
 */
export interface InspectPause {
  type: "debug.inspect";
  pause: string;
  newest: number;
}
/**
 * The user's input to a control, which `path` leads to through a component's layouts.
 *
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "Interact".
 */
export interface Interact {
  type: "ui.interact";
  component: string;
  path: number[];
  control: string;
  value: unknown;
}
/**
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "ListBreakpoints".
 */
export interface ListBreakpoints {
  type: "debug.list";
}
/**
 * Gives a list of `ToolToApprove`.
 *
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "ListPendingTools".
 */
export interface ListPendingTools {
  type: "tools.pending";
}
/**
 * For a file as the command with this id left it.
 *
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "ReadChangedFile".
 */
export interface ReadChangedFile {
  type: "command.file";
  command: string;
  path: string;
}
/**
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "ReadMemory".
 */
export interface ReadMemory {
  type: "memory.read";
  id: string;
}
/**
 * Gives a `Referral`, or None if no open conductor holds the invocation.
 *
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "ReadReferral".
 */
export interface ReadReferral {
  type: "harness.referral";
  invocation: string;
}
/**
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "RemoveBreakpoint".
 */
export interface RemoveBreakpoint {
  type: "debug.remove";
  id: string;
}
/**
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "Rerun".
 */
export interface Rerun {
  type: "debug.rerun";
  span: string;
}
/**
 * For the owner of the experiment's own run, since a trial's may be a worker.
 *
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "RerunTrial".
 */
export interface RerunTrial {
  type: "debug.trial";
  experiment: string;
  trial: string;
}
/**
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "Resend".
 */
export interface Resend {
  type: "resend";
  span: string;
  edits: Edit[];
  model: string | null;
}
/**
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "Edit".
 */
export interface Edit {
  index: number;
  text: string;
}
/**
 * Gives the number of the new version.
 *
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "RevertArtifact".
 */
export interface RevertArtifact {
  type: "artifacts.revert";
  name: string;
  version: number;
  hash: string;
}
/**
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "SearchArtifacts".
 */
export interface SearchArtifacts {
  type: "artifacts.search";
  query: string;
  at: number | null;
}
/**
 * Without a name, for the next call alone.
 *
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "SetBreakpoint".
 */
export interface SetBreakpoint {
  type: "debug.set";
  tool: string | null;
  model: string | null;
  on: "call" | "error" | "result";
}
/**
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "ShowLocals".
 */
export interface ShowLocals {
  type: "locals";
  span: string;
}
/**
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "StepBack".
 */
export interface StepBack {
  type: "debug.back";
  pause: string;
  span: string;
}
/**
 * For how the run shown differs from this one.
 *
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "CompareRequest".
 */
export interface CompareRequest {
  type: "compare";
  run: string;
}
/**
 * `names` to `notes` are the columns of the aligned trees, parents before their children.
 *
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "Compared".
 */
export interface Compared {
  type: "compared";
  a: ComparedRun;
  b: ComparedRun;
  names: string[];
  kinds: string[];
  parents: (number | null)[];
  statuses: ("added" | "changed" | "removed" | "same")[];
  notes: string[];
  first_divergence: number | null;
  answer: TextPair;
  memory: TextPair[];
  memory_changes: number;
  artifacts: TextPair[];
  artifact_changes: number;
  details: StepDiff[];
}
/**
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "ComparedRun".
 */
export interface ComparedRun {
  id: string;
  name: string;
  spans: number;
  errors: number;
  input_tokens: number | null;
  output_tokens: number | null;
  cost_usd: number | null;
  unpriced: number;
  duration_ms: number | null;
}
/**
 * One thing in two runs. A side is None if that run lacks it.
 *
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "TextPair".
 */
export interface TextPair {
  title: string;
  a: string | null;
  b: string | null;
  changed: boolean;
  skipped: number;
  more: number;
}
/**
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "StepDiff".
 */
export interface StepDiff {
  type: "step";
  index: number;
  a: StepSide | null;
  b: StepSide | null;
  texts: TextPair[];
}
/**
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "StepSide".
 */
export interface StepSide {
  span: string;
  name: string;
  status: string;
  model: string | null;
  duration_ms: number | null;
  input_tokens: number;
  output_tokens: number;
  cost_usd: number | null;
}
/**
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "CostPoint".
 */
export interface CostPoint {
  experiment: ExperimentName;
  cost_usd: number;
  mean: Interval;
}
/**
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "ExperimentName".
 */
export interface ExperimentName {
  id: string;
  name: string;
  started: number;
}
/**
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "Costs".
 */
export interface Costs {
  type: "costs";
  points: CostPoint[];
  left_out: number;
}
/**
 * For a score of the newest experiments, and what a trial of each costs.
 *
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "CostsRequest".
 */
export interface CostsRequest {
  type: "costs";
  score: string;
}
/**
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "Data".
 */
export interface Data {
  type: "data";
  data: unknown;
}
/**
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "DetailRequest".
 */
export interface DetailRequest {
  type: "detail";
  span: string;
  full: boolean;
}
/**
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "Done".
 */
export interface Done {
  type: "done";
}
/**
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "EditableText".
 */
export interface EditableText {
  role: string;
  text: string;
  cut: boolean;
}
/**
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "Entry".
 */
export interface Entry {
  content: string;
  size: number;
  memory_type: string;
  source_agent: string;
  confidence: number;
  reliability: number;
  created_at: string;
  access_count: number;
  extra: unknown;
  scope: string;
}
/**
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "EntryRow".
 */
export interface EntryRow {
  message: number;
  mark: "answer" | "prompt" | "rewritten" | "tool" | "unsent";
  parts: number[];
  uses: UseRow[];
}
/**
 * The call of a tool that a part of a message is.
 *
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "UseRow".
 */
export interface UseRow {
  part: number;
  span: string | null;
  result: number[] | null;
  end_seq: number | null;
  duration_ms: number | null;
  error: string | null;
}
/**
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "EventRequest".
 */
export interface EventRequest {
  type: "event";
  seq: number;
}
/**
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "EventRow".
 */
export interface EventRow {
  seq: number;
  time: number;
  cell: number | null;
  span: string | null;
  event_type: string;
  agent: string;
  data: unknown;
  cut: boolean;
}
/**
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "ExperimentColumn".
 */
export interface ExperimentColumn {
  id: string;
  name: string;
  started: number;
  run: string;
  is_running: boolean;
  done: number;
  total: number;
  failed: number;
  cost_usd: number | null;
  saved_usd: number;
  scores: ScoreRow[];
}
/**
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "ScoreRow".
 */
export interface ScoreRow {
  name: string;
  mean: Interval | null;
  errors: number;
  change: Change | null;
  agreement: Agreement | null;
}
/**
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "ExperimentTable".
 */
export interface ExperimentTable {
  type: "experiments";
  known: ExperimentName[];
  experiment: string | null;
  others: string[];
  columns: ExperimentColumn[];
  score: string | null;
  notes: string[];
  rows: CaseRow[];
  count: number;
}
/**
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "ExperimentsRequest".
 */
export interface ExperimentsRequest {
  type: "experiments";
  experiment: string | null;
  others: string[] | null;
  score: string | null;
  words: string;
  limit: number;
}
/**
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "Explanation".
 */
export interface Explanation {
  verdict: string;
  reason: string;
}
/**
 * For the run shown as a file, as `Run.export` writes it.
 *
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "ExportRequest".
 */
export interface ExportRequest {
  type: "export";
  run: string;
  suffix: ".html" | ".otlp.json" | ".wbrun";
}
/**
 * An argument, or a text or an attachment of a prompt.
 *
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "Field".
 */
export interface Field {
  key: string;
  label: string;
  hint: string;
  text: string;
  is_json: boolean;
  is_editable: boolean;
  left_out: number;
}
/**
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "File".
 */
export interface File {
  type: "file";
  data: string;
}
/**
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "FilePreview".
 */
export interface FilePreview {
  text: string | null;
  cut: boolean;
  picture: string | null;
}
/**
 * For the whole of an artifact version, to save it.
 *
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "FileRequest".
 */
export interface FileRequest {
  type: "file";
  hash: string;
}
/**
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "FindingList".
 */
export interface FindingList {
  type: "findings";
  rows: FindingRow[];
  count: number;
}
/**
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "FindingRow".
 */
export interface FindingRow {
  kind: string;
  title: string;
  detail: string;
  span: string;
  spans: string[];
  recovered: boolean | null;
  duration_ms: number | null;
}
/**
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "FindingsRequest".
 */
export interface FindingsRequest {
  type: "findings";
  run: string;
}
/**
 * A sub-agent.
 *
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "Fold".
 */
export interface Fold {
  span: string;
  name: string;
}
/**
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "Found".
 */
export interface Found {
  type: "found";
  spans: Match[];
  messages: number[];
}
/**
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "Match".
 */
export interface Match {
  span: string;
  seq: number;
  excerpt: string;
}
/**
 * What changed after frame `after`, up to frame `number`. With `after` 0, a keyframe.
 *
 * A front end at frame n can apply any frame with `after <= n < number`.
 *
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "Frame".
 */
export interface Frame {
  type: "frame";
  after: number;
  number: number;
  now: number;
  head: Head;
  spans: {
    [k: string]: unknown[];
  };
  events: {
    [k: string]: unknown[];
  };
  memory: {
    [k: string]: unknown[];
  };
  recalls: {
    [k: string]: unknown[];
  };
  versions: {
    [k: string]: unknown[];
  };
  cells: {
    [k: string]: unknown[];
  };
  details: SpanDetail[];
  texts: Text[];
  ui: {
    [k: string]: unknown[];
  };
  messages: MessageRow[];
  turns: TurnRow[];
  outcomes: {
    [k: string]: Outcome;
  };
}
/**
 * What a frame says of the run as a whole.
 *
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "Head".
 */
export interface Head {
  run: RunRow | null;
  following: boolean;
  last_seq: number;
  last_time: number;
  events: number;
  totals: Totals;
  problem: string | null;
  runs: RunRow[];
  source: RunSource | null;
  replayable: boolean;
  annotations: string;
  loading: Loading | null;
  page: Page | null;
  more_turns: boolean;
  session: string | null;
  failure: string | null;
  rewrites: number;
  saved_usd: number;
  has_experiments: boolean;
}
/**
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "RunRow".
 */
export interface RunRow {
  id: string;
  name: string;
  status: string;
  started: number;
  failed: boolean;
  script: string | null;
  role: ("experiment" | "rerun" | "trial") | null;
}
/**
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "Totals".
 */
export interface Totals {
  input_tokens: number;
  output_tokens: number;
  cost_usd: number | null;
  unpriced: number;
}
/**
 * The run that a replay, a fork or a resend came from.
 *
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "RunSource".
 */
export interface RunSource {
  run: string;
  name: string;
  how: "fork" | "replay" | "resend";
}
/**
 * A large run is being opened. The rows and totals are those of its first records.
 *
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "Loading".
 */
export interface Loading {
  records: number;
  whole: Whole | null;
}
/**
 * The totals of a run that has been read to its end before.
 *
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "Whole".
 */
export interface Whole {
  spans: number;
  errors: number;
  totals: Totals;
  failure: string | null;
}
/**
 * A very large run is shown a page of records at a time. `Head.totals` are not the run's.
 *
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "Page".
 */
export interface Page {
  first: number;
  last: number | null;
  size: number;
  records: number;
  counted: number;
  whole: Whole | null;
}
/**
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "SpanDetail".
 */
export interface SpanDetail {
  type: "span";
  id: string;
  changed_seq: number;
  trace: string;
  messages: ChatMessage[];
  input: unknown;
  output: unknown;
  attributes: unknown;
  moments: SpanEventRow[];
  error: SpanError | null;
  cut: boolean;
  full: boolean;
  input_seq: number;
  late: {
    [k: string]: number;
  };
  place: CodePlace | null;
}
/**
 * An event inside one span, as in OpenTelemetry.
 *
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "SpanEventRow".
 */
export interface SpanEventRow {
  name: string;
  time: number;
  attributes: unknown;
  seq: number;
}
/**
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "SpanError".
 */
export interface SpanError {
  type: string;
  message: string;
  traceback: string;
  place: CodePlace | null;
}
/**
 * The content of an artifact version.
 *
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "Text".
 */
export interface Text {
  type: "text";
  hash: string;
  size: number;
  text: string | null;
  cut: boolean;
  gone: boolean;
  picture: string | null;
  transcoded: boolean;
}
/**
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "MessageRow".
 */
export interface MessageRow {
  type: "message";
  id: number;
  role: string;
  parts: ChatPart[];
  cut: boolean;
}
/**
 * Sent again, whole, each time it changes.
 *
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "TurnRow".
 */
export interface TurnRow {
  run: string;
  span: string;
  number: number;
  folds: Fold[];
  seq: number;
  end_seq: number | null;
  duration_ms: number | null;
  model: string | null;
  input_tokens: number | null;
  output_tokens: number | null;
  cached_tokens: number | null;
  cost_usd: number | null;
  error: string | null;
  draft: string;
  entries: EntryRow[];
  previous: number | null;
  kept: number;
  rest: number[];
  added: number[];
  dropped: number[];
  rewritten: number[][];
  tools_changed: boolean;
  sizes: number[];
}
/**
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "Outcome".
 */
export interface Outcome {
  type: "outcome";
  state: "done" | "failed" | "unowned";
  message: string;
  result: unknown;
}
/**
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "Hit".
 */
export interface Hit {
  id: string;
  content: string;
  score: number | null;
  access_count: number;
  parts: {
    [k: string]: number;
  };
  matched: string[];
  nearby: string[];
}
/**
 * Sets what a person says that a score of a trial should be. None takes that back.
 *
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "LabelRequest".
 */
export interface LabelRequest {
  type: "label";
  trial: string;
  score: string;
  value: boolean | number | string | null;
}
/**
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "Locals".
 */
export interface Locals {
  variables: {
    [k: string]: unknown;
  };
  more: number;
}
/**
 * A change to one entry. Those that the run began with have `seq` 0.
 *
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "MemoryRow".
 */
export interface MemoryRow {
  seq: number;
  time: number;
  cell: number | null;
  span: string | null;
  id: string;
  reason: string;
  entry: Entry | null;
}
/**
 * For the whole of a message that is cut: of the run or, with `session`, of its session.
 *
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "MessageRequest".
 */
export interface MessageRequest {
  type: "message";
  message: number;
  session: boolean;
}
/**
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "MoreTurnsRequest".
 */
export interface MoreTurnsRequest {
  type: "more_turns";
}
/**
 * Switches the feed to a run or, with None, to following the latest.
 *
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "OpenRequest".
 */
export interface OpenRequest {
  type: "open";
  run: string | null;
}
/**
 * Shows the page of a very large run that has this record.
 *
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "PageRequest".
 */
export interface PageRequest {
  type: "page";
  record: number;
}
/**
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "Passage".
 */
export interface Passage {
  name: string;
  text: string;
  score: number;
}
/**
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "PauseDetail".
 */
export interface PauseDetail {
  actions: ("abort" | "answer" | "fail" | "resume" | "retry" | "step")[];
  fields: Field[];
  outcome: string | null;
}
/**
 * What a span's row said before the record `until` changed it.
 *
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "Phase".
 */
export interface Phase {
  until: number;
  name: string;
  kind: string;
  model: string | null;
  input_tokens: number | null;
  output_tokens: number | null;
  cost_usd: number | null;
}
/**
 * For the script that draws a figure.
 *
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "PlotlyRequest".
 */
export interface PlotlyRequest {
  type: "plotly";
}
/**
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "Prompt".
 */
export interface Prompt {
  type: "prompt";
  model: string;
  texts: EditableText[];
  answer: string;
}
/**
 * For the texts of a model call that can be edited and resent.
 *
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "PromptRequest".
 */
export interface PromptRequest {
  type: "prompt";
  span: string;
}
/**
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "RecallRow".
 */
export interface RecallRow {
  seq: number;
  time: number;
  cell: number | null;
  span: string | null;
  query: string;
  k: number;
  filters: unknown;
  hits: Hit[];
  near_misses: Hit[];
  words: string[];
  searched: number | null;
  model: string | null;
}
/**
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "Referral".
 */
export interface Referral {
  decider: string;
  decided: string | null;
  resumed_run: string | null;
}
/**
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "Refusal".
 */
export interface Refusal {
  type: "refusal";
  message: string;
}
/**
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "RemoveAnnotationRequest".
 */
export interface RemoveAnnotationRequest {
  type: "remove_annotation";
  run: string;
  id: string;
}
/**
 * For the gzipped script that draws charts, diagrams or formulas.
 *
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "RendererRequest".
 */
export interface RendererRequest {
  type: "renderer";
  name: "katex" | "mermaid" | "vega";
}
/**
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "Reply".
 */
export interface Reply {
  type: "reply";
  id: string;
  answer:
    | Found
    | SessionTranscript
    | MessageRow
    | FindingList
    | Annotations
    | Prompt
    | Compared
    | StepDiff
    | SpanDetail
    | Text
    | File
    | Data
    | RunListing
    | ExperimentTable
    | CaseDetail
    | Costs
    | Done
    | Refusal;
}
/**
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "SessionTranscript".
 */
export interface SessionTranscript {
  type: "session";
  messages: MessageRow[];
  turns: TurnRow[];
}
/**
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "RunListing".
 */
export interface RunListing {
  type: "runs";
  runs: RunRow[];
}
/**
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "Request".
 */
export interface Request {
  id: string;
  ask:
    | DetailRequest
    | EventRequest
    | TextRequest
    | FileRequest
    | PlotlyRequest
    | RendererRequest
    | ValueRequest
    | MessageRequest
    | MoreTurnsRequest
    | SessionRequest
    | SearchRequest
    | PageRequest
    | RunsRequest
    | OpenRequest
    | ExportRequest
    | PromptRequest
    | StoreRequest
    | CompareRequest
    | StepRequest
    | CommandRequest
    | FindingsRequest
    | AnnotationsRequest
    | AnnotateRequest
    | RemoveAnnotationRequest
    | ExperimentsRequest
    | CaseRequest
    | CostsRequest
    | LabelRequest;
}
/**
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "TextRequest".
 */
export interface TextRequest {
  type: "text";
  hash: string;
}
/**
 * For the large value behind a blob marker.
 *
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "ValueRequest".
 */
export interface ValueRequest {
  type: "value";
  hash: string;
}
/**
 * For the transcript of all the runs in the session of the run shown.
 *
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "SessionRequest".
 */
export interface SessionRequest {
  type: "session";
}
/**
 * For what the rows don't hold: values, errors, long messages, other pages.
 *
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "SearchRequest".
 */
export interface SearchRequest {
  type: "search";
  text: string;
}
/**
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "RunsRequest".
 */
export interface RunsRequest {
  type: "runs";
}
/**
 * For the store as a word of a shell command. No frame has it, since frames are saved.
 *
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "StoreRequest".
 */
export interface StoreRequest {
  type: "store";
}
/**
 * For a row of the comparison of these two runs.
 *
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "StepRequest".
 */
export interface StepRequest {
  type: "step";
  a: string;
  b: string;
  index: number;
}
/**
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "ResendResult".
 */
export interface ResendResult {
  run: string;
  model: string;
  answer: string;
}
/**
 * Sent again, whole, each time the span changes. `seq` and `time` are of its start.
 *
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "SpanRow".
 */
export interface SpanRow {
  seq: number;
  time: number;
  cell: number | null;
  id: string;
  parent: string | null;
  name: string;
  kind: string;
  agent: string | null;
  changed_seq: number;
  end_seq: number | null;
  end: number | null;
  failed: boolean;
  error: string | null;
  model: string | null;
  input_tokens: number | null;
  output_tokens: number | null;
  cost_usd: number | null;
  earlier: Phase[] | null;
  effect: string | null;
  resendable: boolean | null;
  trace: string | null;
  where: string | null;
  flow: {
    [k: string]: unknown;
  } | null;
  preview: string | null;
  untimed: boolean | null;
  undated: boolean | null;
  counting: string | null;
  paused_ms: number | null;
  paused_since: number | null;
}
/**
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "ToolToApprove".
 */
export interface ToolToApprove {
  sandbox: string;
  user: string;
  agent: string;
  name: string;
  hash: string;
  description: string;
  code: string;
  imports: string[];
  dependencies: string[];
  successes: number;
}
/**
 * An event `ui.<type>.<method>` of the component `id`, with all its data.
 *
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "UiRow".
 */
export interface UiRow {
  seq: number;
  time: number;
  cell: number | null;
  span: string | null;
  id: string;
  type: string;
  method: string;
  data: unknown;
  lost: string | null;
}
/**
 * A version of an artifact or, with `version` None, its deletion.
 *
 * This interface was referenced by `Protocol`'s JSON-Schema
 * via the `definition` "VersionRow".
 */
export interface VersionRow {
  seq: number;
  time: number;
  cell: number | null;
  span: string | null;
  name: string;
  version: number | null;
  artifact_type: string;
  hash: string;
  size: number;
  reverted_to: number | null;
  outside: boolean;
  redacted: boolean;
}
