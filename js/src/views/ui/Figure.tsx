import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Job, Report } from "../../renderers/frame";
import { useSession } from "../context";
import { Icon } from "../Icon";
import { Problem } from "./basics";
import { type Renderer, scriptOf } from "./scripts";
import { onThemeChange, themeAt } from "./theme";

/** The frame has no origin and no network, so what it draws can't reach the page or an address. */
const PAGE = `<!doctype html>
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:;
  font-src data:; script-src 'unsafe-inline' 'unsafe-eval'; style-src 'unsafe-inline'">
<body style="margin: 0; overflow: hidden">
<script>
addEventListener("message", ({ source, data }) => source === parent && (0, eval)(data.script));
<\u002fscript>`;
const MAX_HEIGHT = 10_000;

interface Props {
  renderer: Renderer;
  content: unknown;
  /** As in "This chart can't be drawn". */
  what: string;
}

/** A chart, diagram or formula. Its library is fetched when it first comes near the screen. */
export function Figure({ renderer, content, what }: Props) {
  const { connection } = useSession();
  const box = useRef<HTMLDivElement>(null);
  const frame = useRef<HTMLIFrameElement>(null);
  const [script, setScript] = useState<string | null>(null);
  const [report, setReport] = useState<Partial<Report>>({});
  const post = (message: Job | { script: string | null }) =>
    frame.current?.contentWindow?.postMessage(message, "*");
  const isNear = useRef(false);
  const due = useRef<Job["content"]>();
  // Out of sight a frame may not be laid out, and all that it measured would be nothing.
  const drawIfDue = () => {
    if (!box.current || !isNear.current || due.current === undefined) return;
    post({ content: due.current, theme: themeAt(box.current) });
    due.current = undefined;
  };
  const draw = () => {
    due.current = content;
    drawIfDue();
  };

  useLayoutEffect(() => {
    let asked = false;
    const sight = new IntersectionObserver(
      (entries) => {
        isNear.current = !!entries.at(-1)?.isIntersecting;
        drawIfDue();
        if (asked || !entries.some(({ isIntersecting }) => isIntersecting)) return;
        asked = true;
        scriptOf(renderer, connection).then(setScript, ({ message }: Error) =>
          setReport({ problem: message }),
        );
      },
      { rootMargin: "400px" },
    );
    const hear = ({ source, data }: MessageEvent<Report>) => {
      if (!source || source !== frame.current?.contentWindow) return;
      setReport(({ height, problem }) => ({
        // A frame without height is never laid out again, so it could not grow back.
        height: data.problem ? 0 : Math.min(data.height, MAX_HEIGHT) || height || 1,
        problem: data.problem === undefined ? problem : data.problem,
      }));
    };
    if (box.current) sight.observe(box.current);
    addEventListener("message", hear);
    return () => {
      sight.disconnect();
      removeEventListener("message", hear);
    };
  }, []);
  useEffect(() => (script ? onThemeChange(draw) : undefined), [script, content]);
  useEffect(() => void (script && draw()), [JSON.stringify(content)]);

  const { height = 0, problem } = report;
  const state = problem === undefined ? "loading" : problem === null ? "drawn" : "failed";
  return (
    <div class="wb-ui-figure" ref={box} data-state={state}>
      {state === "loading" && (
        <span class="wb-note wb-waiting" role="status">
          <Icon name="running" /> Drawing the {what}…
        </span>
      )}
      {state === "failed" && <Problem title={`This ${what} can't be drawn`}>{problem}</Problem>}
      {script && (
        <iframe
          ref={frame}
          title={what}
          sandbox="allow-scripts"
          srcdoc={PAGE}
          style={{ height }}
          onLoad={() => {
            post({ script });
            draw();
          }}
        />
      )}
    </div>
  );
}
