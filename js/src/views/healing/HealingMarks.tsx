import { useSession } from "../context";
import { Icon } from "../Icon";
import { Some } from "../parts";
import { describeIncident, type Incident, incidentsIn } from "../../model/incidents";

const MOST_TAGS = 2;

function useIncidents(span: string): Incident[] {
  return incidentsIn(useSession().connection.run?.bySpan.events.get(span) ?? []);
}

export function HealingTag({ incident }: { incident: Incident }) {
  return (
    <span class="wb-tag wb-healing" data-grave={incident.grave} title={describeIncident(incident)}>
      <Icon name="healing" /> {incident.label}
    </span>
  );
}

/** For a row of the span tree. */
export function HealingTags({ span }: { span: string }) {
  const latest = useIncidents(span).slice(-MOST_TAGS);
  return (
    <>
      {latest.map((incident) => (
        <HealingTag incident={incident} />
      ))}
    </>
  );
}

/** For a span's details. */
export function HealingNotes({ span }: { span: string }) {
  return (
    <Some of={useIncidents(span)} step={3}>
      {({ title, what, done, grave }) => (
        <div class="wb-healing wb-incident" role="note" data-grave={grave}>
          <b>
            <Icon name="healing" /> {title}
          </b>
          <span class="wb-text">{what}</span>
          <span class="wb-text wb-faint">{done}</span>
        </div>
      )}
    </Some>
  );
}
