import { useMemo } from "preact/hooks";
import type { SandboxedHTMLData } from "../../protocol/components";

const POLICY =
  "default-src 'none'; img-src data:; font-src data:; style-src 'unsafe-inline'; " +
  "base-uri 'none'; form-action 'none'";

const quoted = (text: string) => text.replaceAll("&", "&amp;").replaceAll('"', "&quot;");
const policy = (rules: string) =>
  `<meta http-equiv="Content-Security-Policy" content="${quoted(rules)}">`;

/** A browser may connect ahead of time to what these name, whatever the policy says. */
function withoutAddresses(html: string): string {
  const page = new DOMParser().parseFromString(html, "text/html");
  const unwanted = "link, meta, base, script, noscript, template, iframe, frame, object, embed";
  for (const element of page.querySelectorAll(unwanted)) element.remove();
  for (const link of page.querySelectorAll("a, area")) {
    for (const name of ["href", "xlink:href"]) link.removeAttribute(name);
  }
  return page.documentElement.outerHTML;
}

/**
 * No script runs: one could leave by navigating its frame, or by WebRTC, which no policy stops.
 * There are two frames because only its parent's policy keeps a frame from going elsewhere.
 */
export function SandboxedHtml({ html, height_px, csp_extra }: SandboxedHTMLData) {
  const page = useMemo(() => {
    const inner =
      `<!doctype html>${csp_extra && policy(csp_extra)}` +
      `<style>html { font: 13px/1.45 system-ui, sans-serif }</style>${withoutAddresses(html)}`;
    return (
      `<!doctype html>${policy(POLICY)}<body style="margin: 0"><iframe title="HTML" sandbox ` +
      `style="display: block; width: 100%; height: 100vh; border: 0" srcdoc="${quoted(inner)}"></iframe>`
    );
  }, [html, csp_extra]);
  return (
    <iframe
      // A new element each time, since a frame that loads again adds to the page's history.
      key={page}
      class="wb-ui-html"
      title="Sandboxed HTML"
      sandbox=""
      srcdoc={page}
      style={{ height: height_px }}
    />
  );
}
