import { number } from "../model/format";
import type { Match, Page } from "../protocol";
import { useAsking, useSession } from "./context";
import { Icon } from "./Icon";
import { Progress } from "./parts";

/** Moves through a run that is too large to be held whole. */
export function Pager({ page: { first, size, records } }: { page: Page }) {
  const asking = useAsking();
  const [at, pages] = [Math.ceil(first / size), Math.ceil(records / size)];
  const turn = (to: number) => {
    if (to >= 1 && to <= pages) asking.ask({ type: "page", record: (to - 1) * size + 1 });
  };
  const button = (icon: "first" | "back" | "forward" | "last", label: string, to: number) => (
    <button
      class="wb-button wb-quiet"
      aria-label={label}
      title={label}
      aria-disabled={to === at || to < 1 || to > pages}
      onClick={() => turn(to)}
    >
      <Icon name={icon} />
    </button>
  );
  return (
    <div class="wb-toolbar wb-pager" role="group" aria-label="Pages">
      <span class="wb-note">A large run is shown a page at a time.</span>
      <Progress of={asking} />
      <span class="wb-grow" />
      {button("first", "First page", 1)}
      {button("back", "Previous page", at - 1)}
      <label class="wb-counter">
        Page
        <input
          key={at}
          type="number"
          defaultValue={`${at}`}
          onChange={({ currentTarget }) => turn(Math.floor(currentTarget.valueAsNumber))}
        />
        of {number(pages)}
      </label>
      {button("forward", "Next page", at + 1)}
      {button("last", "Last page", pages)}
    </div>
  );
}

/** The way to the matches that the page shown lacks. */
export function OtherPages({ matches }: { matches: Match[] }) {
  const { connection } = useSession();
  const asking = useAsking();
  const { run } = connection;
  const first = run?.head.page?.first;
  const others = first ? matches.filter(({ span }) => !run.tree.nodes.has(span)) : [];
  const next = others.find(({ seq }) => seq > (first ?? 0)) ?? others[0];
  if (!next) return null;
  return (
    <div class="wb-toolbar">
      <button class="wb-link" onClick={() => asking.ask({ type: "page", record: next.seq })}>
        {number(others.length)} found on other pages: go to the next
      </button>
      <Progress of={asking} />
    </div>
  );
}
