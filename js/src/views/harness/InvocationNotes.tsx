import { isRecord } from "../../model/values";
import type { Citation } from "../../model/verdict";
import type { EventRow, SpanDetail, SpanRow } from "../../protocol";
import { useSession } from "../context";
import { kindIcon } from "../Icon";
import { Jump, Progress, Section } from "../parts";
import { useVerdictEvent, useWholeVerdict } from "./recorded";
import { RunLink } from "./RunLink";
import { Checks, CitationLabel, Citations } from "./Verdict";

/** For a span's details: the verdict on an invocation's root, and what cites another span. */
export function InvocationNotes({ span, detail }: { span: SpanRow; detail?: SpanDetail }) {
  const event = useVerdictEvent();
  if (!event) return null;
  if (event.span === span.id) return <Judged event={event} />;
  const child = isRecord(detail?.attributes) && detail.attributes["dd.run_id"];
  return (
    <div class="wb-chips">
      {typeof child === "string" && <RunLink run={child}>Open the child’s run</RunLink>}
      <CitedBy event={event} span={span.id} />
    </div>
  );
}

function Judged({ event }: { event: EventRow }) {
  const session = useSession();
  const { verdict, asking } = useWholeVerdict(event);
  if (!verdict) return <Progress of={asking} />;
  const link = ({ span }: Citation, name: string) => {
    const row = span !== event.span && session.connection.run?.tree.get(span)?.row;
    return (
      row && (
        <Jump to="spans" icon={kindIcon(row.kind)} onJump={() => session.showSpan(span)}>
          {name}
        </Jump>
      )
    );
  };
  return (
    <>
      <Section title="Checks">
        <Checks verdict={verdict} />
      </Section>
      {verdict.citations.length > 0 && (
        <Section title="Citations">
          <Citations verdict={verdict} link={link} />
        </Section>
      )}
    </>
  );
}

function CitedBy({ event, span }: { event: EventRow; span: string }) {
  const session = useSession();
  const cited = useWholeVerdict(event).verdict?.citations.filter((each) => each.span === span);
  if (!cited?.[0]) return null;
  return (
    <>
      <Jump to="spans" icon="agent" onJump={() => session.showSpan(event.span as string)}>
        cited in {cited.map(({ path }) => path).join(", ")}
      </Jump>
      <CitationLabel label={cited[0].label} />
    </>
  );
}
