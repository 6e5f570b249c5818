import katex from "katex";
import { unfenced } from "../model/content/kind";
import { addStyles, serve } from "./frame";

/** With its fonts, which the build puts here. */
declare const KATEX_STYLES: string;

const DELIMITED = /^\s*(?:\$\$?([^$]*)\$\$?|\\\[(.*)\\\]|\\\((.*)\\\))\s*$/s;

addStyles(`${KATEX_STYLES} main { padding: 4px 0; font-size: 15px } .katex-display { margin: 0 }`);
serve<{ content: string; display: boolean }>((stage, { content: { content, display } }) => {
  const bare = unfenced(content);
  const formula = DELIMITED.exec(bare)?.slice(1).join("") ?? bare;
  katex.render(formula, stage, { displayMode: display, strict: false, maxSize: 50 });
});
