import type { ComponentChildren } from "preact";
import { useAsking, useSession } from "../context";
import { Icon } from "../Icon";
import { Progress } from "../parts";

export function RunLink({ run, children }: { run: string; children: ComponentChildren }) {
  const opening = useAsking();
  return (
    <>
      <button
        class="wb-chip"
        disabled={useSession().host.readOnly}
        onClick={() => opening.ask({ type: "open", run })}
      >
        <Icon name="agent" />
        <span>{children}</span>
      </button>
      <Progress of={opening} />
    </>
  );
}
