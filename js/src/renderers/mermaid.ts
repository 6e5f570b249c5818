import mermaid from "mermaid";
import { addStyles, serve } from "./frame";

addStyles("main > svg { display: block; margin: auto; background: none !important }");
serve<string>(async (stage, { content, theme }) => {
  mermaid.initialize({
    securityLevel: "strict",
    suppressErrorRendering: true,
    theme: theme.dark ? "redux-dark-color" : "redux-color",
    fontFamily: theme.font,
    themeVariables: { fontFamily: theme.font, fontSize: "13px", background: theme.page },
  });
  const { svg } = await mermaid.render("diagram", content);
  const { body } = new DOMParser().parseFromString(svg, "text/html");
  for (const link of body.querySelectorAll("a")) link.replaceWith(...link.childNodes);
  stage.replaceChildren(...body.childNodes);
});
