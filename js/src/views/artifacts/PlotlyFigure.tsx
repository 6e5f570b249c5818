import type { ComponentChildren } from "preact";
import { useEffect, useState } from "preact/hooks";
import { unfenced } from "../../model/content/kind";
import { useAsking } from "../context";
import { Progress } from "../parts";

/** The frame has no origin and no network, so a figure can't reach the page or load an address. */
const PAGE = `<!doctype html>
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data: blob:;
  script-src 'unsafe-inline' 'unsafe-eval'; style-src 'unsafe-inline'">
<body style="margin: 0; overflow: hidden; font: 13px system-ui">
<div id="plot" style="height: 100vh"></div>
<script>
addEventListener("click", (event) => event.target.closest("a") && event.preventDefault(), true);
addEventListener("message", async ({ source, data: { script, json } }) => {
  if (source !== parent) return;
  try {
    (0, eval)(script);
    const { data, layout } = JSON.parse(json);
    // In the side panel, a legend beside the plot would leave it no room.
    const legend = { orientation: "h", yref: "container", y: 0, yanchor: "bottom" };
    if (innerWidth < 420) layout.legend = { ...legend, ...layout.legend };
    const margin = { t: 50, r: 20, b: 40, l: 50, ...layout.margin };
    const fitted = { ...layout, margin, width: null, height: null };
    await Plotly.newPlot("plot", data, fitted, { responsive: true, displayModeBar: false });
  } catch (error) {
    document.body.textContent = "This figure can't be drawn here: " + error.message;
  }
});
<\u002fscript>`;

/** Plotly's own script, which is fetched once for the page. */
let library: string | null = null;

/** `children` stand in for it until, or unless, the script arrives. */
export function PlotlyFigure({ json, children }: { json: string; children?: ComponentChildren }) {
  const asking = useAsking();
  const [script, setScript] = useState(library);
  const { answer } = asking;
  useEffect(() => {
    if (answer?.type === "data") setScript((library = String(answer.data)));
    else if (!script && !answer) asking.ask({ type: "plotly" });
  }, [answer]);
  if (!script) {
    return (
      <>
        <Progress of={asking} />
        {children}
      </>
    );
  }
  return (
    <iframe
      class="wb-figure"
      title="Plotly figure"
      sandbox="allow-scripts"
      srcdoc={PAGE}
      onLoad={({ currentTarget }) => {
        currentTarget.contentWindow?.postMessage({ script, json: unfenced(json) }, "*");
      }}
    />
  );
}
