import type { ComponentChildren } from "preact";
import { useEffect, useLayoutEffect, useMemo, useRef } from "preact/hooks";
import * as format from "../../model/format";
import { Icon } from "../../views/Icon";
import { Empty } from "../../views/parts";
import type { Spot } from "./bookmark";
import { Causes } from "./Causes";
import { Connecting, Glyph, Nothing, Notice } from "./parts";
import type { ListedRun } from "./protocol";
import {
  ANY_RUN,
  filtered,
  isFiltered,
  isTrial,
  matching,
  orderOf,
  type Query,
  sorted,
} from "./query";
import { type Querying, RunFilters } from "./RunFilters";
import { RunLine } from "./RunLine";
import { ROWS_AT_FIRST, type RunList } from "./runs";
import { LONGEST_TEXT, phraseOf } from "./search";
import type { PanelState } from "./state";
import type { Target } from "./surroundings";

const TYPING_MS = 300;
const COLUMNS = ["Name", "Started", "Duration", "Spans", "Errors", "Tokens", "Cost"];

interface Props {
  state: PanelState;
  target: Target;
  onOpen(run: string, at: Spot): void;
  /** Beside the search box. */
  children?: ComponentChildren;
}

export function RunBrowser({ state, target, onOpen, children }: Props) {
  const { server } = state.app;
  const list = state.listOf(target);
  const scroller = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    const end = new AbortController();
    list.start(server, target, end.signal);
    return () => end.abort();
  }, []);
  const query = state.queryOf(target);
  const { candidates, found, runs, matchOf } = useRuns(list, query);
  const searchBox = useRef<HTMLInputElement>(null);
  const [source, total] = [list.source.value, list.total.value];
  useLayoutEffect(() => scroller.current?.scrollTo(0, list.scrollTop), [query, !runs.length]);

  if (total === null && source?.store && !source.problem && !list.lost.value) return <Connecting />;
  if (!total)
    return <Nothing source={source} lost={list.lost.value} place={target} app={state.app} />;

  const onChange = (change: Partial<Query>) => {
    list.scrollTop = 0;
    list.rowsShown.value = ROWS_AT_FIRST;
    state.setQuery(target, { ...query, ...change });
  };
  const clear = () => {
    onChange({ ...ANY_RUN, sort: query.sort, reversed: query.reversed });
    searchBox.current?.focus();
  };
  const noteScroll = () => (list.scrollTop = scroller.current?.scrollTop ?? list.scrollTop);
  const open = (run: ListedRun) => {
    noteScroll(); // The event of the last scroll may come only when the list has gone.
    const match = matchOf(run);
    const { span, seq } = match ?? { span: run.error_span, seq: run.error_seq };
    onOpen(run.id, { span, seq, text: match ? query.text : "" });
  };
  const rename = (id: string, name: string) =>
    state.attempt(() => server.request("PATCH", `runs/${id}`, target, { name }));
  const remove = async (id: string) => {
    if (!(await state.attempt(() => server.request("DELETE", `runs/${id}`, target)))) return;
    state.leaveDeleted(target, id);
    searchBox.current?.focus();
  };
  const searchAgain = () => {
    list.search.forgetRunning();
    list.search.cover(phraseOf(query.text), candidates);
  };
  const shown = list.rowsShown.value;
  const problems = [list.scoresProblem.value, list.search.problem.value];
  const unsearched = phraseOf(query.text)
    ? candidates.filter((run) => matchOf(run) === undefined).length
    : 0;

  return (
    <section class="wb-runs" aria-label="Runs" onKeyDown={moveBetweenRuns}>
      {list.lost.value && <Notice>No longer connected to {state.peer}. Trying again.</Notice>}
      {problems.map((problem) => problem && <Notice>{problem}</Notice>)}
      <div class="wb-toolbar">
        <span class="wb-run-search">
          <label class="wb-search">
            <Icon name="search" />
            <input
              ref={searchBox}
              type="search"
              placeholder="Search names and text"
              aria-label="Search runs"
              maxLength={LONGEST_TEXT}
              value={query.text}
              onInput={(event) => onChange({ text: event.currentTarget.value })}
              onKeyDown={({ key }) => key === "Enter" && searchAgain()}
            />
          </label>
          {children}
        </span>
        <RunFilters list={list} query={query} onChange={onChange} />
      </div>
      <Causes list={list} runs={found} query={query} onChange={onChange} />
      {unsearched > 0 && <Searching list={list} left={unsearched} of={candidates.length} />}
      {runs.length === 0 ? (
        <Empty icon="search" title={unsearched ? "No match so far" : "No run matches"} />
      ) : (
        <div ref={scroller} class="wb-run-list" onScroll={noteScroll}>
          <Columns query={query} onChange={onChange} />
          {runs.slice(0, shown).map((run) => (
            <RunLine
              key={run.id}
              run={run}
              scores={list.scores.value.get(run.id)}
              match={matchOf(run)}
              query={query}
              current={run.id === state.chosenRun(target)}
              onOpen={() => open(run)}
              onRename={(name) => rename(run.id, name)}
              onDelete={() => remove(run.id)}
            />
          ))}
          {runs.length > shown && (
            <button class="wb-link" onClick={() => (list.rowsShown.value += 2 * ROWS_AT_FIRST)}>
              Show more ({format.number(runs.length - shown)} left)
            </button>
          )}
        </div>
      )}
      <div class="wb-run-count">
        <Counts list={list} shown={runs.length} total={total} hidesTrials={!isFiltered(query)} />
        {isFiltered(query) && (
          <button class="wb-link" onClick={clear}>
            Clear filters
          </button>
        )}
      </div>
    </section>
  );
}

