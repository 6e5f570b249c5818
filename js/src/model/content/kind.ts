export type Kind = "text" | "code" | "markdown" | "table" | "json" | "svg";

const BY_TYPE = new Map<string, Kind>([
  ["code", "code"],
  ["csv", "table"],
  ["json", "json"],
  ["markdown", "markdown"],
]);
const BY_SUFFIX = new Map<string, Kind>([
  ["csv", "table"],
  ["tsv", "table"],
  ["json", "json"],
  ["md", "markdown"],
  ["markdown", "markdown"],
]);

export const suffixOf = (name: string) => /\.([^./]+)$/.exec(name)?.[1]?.toLowerCase() ?? "";

/** How to show a text. Its type decides, unless that is the default, which says nothing. */
export function kindOf(name: string, type: string, text: string): Kind {
  const suffix = suffixOf(name);
  const drawn = type === "image" || (type === "text" && suffix === "svg");
  if (drawn && /<svg[\s>]/.test(text.slice(0, 4000))) return "svg";
  return BY_TYPE.get(type) ?? BY_SUFFIX.get(suffix) ?? "text";
}

/** Without a byte order mark, and with one kind of line ending. */
export const plain = (text: string) => text.replace(/^\ufeff/, "").replace(/\r\n?/g, "\n");

/** `plain`, and out of the Markdown fence that a model often leaves its answer in. */
export const unfenced = (text: string) => plain(text).replace(/^\s*```\w*\n([^]*)\n```\s*$/, "$1");

/** In an image, a browser runs none of an SVG's script and loads nothing that it names. */
export function svgAddress(text: string): string {
  const bare = !/<svg[^>]*\sxmlns\s*=/.test(text);
  const svg = bare ? text.replace("<svg", '<svg xmlns="http://www.w3.org/2000/svg"') : text;
  return `data:image/svg+xml,${encodeURIComponent(plain(svg).trimStart())}`;
}
