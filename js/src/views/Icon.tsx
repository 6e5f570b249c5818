const RING = "M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2z";

const PATHS = {
  agent:
    "M4.5 5h7A2 2 0 0 1 13.5 7v4.5a2 2 0 0 1-2 2h-7a2 2 0 0 1-2-2V7a2 2 0 0 1 2-2zM8 5V2.2M6 8.6v1.2M10 8.6v1.2",
  llm: "M8 1.8c.6 3.7 2.5 5.6 6.2 6.2-3.7.6-5.6 2.5-6.2 6.2C7.4 10.5 5.5 8.6 1.8 8 5.5 7.4 7.4 5.5 8 1.8z",
  tool: "M13.6 4.6 11.4 6.8 9.2 4.6l2.2-2.2a3.7 3.7 0 0 0-4.7 4.7l-4 4a1.55 1.55 0 0 0 2.2 2.2l4-4a3.7 3.7 0 0 0 4.7-4.7z",
  retriever: "M3 4c0-2.6 10-2.6 10 0S3 6.6 3 4v8c0 2.6 10 2.6 10 0V4M3 8c0 2.6 10 2.6 10 0",
  step: "M5.5 4h5A1.5 1.5 0 0 1 12 5.5v5a1.5 1.5 0 0 1-1.5 1.5h-5A1.5 1.5 0 0 1 4 10.5v-5A1.5 1.5 0 0 1 5.5 4z",
  spans: "M2 3.5h8M5 8h9M7.5 12.5h4.5",
  transcript:
    "M3 2.5h10a1 1 0 0 1 1 1V10a1 1 0 0 1-1 1H7.5L4.5 13.7V11H3a1 1 0 0 1-1-1V3.5a1 1 0 0 1 1-1z",
  copy: "M6.5 5.5h6a1 1 0 0 1 1 1v6a1 1 0 0 1-1 1h-6a1 1 0 0 1-1-1v-6a1 1 0 0 1 1-1zM2.5 10.5v-7a1 1 0 0 1 1-1h7",
  maximise: "M9.5 2.5h4v4M13.5 2.5 9 7M6.5 13.5h-4v-4M2.5 13.5 7 9",
  restore: "M13 7H9V3M9 7l4.5-4.5M3 9h4v4M7 9l-4.5 4.5",
  events: "M9 1.8 3.5 9H8l-1 5.2L12.5 7H8z",
  memory: "M4 2.5h8v11.3L8 11l-4 2.8z",
  artifacts: "M9 2H4.5a1 1 0 0 0-1 1v10a1 1 0 0 0 1 1h7a1 1 0 0 0 1-1V5.5zv3.5h3.5",
  ui: "M3 3h10a1 1 0 0 1 1 1v8a1 1 0 0 1-1 1H3a1 1 0 0 1-1-1V4a1 1 0 0 1 1-1zM2 6.2h12M6 6.2V13",
  flow: "M6 1.8h4v3.4H6zM1.8 10.8h4v3.4h-4zM10.2 10.8h4v3.4h-4zM8 5.2V8M3.8 10.8V8h8.4v2.8",
  experiments:
    "M5.5 2h5M6.5 2v4.2L2.9 12.5A1 1 0 0 0 3.8 14h8.4a1 1 0 0 0 .9-1.5L9.5 6.2V2M4.6 10h6.8",
  dataset: "M2.5 3.5h11M2.5 7.5h6M2.5 11.5h4M11.5 8.5v5M9 11h5",
  healing:
    "M8 1.8l5.2 1.9v4c0 3.1-2.1 5.3-5.2 6.5-3.1-1.2-5.2-3.4-5.2-6.5v-4zM8 5.6v4.2M5.9 7.7h4.2",
  running: "M8 2a6 6 0 1 1-6 6",
  ok: `${RING}M5.4 8.2l1.8 1.8 3.4-3.8`,
  error: `${RING}M6 6l4 4M10 6l-4 4`,
  interrupted: `${RING}M3.8 12.2l8.4-8.4`,
  warning: "M8 2.2 14.3 13.3H1.7zM8 6.5v3M8 11.4v.1",
  search: "M7 2.5a4.5 4.5 0 1 0 0 9 4.5 4.5 0 0 0 0-9zM10.3 10.3l3.3 3.3",
  chevron: "M6 4l4 4-4 4",
  close: "M4 4l8 8M12 4l-8 8",
  down: "M8 3v10M4 9l4 4 4-4",
  export: "M8 10V2.5M5 5.5l3-3 3 3M2.5 10.5v2a1 1 0 0 0 1 1h9a1 1 0 0 0 1-1v-2",
  pause: "M5.5 3.5v9M10.5 3.5v9",
  play: "M5 3.2v9.6L12.5 8z",
  first: "M3.5 3.5v9M12.5 3.5v9L6 8z",
  last: "M12.5 3.5v9M3.5 3.5v9L10 8z",
  back: "M10 3.5 5.5 8l4.5 4.5",
  forward: "M6 3.5 10.5 8 6 12.5",
  history: "M2.6 5.6A5.9 5.9 0 1 1 2.2 9M2.3 2.6v3.2h3.2M8 5v3.2l2.1 1.3",
  fork: "M8 14V9L3.5 5.5V2M8 9l4.5-3.5V2",
  resend: "M14 2 2 6.8l5 2.2 2.2 5zM14 2 7 9",
  compare: "M2.5 5h10M10 2.5 12.5 5 10 7.5M13.5 11h-10M6 8.5 3.5 11 6 13.5",
  result: "M3.5 3v4.5a2 2 0 0 0 2 2H13M10 6.5l3 3-3 3",
};

export type IconName = keyof typeof PATHS;

export function kindIcon(kind: string): IconName {
  return Object.hasOwn(PATHS, kind) ? (kind as IconName) : "step";
}

/** Decoration, unless it has a label. */
export function Icon({ name, label }: { name: IconName; label?: string }) {
  return (
    <svg
      class={`wb-icon wb-icon-${name}`}
      viewBox="0 0 16 16"
      role={label ? "img" : undefined}
      aria-label={label}
      aria-hidden={!label}
    >
      {label && <title>{label}</title>}
      <path d={PATHS[name]} />
    </svg>
  );
}