/** `candidates` pass the filters, `found` the search too, and `runs` the cause as well. */
function useRuns({ runs: listed, scores: scored, search }: RunList, query: Query) {
  const [all, scores, results] = [listed.value, scored.value, search.results.value];
  const candidates = useMemo(() => {
    const scoresOf = ({ id }: ListedRun) => scores.get(id);
    return sorted(filtered(all.values(), query, scoresOf), query, scoresOf);
  }, [all, scores, query]);
  const phrase = phraseOf(query.text);
  const isCurrent = phrase === search.text.value;
  useEffect(() => {
    if (isCurrent) search.cover(phrase, candidates);
  }, [isCurrent, candidates, results, search.paused.value, search.connections.value]);
  useEffect(() => {
    const timer = setTimeout(() => isCurrent || search.cover(phrase, []), TYPING_MS);
    return () => clearTimeout(timer);
  }, [phrase]);
  return useMemo(() => {
    const matchOf = ({ id }: ListedRun) => (isCurrent ? results.get(id) : undefined);
    const found = matching(candidates, query.text, matchOf);
    const runs = query.cause ? found.filter(({ cause }) => cause === query.cause) : found;
    return { candidates, found, runs, matchOf };
  }, [candidates, results, isCurrent]);
}

function Searching({ list: { search }, left, of }: { list: RunList; left: number; of: number }) {
  const paused = search.paused.value;
  return (
    <div class={paused ? "wb-run-progress" : "wb-run-progress wb-waiting"}>
      <span class="wb-clip">
        {!paused && <Icon name="running" />} Searched {format.number(of - left)} of{" "}
        {format.number(of)}
      </span>
      <button
        class="wb-link"
        onClick={() => (paused ? (search.paused.value = false) : search.pause())}
      >
        {paused ? "Go on" : "Stop"}
      </button>
    </div>
  );
}

function Columns({ query, onChange }: Querying) {
  const { by, descending } = orderOf(query);
  const sortBy = (sort: string) =>
    onChange({ sort, reversed: sort === by && !query.reversed ? "yes" : "" });
  return (
    <div class="wb-run-head" role="group" aria-label="Columns">
      {COLUMNS.map((title) => (
        <button key={title} aria-pressed={title === by} onClick={() => sortBy(title)}>
          {title} {title === by && <Glyph name={descending ? "down" : "up"} />}
        </button>
      ))}
    </div>
  );
}

function Counts(props: { list: RunList; shown: number; total: number; hidesTrials: boolean }) {
  const { list, shown, total } = props;
  const [runs, store] = [list.runs.value, list.source.value?.store];
  const unread = useMemo(
    () => [...runs.values()].filter(({ spans, problem }) => spans === null && !problem).length,
    [runs],
  );
  const trials = useMemo(() => [...runs.values()].filter(isTrial).length, [runs]);
  if (props.hidesTrials && trials > 0) {
    return (
      <span class="wb-clip" role="status" title={store ?? undefined}>
        {format.plural(shown, "run")}. A search also finds {format.plural(trials, "trial")}.
      </span>
    );
  }
  return (
    <span class="wb-clip" role="status" title={store ?? undefined}>
      {shown < total && `${format.number(shown)} of `}
      {format.plural(total, "run")}
      {unread > 0 ? `, ${format.number(unread)} still being read` : ` in ${store}`}
    </span>
  );
}

function moveBetweenRuns(event: KeyboardEvent): void {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const section = event.currentTarget as HTMLElement;
  const stops = [...section.querySelectorAll<HTMLElement>("[type=search], .wb-run-open")];
  const at = stops.indexOf(event.target as HTMLElement);
  if (!step || at < 0) return;
  event.preventDefault();
  stops[at + step]?.focus();
}
