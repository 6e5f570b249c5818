import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import type { BadgeData, ImageData, TextData } from "../../protocol/components";
import { Icon, type IconName } from "../Icon";

const ICONS = new Map<string, IconName>([
  ["check", "ok"],
  ["x", "close"],
  ["alert", "warning"],
  ["warning", "warning"],
  ["error", "error"],
  ["search", "search"],
  ["play", "play"],
  ["pause", "pause"],
  ["send", "resend"],
  ["download", "down"],
  ["history", "history"],
  ["file", "artifacts"],
  ["tool", "tool"],
  ["sparkles", "llm"],
]);

/** One of our own by name, or an emoji. An unknown name shows nothing. */
export function NamedIcon({ name }: { name: string | null }) {
  const known = ICONS.get(name ?? "");
  if (known) return <Icon name={known} />;
  return name && !/^[\w -]+$/.test(name) ? <span aria-hidden>{name}</span> : null;
}

export function Problem({ title, children }: { title: string; children: ComponentChildren }) {
  return (
    <div class="wb-failure wb-ui-problem" role="alert">
      <b>
        <Icon name="error" /> {title}
      </b>
      <div class="wb-text">{children}</div>
    </div>
  );
}

export function Title({ of }: { of: string }) {
  return of ? <strong class="wb-ui-title">{of}</strong> : null;
}

/** Only a web or mail address is a link. */
export function Link({ to, children }: { to: string; children: ComponentChildren }) {
  if (!/^(https?:\/\/|mailto:)/i.test(to)) return <>{children}</>;
  return (
    <a class="wb-ui-link" href={to} title={to} target="_blank" rel="noopener noreferrer">
      {children}
    </a>
  );
}

export function Text({ content, variant, tone }: TextData) {
  return (
    <p class="wb-ui-text wb-text" data-variant={variant} data-tone={tone}>
      {variant === "code-inline" ? <code>{content}</code> : content}
    </p>
  );
}

export function Badge({ label, tone, icon }: BadgeData) {
  return (
    <span class="wb-ui-badge" data-tone={tone}>
      <NamedIcon name={icon} /> {label}
    </span>
  );
}

export function Image({ url, alt, caption, max_height_px, max_width_px }: ImageData) {
  const [broken, setBroken] = useState<string | null>(null);
  const held = /^data:image\//i.test(url);
  const maxWidth = max_width_px ? `min(100%, ${max_width_px}px)` : "100%";
  return (
    <figure class="wb-ui-image">
      {held && broken !== url ? (
        <img
          src={url}
          alt={alt}
          style={{ maxHeight: max_height_px ?? undefined, maxWidth }}
          onError={() => setBroken(url)}
        />
      ) : (
        <div class="wb-ui-placeholder">
          <strong>{alt || "Image"}</strong>
          <span>
            {held ? "This picture can't be read." : "An agent's addresses are not loaded."}
          </span>
          {!held && <Link to={url}>{url.slice(0, 200)}</Link>}
        </div>
      )}
      {caption && <figcaption class="wb-note">{caption}</figcaption>}
    </figure>
  );
}
