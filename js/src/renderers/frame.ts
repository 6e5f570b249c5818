// What every renderer does inside its sandboxed frame. `views/ui/Figure.tsx` is the other end.

/** Colours are `#rrggbb`. */
export interface Theme {
  dark: boolean;
  page: string;
  ink: string;
  faint: string;
  line: string;
  font: string;
}

export interface Job<Content = unknown> {
  content: Content;
  theme: Theme;
}

export interface Report {
  height: number;
  /** Why the last job failed. Null once one is drawn. */
  problem?: string | null;
}

export const SERIES = ["#3b8fed", "#dd8a1a", "#14a89a", "#8b6cf0", "#e5609a", "#6aa832", "#8492a6"];

export function addStyles(textContent: string): void {
  document.head.append(Object.assign(document.createElement("style"), { textContent }));
}

/** Draws the newest job that the parent has sent, and again when the frame's width changes. */
export function serve<Content>(draw: (stage: HTMLElement, job: Job<Content>) => unknown): void {
  // The library is in, so from here on no script element, handler or address can run.
  const lock = { httpEquiv: "Content-Security-Policy", content: "script-src 'unsafe-eval'" };
  document.head.append(Object.assign(document.createElement("meta"), lock));
  for (const type of ["click", "auxclick"]) {
    const stay = (event: Event) => (event.target as Element).closest("a") && event.preventDefault();
    addEventListener(type, stay, true);
  }
  const stage = document.body.appendChild(document.createElement("main"));
  stage.style.overflow = "auto hidden";
  let [job, drawn, width] = [null, null, 0] as [Job<Content> | null, Job<Content> | null, number];
  let turn = Promise.resolve();

  const report = (problem?: string | null) =>
    parent.postMessage({ height: stage.offsetHeight, problem } satisfies Report, "*");
  const update = async () => {
    if (!job || (job === drawn && width === innerWidth)) return;
    [drawn, width] = [job, innerWidth];
    Object.assign(document.body.style, { color: job.theme.ink, font: `13px ${job.theme.font}` });
    stage.style.scrollbarColor = `${job.theme.line} transparent`;
    try {
      await draw(stage, job);
      report(null);
    } catch (error) {
      stage.replaceChildren();
      report(error instanceof Error ? error.message : String(error));
    }
  };
  addEventListener("message", ({ source, data }) => {
    if (source !== parent || !data.theme) return;
    job = data;
    turn = turn.then(update);
  });
  addEventListener("resize", () => (turn = turn.then(update)));
  new ResizeObserver(() => drawn && report()).observe(stage);
}
