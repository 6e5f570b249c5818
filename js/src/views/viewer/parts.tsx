import type { ComponentChildren, JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { dateAndTime } from "../../model/format";
import { Icon } from "../Icon";
import { Empty } from "../parts";
import { type Place, useViewer } from "./context";
import type { Envelope } from "./documents";

export function Link({ to, ...rest }: { to: Place } & JSX.HTMLAttributes<HTMLAnchorElement>) {
  const { href, go } = useViewer();
  const follow = (event: MouseEvent) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    go(to);
  };
  return <a class="wb-link" {...rest} href={href(to)} onClick={follow} />;
}

export function InspectLink({ id, children }: { id: string; children: ComponentChildren }) {
  return <Link to={{ page: "inspect", invocation_id: id }}>{children}</Link>;
}

export function Problem({ of }: { of?: string }) {
  if (!of) return null;
  return (
    <p class="wb-failure wb-text" role="alert">
      {of}
    </p>
  );
}

export function Busy({ children }: { children: ComponentChildren }) {
  return (
    <span class="wb-note wb-waiting" role="status">
      <Icon name="running" /> {children}
    </span>
  );
}

/** Stands in for what is still being read, or can't be. */
export function Unread({ what, problem }: { what: string; problem?: string }) {
  return problem ? (
    <Empty icon="warning" title={`Can’t show ${what}`}>
      <span role="alert">{problem}</span>
    </Empty>
  ) : (
    <div class="wb-empty">
      <Busy>Reading {what}…</Busy>
    </div>
  );
}

export function When({ at }: { at: string }) {
  return (
    <time dateTime={at} title={at}>
      {dateAndTime(Date.parse(at))}
    </time>
  );
}

export const agentOf = ({ agent_id, agent_version }: Envelope) => `${agent_id}@${agent_version}`;

export function Block(props: { title: string; aside?: unknown; children: ComponentChildren }) {
  return (
    <section class="wb-block" aria-label={props.title}>
      <h3>
        {props.title} {typeof props.aside === "string" && <span class="wb-tag">{props.aside}</span>}
      </h3>
      {props.children}
    </section>
  );
}

/** The list beside a page. When narrow it is above it, and closed at first. */
export function Sidebar(props: {
  label: string;
  action: ComponentChildren;
  children: ComponentChildren;
}) {
  const [open, setOpen] = useState(false);
  const { visit } = useViewer().place();
  useEffect(() => setOpen(false), [visit]);
  return (
    <nav class="wb-sidebar" aria-label={props.label} data-open={open}>
      <div class="wb-sidebar-head">
        <button class="wb-heading" aria-expanded={open} onClick={() => setOpen(!open)}>
          <Icon name="chevron" /> {props.label}
        </button>
        {props.action}
      </div>
      <div class="wb-sidebar-list">{props.children}</div>
    </nav>
  );
}
