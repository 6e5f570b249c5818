import { Icon } from "../Icon";
import type { StepType } from "./marks";

const PATHS = {
  router: "M8 1.8 14.2 8 8 14.2 1.8 8z",
  parallel: "M3.5 3v10M8 3v10M12.5 3v10",
  pipeline: "M2.5 4 6.5 8l-4 4M8.5 4l4 4-4 4",
  loop: "M13.4 5.6A5.9 5.9 0 1 0 13.8 9M13.7 2.6v3.2h-3.2",
};

export function Glyph({ type }: { type: StepType }) {
  if (type === "agent" || type === "step") return <Icon name={type} />;
  return (
    <svg class="wb-icon wb-flow-glyph" viewBox="0 0 16 16" aria-hidden>
      <path d={PATHS[type]} />
    </svg>
  );
}
