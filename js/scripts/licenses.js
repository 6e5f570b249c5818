import { readdirSync, readFileSync } from "node:fs";

/** The libraries in an esbuild bundle, in the form that JupyterLab's list of licences reads. */
export function licenses(metafile) {
  const folders = Object.keys(metafile.inputs).flatMap(
    (path) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? [],
  );
  return [...new Set(folders)].sort().map((folder) => {
    const { name, version, license } = JSON.parse(readFileSync(`${folder}/package.json`, "utf8"));
    const files = readdirSync(folder).sort();
    const file = files.find((each) => /^licen[cs]e/i.test(each));
    if (!file) throw new Error(`${name} has no licence file to ship`);
    const extractedText = [file, ...files.filter((each) => /notice/i.test(each))]
      .map((each) => readFileSync(`${folder}/${each}`, "utf8").replaceAll("\r", "").trim())
      .join("\n\n");
    return { name, versionInfo: version, licenseId: license, extractedText };
  });
}
