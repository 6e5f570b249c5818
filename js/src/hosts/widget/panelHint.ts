interface PageConfig {
  appName?: string;
  federated_extensions?: { name: string }[];
}

/** In a JupyterLab or Notebook that lacks Workbench's extension, says so under the cockpit. */
export function hintAtPanel(el: HTMLElement, signal: AbortSignal): void {
  const text = document.getElementById("jupyter-config-data")?.textContent;
  const { appName, federated_extensions: extensions }: PageConfig = JSON.parse(text || "{}");
  if (appName !== "JupyterLab" && appName !== "Jupyter Notebook") return;
  if (!extensions || extensions.some(({ name }) => name === "agent-workbench")) return;
  const hint = el.appendChild(document.createElement("p"));
  hint.className = "wb-install";
  hint.style.cssText = "margin: 4px 0; font-size: 12px; color: var(--jp-ui-font-color2)";
  hint.append(
    "For the side panel, install Workbench in Jupyter's own environment too. ",
    Object.assign(document.createElement("code"), { textContent: "%workbench doctor" }),
    " gives the command.",
  );
  signal.addEventListener("abort", () => hint.remove());
}
