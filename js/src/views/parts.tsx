import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { cost, number, plural, tokens } from "../model/format";
import type { View } from "../model/host";
import type { Totals } from "../protocol";
import { type Asking, useSession } from "./context";
import { Copy } from "./Copy";
import { Icon, type IconName, kindIcon } from "./Icon";

interface Parent {
  children?: ComponentChildren;
}

export function Empty(props: Parent & { icon: IconName; title: string; code?: string }) {
  return (
    <div class="wb-empty">
      <Icon name={props.icon} />
      <strong>{props.title}</strong>
      <span>{props.children}</span>
      {props.code && <code>{props.code}</code>}
    </div>
  );
}

export function NoMatch({ children }: Parent) {
  const session = useSession();
  const clear = () => {
    session.query.value = "";
    session.cell.value = null;
  };
  return (
    <Empty icon="search" title="Nothing matches the filter">
      <button class="wb-button" onClick={clear}>
        Clear the filter
      </button>{" "}
      {children}
    </Empty>
  );
}

/** Says that a request is still out, or why it was refused. */
export function Progress({ of }: { of: Asking }) {
  const { host } = useSession();
  if (of.answer?.type === "refusal") {
    return (
      <span class="wb-note" role="alert">
        <Icon name="warning" /> {of.answer.message}
      </span>
    );
  }
  if (!of.waiting) return null;
  return (
    <span class="wb-note wb-waiting" role="status">
      <Icon name="running" /> Waiting for {host.peer}…
    </span>
  );
}

interface PaneProps extends Parent {
  label: string;
  icon: IconName;
  title: string;
  onClose?(): void;
}

/** The details beside, or when narrow below, a list. */
export function Pane({ label, icon, title, onClose, children }: PaneProps) {
  const { maximised } = useSession();
  const isLarge = maximised.value && !!onClose;
  const resize = isLarge ? "Show the list again" : "Maximise the details";
  const onKeyDown = (event: KeyboardEvent) => {
    if (event.key !== "Escape" || !onClose) return;
    event.stopPropagation();
    onClose();
  };
  return (
    <section class="wb-pane" aria-label={label} data-maximised={isLarge} onKeyDown={onKeyDown}>
      <header>
        <Icon name={icon} />
        <strong title={title}>{title}</strong>
        {onClose && (
          <button
            class="wb-button wb-quiet"
            aria-label={resize}
            title={resize}
            onClick={() => (maximised.value = !isLarge)}
          >
            <Icon name={isLarge ? "restore" : "maximise"} />
          </button>
        )}
        {onClose && (
          <button class="wb-button wb-quiet" aria-label="Close the details" onClick={onClose}>
            <Icon name="close" />
          </button>
        )}
      </header>
      <div class="wb-pane-body" tabIndex={0}>
        {children}
      </div>
    </section>
  );
}

/** Its content is not built until it is open. */
export function Section(
  props: Parent & { title: string; count?: number; closed?: boolean; copy?(): string },
) {
  const [open, setOpen] = useState(!props.closed);
  return (
    <div class="wb-section">
      <button class="wb-heading" aria-expanded={open} onClick={() => setOpen(!open)}>
        <Icon name="chevron" />
        {props.title} {props.count !== undefined && <Count of={props.count} />}
      </button>
      {open && props.copy && (
        <Copy label={`Copy the ${props.title.toLowerCase()}`} text={props.copy} />
      )}
      {open && props.children}
    </div>
  );
}

export function Count({ of }: { of: number }) {
  return <span class="wb-count">{number(of)}</span>;
}

export function Usage({ of: { input_tokens, output_tokens, cost_usd, unpriced } }: { of: Totals }) {
  const basis = unpriced
    ? `Without ${plural(unpriced, "call")} of unknown price`
    : "At list prices";
  return (
    <>
      {input_tokens + output_tokens > 0 && (
        <span title="Input → output tokens">{tokens(input_tokens, output_tokens)}</span>
      )}
      {cost_usd !== null && (
        <span title={basis}>
          {unpriced > 0 && "≥ "}
          {cost(cost_usd)}
        </span>
      )}
    </>
  );
}

/** The first items of a list that may be very long, and a button for more. */
export function Some<Item>(props: {
  of: readonly Item[];
  step?: number;
  children(item: Item, index: number): ComponentChildren;
}) {
  const { of, step = 50 } = props;
  const [shown, setShown] = useState(step);
  return (
    <>
      {of.slice(0, shown).map(props.children)}
      {of.length > shown && (
        <button class="wb-link" onClick={() => setShown(shown * 4)}>
          Show more ({number(of.length - shown)} left)
        </button>
      )}
    </>
  );
}

/** A link to a row of another view, or plain text where the cockpit lacks that view. */
export function Jump(props: Parent & { to: View; icon?: IconName; onJump(): void }) {
  const content = (
    <>
      <Icon name={props.icon ?? props.to} />
      <span>{props.children}</span>
    </>
  );
  return useSession().offers(props.to) ? (
    <button class="wb-chip" onClick={props.onJump}>
      {content}
    </button>
  ) : (
    <span class="wb-chip">{content}</span>
  );
}

/** Links to the span and the cell that a row came from. */
export function Origin({ span, cell }: { span?: string | null; cell: number | null }) {
  const session = useSession();
  const run = session.connection.run;
  const row = span ? run?.tree.nodes.get(span)?.row : undefined;
  const source = run?.cells.findLast((other) => other.cell === cell && other.source)?.source;
  return (
    <>
      {row && (
        <Jump to="spans" icon={kindIcon(row.kind)} onJump={() => session.showSpan(row.id)}>
          {row.name}
        </Jump>
      )}
      {cell !== null && (
        <button
          class="wb-chip"
          title={`Show only what this cell did\n\n${source ?? ""}`.trim()}
          onClick={() => (session.cell.value = cell)}
        >
          cell {cell}
        </button>
      )}
    </>
  );
}

/** Left and right arrows move along a row of tabs or radio buttons, choosing as they go. */
export function rove(event: KeyboardEvent): void {
  const items = [...(event.currentTarget as HTMLElement).querySelectorAll("button")];
  const at = items.indexOf(event.target as HTMLButtonElement);
  const to = { ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: -1 }[event.key];
  if (to === undefined) return;
  event.preventDefault();
  const item = items.at(to % items.length);
  item?.focus();
  item?.click();
}

export function Switch<Option extends string>(props: {
  label: string;
  options: [Option, ComponentChildren][];
  value: Option;
  onChange(value: Option): void;
}) {
  return (
    <div class="wb-switch" role="radiogroup" aria-label={props.label} onKeyDown={rove}>
      {props.options.map(([option, content]) => (
        <button
          key={option}
          role="radio"
          aria-checked={option === props.value}
          tabIndex={option === props.value ? 0 : -1}
          onClick={() => props.onChange(option)}
        >
          {content}
        </button>
      ))}
    </div>
  );
}
