import { duration } from "../../model/format";
import { decisionOf, type Pause, placeOf } from "../../model/pauses";
import { useSession } from "../context";
import { Icon } from "../Icon";
import { Some } from "../parts";
import { Value } from "../Value";

/** As far as they had got at the moment that is shown. */
function usePauses(span: string): Pause[] {
  const { connection } = useSession();
  const seq = connection.moment.value ?? Infinity;
  return (connection.run?.all.pauses.bySpan.get(span) ?? [])
    .filter(({ began }) => began.seq <= seq)
    .map((pause) => ((pause.ended?.seq ?? 0) > seq ? { ...pause, ended: undefined } : pause));
}

/** For a row of the span tree. */
export function DecisionTag({ span }: { span: string }) {
  const words = usePauses(span).map((pause) => decisionOf(pause).word);
  const word = words.findLast((each) => !["continued", "stepped"].includes(each)) ?? words[0];
  if (!word) return null;
  return (
    <span class="wb-tag wb-decision">
      <Icon name="pause" /> {word}
    </span>
  );
}

/** For a span's details. */
export function Decisions({ span }: { span: string }) {
  return (
    <Some of={usePauses(span).filter(({ ended }) => ended)} step={3}>
      {(pause) => {
        const { word, given } = decisionOf(pause);
        const waited = (pause.ended?.time ?? 0) - pause.began.time;
        return (
          <div class="wb-decided" role="note">
            <span>
              <Icon name="pause" /> Paused {placeOf(pause)} for {duration(waited)}, and{" "}
              <b>{word}</b>
            </span>
            {Object.keys(given).length > 0 && <Value value={given} />}
          </div>
        );
      }}
    </Some>
  );
}
