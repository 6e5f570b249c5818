import mermaid from "mermaid";
import { unfenced } from "../model/content/kind";
import { addStyles, SERIES, serve, type Theme } from "./frame";

const variables = ({ dark, page, ink, faint, line, font }: Theme) => ({
  darkMode: dark,
  fontFamily: font,
  fontSize: "13px",
  background: page,
  primaryColor: dark ? "#17293f" : "#e3effd",
  primaryBorderColor: SERIES[0],
  primaryTextColor: ink,
  secondaryColor: dark ? "#3a2a12" : "#fdf0dc",
  tertiaryColor: page,
  clusterBorder: line,
  edgeLabelBackground: page,
  lineColor: faint,
  textColor: ink,
  useGradient: false,
  ...Object.fromEntries(SERIES.map((colour, index) => [`pie${index + 1}`, colour])),
});

addStyles("main > svg { display: block; margin: auto; background: none !important }");
serve<string>(async (stage, { content, theme }) => {
  mermaid.initialize({
    securityLevel: "strict",
    suppressErrorRendering: true,
    theme: "base",
    look: "classic",
    fontFamily: theme.font,
    themeVariables: variables(theme),
  });
  const { svg } = await mermaid.render("diagram", unfenced(content));
  const { body } = new DOMParser().parseFromString(svg, "text/html");
  for (const link of body.querySelectorAll("a")) link.replaceWith(...link.childNodes);
  stage.replaceChildren(...body.childNodes);
  // In a narrow place it scrolls, rather than shrinking until it can't be read.
  const drawing = stage.querySelector("svg");
  if (drawing) drawing.style.minWidth = `${drawing.viewBox.baseVal.width * 0.7}px`;
});
