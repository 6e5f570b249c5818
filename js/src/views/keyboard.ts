const CLAIMED = "data-lm-suppress-shortcuts";

/** Makes the cockpit's keys its own, and keeps the focus inside it. Ends with `signal`. */
export function manageKeyboard(root: HTMLElement, signal: AbortSignal): void {
  // JupyterLab would take plain keys as notebook commands ("d d" deletes the cell). Chords, such
  // as those that run a cell or save, stay with it. This runs before its own listener, and marks
  // the focused element itself, since that is what its shortcuts match.
  const claim = (event: KeyboardEvent) => {
    const target = event.target as Element;
    if (!root.contains(target)) return;
    const chord = event.ctrlKey || event.metaKey || event.altKey;
    const runsCell = event.shiftKey && event.key === "Enter";
    const undoes = /^[zy]$/i.test(event.key) && target.matches("input, textarea");
    target.toggleAttribute(CLAIMED, undoes || (!chord && !runsCell));
  };
  window.addEventListener("keydown", claim, { capture: true, signal });
  // Inside a cell it also cancels every line break and undo, from a listener on the box itself.
  const keepInput = (event: Event) =>
    (event.target as Element).hasAttribute(CLAIMED) && event.stopPropagation();
  root.addEventListener("beforeinput", keepInput, { capture: true, signal });

  const first = (selector: string) => root.querySelector<HTMLElement>(selector);
  // Following a link or closing the details removes the element that had the focus.
  const keepFocus = () => {
    const { activeElement } = root.getRootNode() as Document | ShadowRoot;
    if (!root.contains(activeElement)) return;
    setTimeout(() => {
      if (activeElement?.isConnected) return;
      (first(".wb-scroll") ?? first("[role=tab]"))?.focus({ preventScroll: true });
    });
  };
  const onKeyDown = (event: KeyboardEvent) => {
    if (event.key === "Escape") keepFocus();
    if (event.key === "/" && !(event.target as Element).matches("input, textarea")) {
      event.preventDefault();
      first(".wb-search input")?.focus();
    }
  };
  root.addEventListener("keydown", onKeyDown, { capture: true, signal });
  root.addEventListener("click", keepFocus, { capture: true, signal });
}
