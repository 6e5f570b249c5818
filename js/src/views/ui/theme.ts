import type { Theme } from "../../renderers/frame";

/** The cockpit's colours at `element`, in a form that drawing libraries can compute with. */
export function themeAt(element: HTMLElement): Theme {
  const style = getComputedStyle(element);
  const pen = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  const probe = element.appendChild(document.createElement("i"));
  const channels = (name: string) => {
    probe.style.color = `color-mix(in srgb, var(--wb-${name}) 100%, transparent)`;
    if (!pen) return [128, 128, 128];
    pen.clearRect(0, 0, 1, 1);
    pen.fillStyle = getComputedStyle(probe).color;
    pen.fillRect(0, 0, 1, 1);
    return [...pen.getImageData(0, 0, 1, 1).data.slice(0, 3)];
  };
  const hex = (name: string) =>
    `#${channels(name)
      .map((part) => part.toString(16).padStart(2, "0"))
      .join("")}`;
  const theme = {
    dark: Math.max(...channels("page")) < 128,
    page: hex("page"),
    ink: hex("ink"),
    faint: hex("faint"),
    line: hex("line"),
    font: style.fontFamily,
  };
  probe.remove();
  return theme;
}

/** JupyterLab and VS Code name their theme on the body. Returns the function that stops watching. */
export function onThemeChange(changed: () => void): () => void {
  const system = matchMedia("(prefers-color-scheme: dark)");
  const named = new MutationObserver(changed);
  system.addEventListener("change", changed);
  named.observe(document.body, { attributeFilter: ["data-jp-theme-name", "data-vscode-theme-id"] });
  return () => {
    system.removeEventListener("change", changed);
    named.disconnect();
  };
}
