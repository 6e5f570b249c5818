import katex from "katex";
import { addStyles, serve } from "./frame";

/** With its fonts, which the build puts here. */
declare const KATEX_STYLES: string;

const DELIMITED = /^\s*(?:\$\$?([^$]*)\$\$?|\\\[(.*)\\\]|\\\((.*)\\\))\s*$/s;

addStyles(`${KATEX_STYLES} main { padding: 4px 0; font-size: 15px } .katex-display { margin: 0 }`);
serve<{ content: string; display: boolean }>((stage, { content: { content, display } }) => {
  const formula = DELIMITED.exec(content)?.slice(1).join("") ?? content;
  katex.render(formula, stage, { displayMode: display, strict: false, maxSize: 50 });
});
