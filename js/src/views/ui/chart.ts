// A `chart` is drawn as Vega-Lite.
import { isRecord } from "../../model/values";
import type { ChartData } from "../../protocol/components";

const DATE = /^\d{4}-\d\d(-\d\d)?([T ]\d|$)/;
const CHARACTER_PX = 6;

/** A point is `{x, y}`, `[x, y]` or only a y. A heat map's adds a `value`. */
function point(given: unknown, index: number, { chart_kind, x_axis, y_axis }: ChartData) {
  if (Array.isArray(given)) return { x: given[0], y: given[1], value: given[2] };
  if (!isRecord(given)) return { x: index, y: given, value: undefined };
  const x = given.x ?? given[x_axis ?? "x"] ?? given.label ?? given.name ?? index;
  const y = given.y ?? given[y_axis ?? "y"] ?? (chart_kind === "heatmap" ? null : given.value);
  return { x, y, value: "value" in given ? given.value : given.z };
}

/** Names that don't fit side by side stand upright, since one left out can't be guessed. */
function slant(xs: unknown[]): object {
  const names = [...new Set(xs.map(String))];
  const longest = names.reduce((most, { length }) => Math.max(most, length), 0);
  const crowded = `width < ${names.length * longest * CHARACTER_PX}`;
  return {
    labelAngle: { expr: `${crowded} ? -90 : 0` },
    labelLimit: 100,
  };
}

export function chartSpec(chart: ChartData): object {
  const { chart_kind, series, x_axis, y_axis, config } = chart;
  const values = series.flatMap(({ name, points }) =>
    points.map((given, index) => ({ series: name, index, ...point(given, index, chart) })),
  );
  const shared = { data: { values }, config };
  const named = { type: "nominal", sort: null, axis: { labelAngle: 0, labelOverlap: true } };
  const across = { ...named, axis: { ...named.axis, ...slant(values.map(({ x }) => x)) } };
  const legend = { title: null, orient: "top" };
  const bySeries = { field: "series", type: "nominal", sort: null };
  const several = series.length > 1;
  const y = { field: "y", type: "quantitative", title: y_axis };
  const tooltip = [
    { field: "series" },
    { field: "x", title: x_axis ?? "x" },
    { field: "y", title: y_axis ?? "y" },
  ];

  if (chart_kind === "pie") {
    const color = { field: "x", type: "nominal", sort: null, title: x_axis };
    const mark = { type: "arc", innerRadius: 48, padAngle: 0.02, cornerRadius: 2 };
    const theta = { field: "y", type: "quantitative" };
    const column = several ? { ...bySeries, title: null } : undefined;
    const resolve = { scale: { theta: "independent" } };
    const size = { width: 170, height: 170 };
    const encoding = { theta, color, column, tooltip, order: { field: "index" } };
    return { ...shared, ...size, mark, resolve, encoding };
  }
  if (chart_kind === "heatmap") {
    // Without a value, each series is a row and its y is the heat.
    const cells = values.map(({ series, x, y, value }) =>
      value === undefined || y === null ? { x, y: series, value: value ?? y } : { x, y, value },
    );
    const encoding = {
      x: { field: "x", title: x_axis, ...across },
      y: { field: "y", title: y_axis, ...named },
      color: { field: "value", type: "quantitative", title: null },
    };
    const mark = { type: "rect", tooltip: true };
    return { data: { values: cells }, config, mark, encoding, height: { step: 32 } };
  }

  const every = (test: (x: unknown) => boolean) => values.every(({ x }) => x === null || test(x));
  const loose = { zero: false };
  let scale: object = across;
  if (chart_kind !== "bar" && every((x) => typeof x === "number")) {
    // Years and steps take neither a comma nor a fraction.
    const whole = every(Number.isInteger) && { format: "d", tickMinStep: 1 };
    scale = { type: "quantitative", scale: loose, axis: { ...whole, grid: false } };
  } else if (chart_kind !== "bar" && every((x) => DATE.test(String(x)))) {
    const days = every((x) => String(x).length <= 10);
    scale = { type: "temporal", scale: days ? { type: "utc" } : {}, axis: { grid: false } };
  }
  const marks = {
    line: { type: "line", point: values.length <= 100 },
    bar: { type: "bar", cornerRadiusEnd: 2 },
    scatter: { type: "circle", size: 50, opacity: 0.85 },
  };
  const encoding = {
    x: { field: "x", title: x_axis, ...scale },
    y: chart_kind === "bar" ? y : { ...y, scale: loose },
    color: { ...bySeries, legend: several ? legend : null },
    xOffset: chart_kind === "bar" && several ? bySeries : undefined,
    tooltip,
  };
  return { ...shared, mark: marks[chart_kind], encoding };
}
