import { type Loader, logger, parse, View } from "vega";
import { expressionInterpreter } from "vega-interpreter";
import { compile, type Config, type TopLevelSpec } from "vega-lite";
import { Handler } from "vega-tooltip";
import { addStyles, SERIES, serve, type Theme } from "./frame";

let view: View | undefined;

function config({ dark, ink, faint, line, font }: Theme): Config {
  const words = { labelColor: faint, titleColor: faint, labelFontSize: 11, titleFontSize: 11 };
  return {
    background: "transparent",
    font,
    view: { stroke: null, continuousHeight: 200 },
    title: { color: ink, subtitleColor: faint, anchor: "start", fontSize: 13, fontWeight: 600 },
    axis: { ...words, titleFontWeight: 400, domainColor: line, gridColor: line, tickColor: line },
    legend: { ...words, titleFontWeight: 400 },
    header: words,
    mark: { color: SERIES[0] },
    text: { color: ink },
    rule: { color: faint },
    range: { category: SERIES, heatmap: dark ? ["#17293f", "#7db8ff"] : ["#e3effd", "#1560b8"] },
  };
}

/** It loads nothing but a picture that the spec itself holds. */
function offline(refused: string[]): Loader {
  const refuse = (address: string) => {
    refused.push(address);
    return Promise.reject(new Error("Not loaded"));
  };
  return {
    load: refuse,
    http: refuse,
    file: refuse,
    sanitize: (href, { context }) =>
      context === "image" && href.startsWith("data:image/")
        ? Promise.resolve({ href })
        : Promise.reject(new Error("Not followed")),
  };
}

addStyles("main > svg { display: block } .vega-bind { padding: 2px 0 }");
serve<Record<string, unknown>>(async (stage, { content, theme }) => {
  const single = "mark" in content || "layer" in content;
  const { row, column, facet } = (content.encoding ?? {}) as Record<string, unknown>;
  const fills =
    single && !(row || column || facet) && (content.width ?? "container") === "container";
  const fitted = fills && { width: innerWidth, autosize: { type: "fit-x", contains: "padding" } };
  const lite = { ...content, ...fitted } as TopLevelSpec;
  const { spec } = compile(lite, { config: config(theme), logger: logger(0) });
  const refused: string[] = [];
  view?.finalize();
  // Expressions are interpreted, so that none is ever turned into script.
  view = new View(parse(spec, undefined, { ast: true }), {
    expr: expressionInterpreter,
    loader: offline(refused),
    logger: logger(0),
    renderer: "svg",
    container: stage,
    hover: true,
    tooltip: new Handler({ theme: theme.dark ? "dark" : "light" }).call,
  });
  let failure: unknown;
  Object.assign(view, { error: (error: unknown) => (failure ??= error) });
  await view.runAsync();
  if (refused[0]) throw new Error(`${refused[0]} is not loaded. Put the data in data.values.`);
  if (failure) throw failure;
});
