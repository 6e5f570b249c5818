// Builds the scripts that draw charts, diagrams and formulas. A view fetches one when it needs it.
import { readFileSync, writeFileSync } from "node:fs";
import { build } from "esbuild";
// Unlike Node's zlib, this gives the same bytes on every machine.
import { gzipSync } from "fflate";
import { licenses } from "./licenses.js";

const outdir = "../src/workbench/widgets/static";
const shared = { bundle: true, minify: true, target: "es2022", logLevel: "warning", write: false };

/** Every browser reads WOFF2. These few faces are rare, and a browser makes do without them. */
const RARE_FACE = /(Caligraphic|Fraktur|SansSerif)-(Bold|Italic)|Main-BoldItalic/;
const fonts = "node_modules/katex/dist";
const contents = readFileSync(`${fonts}/katex.min.css`, "utf8")
  .replaceAll(/,url\([^)]+\) format\("(woff|truetype)"\)/g, "")
  .replaceAll(/@font-face{[^}]+}/g, (face) => (RARE_FACE.test(face) ? "" : face));
const styles = await build({
  ...shared,
  stdin: { contents, loader: "css", resolveDir: fonts },
  loader: { ".woff2": "dataurl" },
});

const withoutTextOutput = {
  name: "Mermaid can also draw in ASCII, which is never asked for",
  setup: (bundler) =>
    bundler.onLoad({ filter: /mermaid.dist.ascii.generated.loaders\.js$/ }, () => ({
      contents: "export const ASCII_LOADERS = {}",
    })),
};

const notices = new Set();
for (const name of ["katex", "mermaid", "vega"]) {
  const { outputFiles, metafile } = await build({
    ...shared,
    entryPoints: [`src/renderers/${name}.ts`],
    define: { KATEX_STYLES: JSON.stringify(styles.outputFiles[0].text) },
    plugins: [withoutTextOutput],
    legalComments: "none",
    metafile: true,
  });
  const packed = gzipSync(outputFiles[0].contents, { level: 9, mtime: 0 });
  writeFileSync(`${outdir}/${name}.js.gz`, packed);
  for (const library of licenses(metafile)) notices.add(library);
}

const names = new Map();
for (const { name, versionInfo, extractedText } of notices) {
  names.set(extractedText, [...(names.get(extractedText) ?? []), `${name} ${versionInfo}`]);
}
const text = [...names].map(([licence, libraries]) => `${libraries.join("\n")}\n\n${licence}\n`);
writeFileSync(`${outdir}/renderer-licenses.txt`, text.join("\n\n"));
