import { useEffect } from "preact/hooks";
import { isOwnCode } from "../../model/code";
import { plural } from "../../model/format";
import type { CodePlace, Locals, SpanRow } from "../../protocol";
import { CommandStatus, useCommand } from "../commands";
import { useSession } from "../context";
import { Copy } from "../Copy";
import { Section } from "../parts";
import { Value } from "../Value";

interface Props {
  span: SpanRow;
  place: CodePlace;
}

export function SpanCode(props: Props) {
  return (
    <Section title="Code">
      <Line {...props} />
    </Section>
  );
}

export function FailedAt({ span, place }: Props) {
  return (
    <>
      <Line span={span} place={place} />
      {!useSession().host.readOnly && (
        <Section key={span.id} title="Local variables" closed>
          <Variables span={span.id} />
        </Section>
      )}
    </>
  );
}

function Line({ span, place }: Props) {
  const { openCode } = useSession().host;
  return (
    <div class="wb-source-line">
      {openCode && isOwnCode(place) ? (
        <button class="wb-link" title="Open it at this line" onClick={() => openCode(place, span)}>
          {place.text}
        </button>
      ) : (
        <span class="wb-faint">{place.text}</span>
      )}
      {place.source && <code>{place.source}</code>}
    </div>
  );
}

/** Asked for only once they are opened, since that runs the objects' own `repr`. */
function Variables({ span }: { span: string }) {
  const { connection } = useSession();
  const command = useCommand<Locals>();
  useEffect(() => command.send({ type: "locals", span }), []);
  if (command.state === "unowned") {
    return <p class="wb-note">They are never stored, and this run’s workbench has closed.</p>;
  }
  if (!command.result) return <CommandStatus of={command} doing="Reading them" />;
  const { variables, more } = command.result;
  const call = `wb.get_run(${JSON.stringify(connection.run?.head.run?.id)}).debug(${JSON.stringify(span)})`;
  return (
    <div class="wb-locals">
      {Object.keys(variables).length > 0 ? (
        <Value value={variables} />
      ) : (
        <p class="wb-note">It had none.</p>
      )}
      {more > 0 && <p class="wb-note">The debugger has {plural(more, "more variable")}.</p>}
      <Copy worded label="Copy run.debug(…)" text={() => call} />
    </div>
  );
}
