import { useEffect, useErrorBoundary, useRef, useState } from "preact/hooks";
import { Icon, type IconName } from "../Icon";
import { Agents } from "./Agents";
import { Chat } from "./Chat";
import { type Page, type Surroundings, useRead, useViewer, ViewerContext } from "./context";
import type { Listing, Row, Site } from "./documents";
import type { Harness } from "./harness";
import { Inspect } from "./Inspect";
import { Link, Unread } from "./parts";

const POLL_MS = 3000;

const PAGES = {
  chat: { title: "Chat", icon: "resend", Body: Chat },
  inspect: { title: "Inspect", icon: "search", Body: Inspect },
  agents: { title: "Agents", icon: "agent", Body: Agents },
} satisfies Record<Page, { title: string; icon: IconName; Body: unknown }>;

export function Viewer({ app }: { app: Surroundings }) {
  const { page } = app.place();
  const [lost, setLost] = useState<string>();
  const site = useRead<Site>(app.harness, "site", lost);
  const listing = useRead<Listing>(app.harness, "agents", `${page} ${lost}`);
  const problem = lost ?? listing.problem;
  useEffect(() => {
    document.title = `${PAGES[page].title} · ${site.found?.name ?? "Workbench"}`;
  });
  if (!site.found || !listing.found) {
    return <Unread what="the site" problem={site.problem ?? listing.problem} />;
  }
  return (
    <ViewerContext.Provider value={{ ...app, site: site.found, listing: listing.found }}>
      <Bar onLost={setLost} />
      {problem && (
        <div class="wb-notice" role="alert">
          <Icon name="warning" /> {problem}
        </div>
      )}
      <div class="wb-viewer-body">
        <Body key={page} />
      </div>
    </ViewerContext.Provider>
  );
}

/** A record that was edited out of shape must not take the other pages along. */
function Body() {
  const { page, visit } = useViewer().place();
  const [error, retry] = useErrorBoundary((failure) => console.error(failure));
  useEffect(() => error && retry(), [visit]);
  const Shown = PAGES[page].Body;
  return error ? <Unread what="this page" problem={String(error)} /> : <Shown />;
}

function Bar({ onLost }: { onLost(problem?: string): void }) {
  const { harness, site, cockpit, place } = useViewer();
  const { waiting, problem } = useWatch(harness);
  useEffect(() => onLost(problem), [problem]);
  const oldest = waiting.at(-1);
  return (
    <header class="wb-viewer-bar">
      <h1>Workbench</h1>
      <nav aria-label="Pages">
        {Object.entries(PAGES).map(([page, { title, icon }]) => (
          <Link class="" to={{ page: page as Page }} aria-current={page === place().page && "page"}>
            <Icon name={icon} /> {title}
          </Link>
        ))}
        <a href={cockpit}>
          <Icon name="spans" /> Cockpit
        </a>
      </nav>
      {oldest && (
        <Link
          class="wb-status wb-toned"
          data-tone="waiting"
          title="Open the one that has waited longest"
          to={{ page: "inspect", invocation_id: oldest.invocation_id }}
        >
          <Icon name="pause" /> {waiting.length} to decide
        </Link>
      )}
      <span class="wb-note wb-clip" title={site.acting_for.principal_id}>
        Acting for {site.acting_for.name} · {site.policy_bundle_ref}
      </span>
    </header>
  );
}

/** Notices what other callers and processes store or decide. */
function useWatch(harness: Harness) {
  const [tick, setTick] = useState(0);
  const version = `${tick} ${harness.revision.value}`;
  const newest = useRead<Row[]>(harness, "runs?limit=1", version);
  const waiting = useRead<Row[]>(harness, "runs?waiting=true", version).found ?? [];
  // From each answer on, so that a slow server is not asked again meanwhile.
  useEffect(() => {
    if (!newest.found && !newest.problem) return;
    const timer = setInterval(() => document.hidden || setTick(tick + 1), POLL_MS);
    return () => clearInterval(timer);
  }, [newest]);
  const mark = newest.found && `${newest.found[0]?.invocation_id} ${waiting.length}`;
  const seen = useRef(mark);
  useEffect(() => {
    if (seen.current) harness.revision.value++;
    seen.current = mark;
  }, [mark, newest.problem]);
  return { waiting, problem: newest.problem };
}
