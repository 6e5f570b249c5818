// Builds the page of `workbench serve`, its viewer, and that of an exported run.
import { writeFileSync } from "node:fs";
import { build } from "esbuild";
import { licenses } from "./licenses.js";

const outdir = "../src/workbench/widgets/static";
const shared = { bundle: true, minify: true, target: "es2022", logLevel: "warning" };

async function sheet(path) {
  const { outputFiles } = await build({ ...shared, entryPoints: [path], write: false });
  return JSON.stringify(outputFiles[0].text);
}

await build({ ...shared, entryPoints: ["src/hosts/page/page.css"], outdir });
const { metafile } = await build({
  ...shared,
  entryPoints: ["served.tsx", "viewer.tsx", "exported.ts"].map((name) => `src/hosts/page/${name}`),
  define: {
    STYLES: await sheet("src/styles/index.css"),
    VIEWER_STYLES: await sheet("src/views/viewer/viewer.css"),
  },
  format: "esm",
  metafile: true,
  outdir,
});

// The widget's bundle, in the same folder, has the same views and so the same libraries.
const notices = licenses(metafile).map(
  ({ name, versionInfo, extractedText }) => `${name} ${versionInfo}\n\n${extractedText}\n`,
);
writeFileSync(`${outdir}/third-party-licenses.txt`, notices.join("\n\n"));
