import type { ComponentChildren } from "preact";
import { type Commanding, useCommand } from "./commands";
import { useSession } from "./context";
import { Icon } from "./Icon";

/** A command that changes the real memory or artifacts, which a run that has ended won't show. */
export function useSteering<Result = null>(): Commanding<Result> {
  const { connection } = useSession();
  const commanding = useCommand<Result>();
  const send: typeof commanding.send = (command) => {
    const { run, following } = connection.run?.head ?? {};
    // The change is recorded in a later run, which would take the place of its result.
    if (following && run && run.status !== "running") {
      void connection.ask({ type: "open", run: run.id });
    }
    commanding.send(command);
  };
  return { ...commanding, send };
}

export const useHasEnded = () => useSession().connection.run?.head.run?.status !== "running";

/** Says what such a command changed. */
export function Changed({ children }: { children: ComponentChildren }) {
  return (
    <p class="wb-changed wb-text" role="status">
      <Icon name="ok" /> {children}{" "}
      {useHasEnded() && (
        <span class="wb-faint">This run had ended, so it still shows how things were.</span>
      )}
    </p>
  );
}
