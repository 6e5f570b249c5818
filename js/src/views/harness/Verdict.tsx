// An invocation's outcome, checks and citations. These need no session, so any page can show them.
import type { ComponentChildren } from "preact";
import { addTo } from "../../model/collections";
import { number } from "../../model/format";
import { brokenIn, type Check, CHECKS, type Citation, RULES } from "../../model/verdict";
import type { Verdict } from "../../model/verdict";
import { Icon, type IconName } from "../Icon";
import { Some } from "../parts";

const TITLES = { policy: "Policy", input: "Input", grounding: "Grounding", sources: "Sources" };

const LOOKS = new Map<string, [IconName, tone: string]>([
  ["succeeded", ["ok", "good"]],
  ["passed", ["ok", "good"]],
  ["approved", ["ok", "plain"]],
  ["failed", ["error", "bad"]],
  ["referred", ["pause", "waiting"]],
  ["suspended", ["pause", "waiting"]],
]);
const look = (state: string) => LOOKS.get(state) ?? (["interrupted", "plain"] as const);

const LABELS = new Map([
  ["observed", ["good", "The harness itself recorded this source"]],
  ["self-reported", ["waiting", "Only the agent says that it fetched this"]],
  ["unsupported", ["bad", "Nothing in the trace backs this"]],
]);

export function OutcomeBadge({
  status,
  children,
}: {
  status: string;
  children?: ComponentChildren;
}) {
  const [icon, tone] = look(status);
  return (
    <span class="wb-status wb-toned" data-tone={tone}>
      <Icon name={icon} /> {children ?? status}
    </span>
  );
}

/** The four checks on one line, with the ids of the rules that were broken. */
export function CheckMarks({ verdict }: { verdict: Verdict }) {
  return (
    <span class="wb-check-marks">
      {CHECKS.map((check) => {
        const { state } = verdict.checks[check];
        const [icon, tone] = look(state);
        return (
          <span class="wb-toned" data-tone={tone}>
            <Icon name={icon} label={state} /> {TITLES[check]}{" "}
            <b>{brokenIn(verdict, check).join(" ")}</b>
          </span>
        );
      })}
    </span>
  );
}

/** Why an answer was refused, in words. */
export function BrokenRules({ verdict: { broken } }: { verdict: Verdict }) {
  if (broken.length === 0) return null;
  return (
    <div class="wb-failure">
      Its answer was withheld, because {broken.length > 1 ? "these rules were" : "this rule was"}{" "}
      not met:
      <ul class="wb-broken-rules">
        {broken.map((rule) => (
          <li key={rule}>
            {RULES.get(rule)} <span class="wb-faint">({rule})</span>
          </li>
        ))}
      </ul>
    </div>
  );
}

export function Checks({ verdict }: { verdict: Verdict }) {
  const { agent, principal, problem, withheld, code } = verdict;
  const explained = CHECKS.some((check) => verdict.checks[check].state === "failed");
  return (
    <div class="wb-checks">
      <p class="wb-note wb-text">
        {agent}, acting for {principal}
      </p>
      {problem && !explained && (
        <p class={verdict.status === "failed" ? "wb-failure" : "wb-quote"}>
          <b>{code}</b> <span class="wb-text">{problem}</span>
        </p>
      )}
      <dl>
        {CHECKS.map((check) => (
          <CheckRow verdict={verdict} check={check} />
        ))}
      </dl>
      {withheld && (
        <p class="wb-note">The answer is withheld. Its record has it in withheld.json.</p>
      )}
    </div>
  );
}

function CheckRow({ verdict, check }: { verdict: Verdict; check: Check }) {
  const { state, rules, violations } = verdict.checks[check];
  const [icon, tone] = look(state);
  return (
    <>
      <dt class="wb-toned" data-tone={tone}>
        <Icon name={icon} label={state} /> {TITLES[check]}
      </dt>
      <dd>
        <span class="wb-rules">
          <span class="wb-text">{summary(verdict, check)}</span>
          {state !== "skipped" &&
            rules.map((rule) => <Rule id={rule} broken={verdict.broken.includes(rule)} />)}
        </span>
        <Some of={violations} step={5}>
          {(violation) => (
            <span class="wb-violation wb-text">
              <b>{violation.slice(0, 2)}</b>
              {violation.slice(2)}
            </span>
          )}
        </Some>
      </dd>
    </>
  );
}

function summary(verdict: Verdict, check: Check): string {
  const { state } = verdict.checks[check];
  const { profile, actionClass, approvedBy, approvalReason, verified, unresolved } = verdict;
  if (state === "skipped") return check === "input" ? "Not reached" : "No answer to check";
  if (check === "grounding") return `Mode ${verdict.mode}`;
  if (check === "sources") {
    if (state === "passed" && verified.length + unresolved.length === 0) return "None to look up";
    return `${number(verified.length)} verified, ${number(unresolved.length)} unresolved`;
  }
  if (state === "failed") return verdict.problem;
  if (check === "input") return `A valid ${verdict.inputClass}`;
  if (state === "referred") return `Under ${profile}, ${actionClass} needs approval`;
  if (!approvedBy) return `${profile} permits ${actionClass}`;
  return `Approved by ${approvedBy}, under ${profile}${approvalReason && `: ${approvalReason}`}`;
}

function Rule({ id, broken }: { id: string; broken: boolean }) {
  const title = `${broken ? "Broken" : "Holds"}: ${RULES.get(id) ?? id}`;
  return (
    <span class="wb-tag wb-toned" data-tone={broken ? "bad" : "plain"} title={title}>
      {broken && <Icon name="close" label="broken" />}
      {id}
    </span>
  );
}

export function CitationLabel({ label }: { label: string }) {
  const [tone, meaning] = LABELS.get(label) ?? [];
  return (
    <span class="wb-tag wb-toned" data-tone={tone} title={meaning}>
      {label}
    </span>
  );
}

/** `link` draws a citation's source as a link to what backs it, where the page has that. */
export function Citations(props: {
  verdict: Verdict;
  link?(citation: Citation, name: string): ComponentChildren;
}) {
  const { verdict, link } = props;
  // An answer often cites a source both as a whole and in one of its parts.
  const sources = new Map<string, Citation[]>();
  for (const each of verdict.citations) addTo(sources, `${each.source} ${each.hash}`, each);
  return (
    <div class="wb-citations">
      <Some of={[...sources.values()]} step={10}>
        {(citations) => {
          const first = citations[0] as Citation;
          const isInput = first.source === `input:${verdict.invocation}`;
          const places = citations.map(({ path }) => path).join(", ");
          return (
            <div>
              {link?.(first, isInput ? "The input" : first.source) ||
                (isInput ? <span>The input</span> : <code>{first.source}</code>)}
              <CitationLabel label={first.label} />
              <span class="wb-note wb-clip" title={`${places}\nsha256 ${first.hash}`}>
                {places}
              </span>
            </div>
          );
        }}
      </Some>
    </div>
  );
}
