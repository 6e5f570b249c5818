import { useEffect, useMemo, useState } from "preact/hooks";
import { type StepLine, stepLines } from "../model/comparison";
import * as format from "../model/format";
import type { Compared, StepSide } from "../protocol";
import { useAsking } from "./context";
import { Icon, kindIcon } from "./Icon";
import { List, MAX_INDENT } from "./List";
import { Empty, Pane, Progress, Section } from "./parts";
import { SideBySide } from "./SideBySide";

const SIGNS = { same: "", changed: "≠", added: "+", removed: "−" };
const WORDS = { same: "", changed: "", added: "only in B", removed: "only in A" };

interface Props {
  of: Compared;
  labels: [string, string];
}

/** The two trees as one, with each step beside its counterpart. */
export function ComparedSteps({ of, labels }: Props) {
  const first = of.first_divergence;
  const [selected, select] = useState(first);
  const [onlyDifferences, setOnlyDifferences] = useState(false);
  const [collapsed, setCollapsed] = useState<ReadonlySet<number>>(new Set());
  const lines = useMemo(
    () => stepLines(of, onlyDifferences, collapsed),
    [of, onlyDifferences, collapsed],
  );
  const toggle = ({ index, expanded }: StepLine) => {
    const next = new Set(collapsed);
    if (expanded !== undefined && !next.delete(index)) next.add(index);
    setCollapsed(next);
  };
  const onKey = (key: string, line: StepLine) => {
    const toggles = key === "Enter" || key === " ";
    if (toggles || key === (line.expanded ? "ArrowLeft" : "ArrowRight")) toggle(line);
    else if (key === "ArrowLeft") select(of.parents[line.index] ?? line.index);
    else return false;
    return true;
  };
  const showFirst = () => {
    setCollapsed(new Set());
    select(first);
  };
  return (
    <>
      <div class="wb-toolbar">
        {first === null ? (
          <span class="wb-faint">The runs did the same.</span>
        ) : (
          <button class="wb-link wb-clip" onClick={showFirst}>
            <Icon name="fork" /> First divergence: {of.names[first]}
          </button>
        )}
        <label class="wb-check">
          <input
            type="checkbox"
            checked={onlyDifferences}
            onChange={() => setOnlyDifferences(!onlyDifferences)}
          />
          Only differences
        </label>
      </div>
      <div class="wb-split">
        {lines.length === 0 ? (
          <Empty icon="ok" title="No step differs" />
        ) : (
          <List
            label="Compared steps"
            role="tree"
            items={lines}
            keyOf={(line) => line.index}
            selected={selected}
            onSelect={(line) => select(line?.index ?? null)}
            onKey={onKey}
            attributesOf={({ index, depth, expanded }) => ({
              "aria-level": depth + 1,
              "aria-expanded": expanded,
              ...{ "data-change": of.statuses[index] },
            })}
          >
            {(line) => <Line of={of} line={line} onToggle={() => toggle(line)} />}
          </List>
        )}
        {selected !== null && (
          <StepPane
            key={selected}
            {...{ of, labels }}
            index={selected}
            onClose={() => select(null)}
          />
        )}
      </div>
    </>
  );
}

function Line({ of, line, onToggle }: { of: Compared; line: StepLine; onToggle(): void }) {
  const { index, depth, expanded } = line;
  const status = of.statuses[index] ?? "same";
  return (
    <span class="wb-label">
      <span class="wb-sign" role="img" aria-label={status}>
        {SIGNS[status]}
      </span>
      <span class="wb-indent" style={{ "--depth": Math.min(depth, MAX_INDENT) }} />
      <span class="wb-twisty" onClick={onToggle}>
        {expanded !== undefined && <Icon name="chevron" />}
      </span>
      <Icon name={kindIcon(of.kinds[index] ?? "")} />
      <span class="wb-name">{of.names[index]}</span>
      {index === of.first_divergence && <Icon name="fork" label="first divergence" />}
      <span class="wb-differs wb-clip">{WORDS[status] || of.notes[index]}</span>
    </span>
  );
}

function StepPane({ of, labels, index, onClose }: Props & { index: number; onClose(): void }) {
  const asking = useAsking();
  const pushed = of.details.find((detail) => detail.index === index);
  useEffect(() => {
    if (!pushed) asking.ask({ type: "step", a: of.a.id, b: of.b.id, index });
  }, []);
  const step = pushed ?? (asking.answer?.type === "step" ? asking.answer : null);
  return (
    <Pane
      label="Step details"
      icon={kindIcon(of.kinds[index] ?? "")}
      title={of.names[index] ?? ""}
      onClose={onClose}
    >
      <Progress of={asking} />
      {step && (
        <div class="wb-sides">
          {[step.a, step.b].map((side, at) => (
            <div class="wb-facts">
              <b>{"AB"[at]}</b>
              {side ? facts(side, of.names[index]).map((fact) => <span>{fact}</span>) : "not there"}
            </div>
          ))}
        </div>
      )}
      {step?.texts.map((pair) => (
        <Section title={pair.title} closed={!pair.changed && step.texts.some((t) => t.changed)}>
          <SideBySide pair={pair} labels={labels} />
        </Section>
      ))}
    </Pane>
  );
}

function facts(side: StepSide, title?: string): string[] {
  const { name, status, model, duration_ms, input_tokens, output_tokens, cost_usd } = side;
  return [
    name !== title && name,
    status,
    format.duration(duration_ms, status === "interrupted"),
    !name.includes(model ?? "") && model,
    input_tokens + output_tokens > 0 && format.tokens(input_tokens, output_tokens),
    cost_usd !== null && format.cost(cost_usd),
  ].filter((fact) => typeof fact === "string");
}
