// The ways from the Experiments view to a trial's run, and back.
import { batch } from "@preact/signals";
import { useLayoutEffect } from "preact/hooks";
import { type ExperimentsPlace, FIRST_PLACE } from "../../model/experiments";
import type { Session } from "../../model/session";
import type { ExperimentTable } from "../../protocol";
import { useSession } from "../context";
import { Icon } from "../Icon";

export function move({ experiments }: Session, change: Partial<ExperimentsPlace>): void {
  experiments.value = { ...experiments.peek(), ...change };
}

/** The table's choices are fixed first, since its defaults follow the run shown. */
export async function visit(
  session: Session,
  { experiment, others }: ExperimentTable,
  going: NonNullable<ExperimentsPlace["going"]>,
): Promise<string | null> {
  const head = session.connection.run?.head;
  const { from } = session.experiments.peek();
  const run = from ? from.run : head?.following ? null : (head?.run?.id ?? null);
  move(session, { experiment, others, going, from: { run, query: session.query.peek() } });
  const answer = await session.connection.ask({ type: "open", run: going.run });
  if (answer.type !== "refusal") return null;
  move(session, { going: null, from });
  return answer.message;
}

/** Chooses the view when the cockpit comes to another run. */
export function useArrival(): void {
  const session = useSession();
  const { run } = session.connection;
  const row = run?.head.run;
  const { going } = session.experiments.value;
  useLayoutEffect(() => {
    if (!run || !row?.name || session.host.readOnly) return;
    const place = session.experiments.peek();
    const show = (view: "spans" | "transcript" | "experiments") => {
      if (session.offers(view)) session.view.value = view;
    };
    batch(() => {
      move(session, { at: row.id });
      if (place.from && row.id !== place.at && row.id !== going?.run && row.role !== "trial") {
        move(session, { from: null, going: null }); // The trial was left by another way.
        if (session.host.view) show("experiments");
      }
      if (going?.run === row.id) {
        const hasTurns = going.show !== "rerun" && (run.head.loading || run.transcript.turn(1));
        if (session.view.peek() === "experiments") session.query.value = "";
        show(hasTurns ? "transcript" : "spans");
        // A rerun is compared with its trial once it has ended.
        if (going.show === "rerun" && row.status === "running") return;
        if (going.against && !run.head.failure) session.comparing.value = going.against;
        if (going.show === "diff") session.comparing.value = going.against ?? false;
        move(session, { going: null });
      } else if (row.id === place.at) return;
      else if (row.role === "experiment" && row.id !== place.opened) {
        const { score, case: chosen, part } = place;
        const kept = { score, case: chosen, part, at: row.id, opened: row.id };
        session.experiments.value = { ...FIRST_PLACE, ...kept };
        if (!run.tree.nodes.has(session.span.peek() ?? "")) show("experiments");
      } else if (row.role === "experiment") show("experiments");
      else if (place.at && session.view.peek() === "experiments") {
        // A case that is being read is not taken away by a newer run.
        if (!(run.head.following && (place.case || row.role))) show("spans");
      }
    });
  }, [row?.id, row?.name, row?.status, going]);
}

export function BackToExperiments() {
  const session = useSession();
  const { connection, experiments, view, comparing, host } = session;
  const role = connection.run?.head.run?.role;
  const isThere = view.value === "experiments" && !comparing.value;
  if (!role || role === "experiment" || isThere || host.readOnly) return null;
  if (!session.offers("experiments")) return null;
  const back = async () => {
    const { from } = experiments.peek();
    const show = () =>
      batch(() => {
        view.value = "experiments";
        comparing.value = false;
        session.query.value = from?.query ?? "";
        move(session, { from: null, going: null, at: connection.run?.head.run?.id ?? null });
      });
    if (from) await connection.ask({ type: "open", run: from.run });
    show();
  };
  return (
    <button class="wb-button" aria-label="Back to the experiments" onClick={back}>
      <Icon name="back" />
      <Icon name="experiments" /> <span class="wb-header-word">Experiments</span>
    </button>
  );
}
