import { Widget } from "@lumino/widgets";
import { showPanel } from "../../src/hosts/lab/Panel";
import type { PanelState } from "../../src/hosts/lab/state";
import { icon } from "./icon";

/** A glance at another browser tab should not lose the scroll position. */
const BACKGROUND_GRACE_MS = 15_000;

/** Holds a panel only while it can be seen, so that a hidden one has no socket and no timer. */
export class PanelWidget extends Widget {
  onSized?: () => void;
  private takeDown: (() => void) | null = null;
  private grace: ReturnType<typeof setTimeout> | undefined;
  private readonly end = new AbortController();

  constructor(
    id: string,
    readonly state: PanelState,
    private readonly onWiden?: () => void,
  ) {
    super();
    this.id = id;
    this.addClass("wb-host");
    this.node.tabIndex = -1;
    Object.assign(this.title, { icon, caption: "Workbench" });
    const onVisibility = () => {
      clearTimeout(this.grace);
      if (document.hidden) this.grace = setTimeout(() => this.present(false), BACKGROUND_GRACE_MS);
      else this.present(this.isVisible);
    };
    document.addEventListener("visibilitychange", onVisibility, { signal: this.end.signal });
  }

  override dispose(): void {
    this.end.abort();
    this.present(false);
    super.dispose();
  }

  protected override onAfterAttach(): void {
    this.present(this.isVisible);
  }

  protected override onAfterShow(): void {
    this.present(this.isVisible);
  }

  protected override onAfterHide(): void {
    this.present(false);
  }

  protected override onAfterDetach(): void {
    this.present(false);
  }

  protected override onResize(): void {
    // After the layout that is under way.
    requestAnimationFrame(() => this.onSized?.());
  }

  protected override onActivateRequest(): void {
    if (!this.node.contains(document.activeElement)) this.node.focus();
  }

  private present(visible: boolean): void {
    if (visible) {
      this.takeDown ??= showPanel(this.node, { state: this.state, onWiden: this.onWiden });
    } else {
      this.takeDown?.();
      this.takeDown = null;
    }
  }
}
