import { useMemo, useState } from "preact/hooks";
import { isPlotlyFigure, readJson } from "../../model/content/json";
import { plain, suffixOf } from "../../model/content/kind";
import { hasGrammar, highlight } from "../../model/content/syntax";
import { readTable } from "../../model/content/table";
import { number, plural } from "../../model/format";
import { Markdown } from "../Markdown";
import { Some } from "../parts";
import { Grid } from "./Grid";
import { JsonTree } from "./JsonTree";
import { PlotlyFigure } from "./PlotlyFigure";
import type { Loaded } from "./version";

const LONG_LINE = 20_000;

export const hasSource = ({ kind, text }: Loaded) => !!text && kind !== "text" && kind !== "code";

export function Content({ version, source }: { version: Loaded; source: boolean }) {
  if (version.row.version === null) {
    return <p class="wb-note">Deleted. Its earlier versions are above.</p>;
  }
  return (
    <>
      {version.notes}
      {version.picture && !source ? <Picture of={version} /> : <Written {...{ version, source }} />}
    </>
  );
}

function Written({ version, source }: { version: Loaded; source: boolean }) {
  const { text, kind } = version;
  if (text === null) return null;
  if (text === "") return <p class="wb-note">This version is empty.</p>;
  if (kind === "markdown" && !source) return <Markdown text={plain(text)} />;
  if (kind === "table" && !source) return <Table text={text} />;
  if (kind === "json" && !source && !version.cut) return <Json text={text} />;
  return <Code text={text} language={languageOf(version)} />;
}

function languageOf({ row, kind }: Loaded): string {
  if (kind === "json" || kind === "svg") return kind;
  const suffix = suffixOf(row.name);
  return kind === "code" && !suffix ? "python" : hasGrammar(suffix) ? suffix : "";
}

export function Picture({ of: { picture, row } }: { of: Loaded }) {
  const [size, setSize] = useState<string | null>("");
  if (size === null) return <p class="wb-note">This image is damaged.</p>;
  return (
    <div class="wb-picture">
      <img
        src={picture ?? undefined}
        alt={`${row.name}, v${row.version}`}
        onLoad={({ currentTarget: it }) => setSize(`${it.naturalWidth} × ${it.naturalHeight}`)}
        onError={() => setSize(null)}
      />
      <span class="wb-note">{size}</span>
    </div>
  );
}

export function shortened(line: string): string {
  const left = line.length - LONG_LINE;
  return left > 0 ? `${line.slice(0, LONG_LINE)}… ‹${number(left)} more characters›` : line;
}

export function Code({ text, language }: { text: string; language: string }) {
  const lines = useMemo(
    () => highlight(plain(text).replace(/\n$/, ""), language),
    [text, language],
  );
  return (
    <div class="wb-listing" style={{ "--digits": String(lines.length).length }}>
      <Some of={lines} step={500}>
        {(words) => (
          <div>
            <span class="wb-text">
              {words.map(({ text, type }) =>
                type ? <span data-token={type}>{text}</span> : shortened(text),
              )}
            </span>
          </div>
        )}
      </Some>
    </div>
  );
}

function Table({ text }: { text: string }) {
  const { captions, columns, rows } = useMemo(() => {
    const table = readTable(text);
    return {
      captions: table.captions,
      columns: table.header.map((name) => ({ name, change: "same" as const })),
      rows: table.rows.map((cells, at) => ({ cells, number: at + 1, change: "same" as const })),
    };
  }, [text]);
  return (
    <>
      {captions.map((caption) => (
        <p class="wb-text">{shortened(caption)}</p>
      ))}
      <Grid label="Table" columns={columns} rows={rows} />
      <p class="wb-note">
        {plural(rows.length, "row")}, {plural(columns.length, "column")}
      </p>
    </>
  );
}

function Json({ text }: { text: string }) {
  const read = useMemo(() => readJson(text), [text]);
  if ("problem" in read) {
    return (
      <>
        <p class="wb-note">Not valid JSON: {read.problem}</p>
        <Code text={text} language="json" />
      </>
    );
  }
  const tree = <JsonTree value={read.value} />;
  return isPlotlyFigure(read.value) ? <PlotlyFigure json={text}>{tree}</PlotlyFigure> : tree;
}
