import { useState } from "preact/hooks";
import type { Verdict } from "../../model/verdict";
import { Icon } from "../Icon";
import { Some } from "../parts";
import { Document } from "./Document";
import type { Envelope, Evidence } from "./documents";
import { Block } from "./parts";

export function EvidenceList({
  of: { evidence = [] },
  verdict,
}: {
  of: Envelope;
  verdict: Verdict;
}) {
  if (evidence.length === 0) return null;
  const cited = new Set(verdict.citations.map(({ source, hash }) => `${source} ${hash}`));
  return (
    <Block title="Evidence">
      <Some of={evidence} step={20}>
        {(item) => (
          <Item
            of={item}
            cited={cited.has(`${item.source_id} ${item.content_hash}`)}
            verdict={verdict}
          />
        )}
      </Some>
    </Block>
  );
}

function Item({ of, cited, verdict }: { of: Evidence; cited: boolean; verdict: Verdict }) {
  const [open, setOpen] = useState(false);
  return (
    <div class="wb-evidence">
      <button class="wb-branch" aria-expanded={open} onClick={() => setOpen(!open)}>
        <Icon name="chevron" />
        <code class="wb-clip">{of.source_id}</code>
        <span class="wb-tag wb-toned" data-tone={cited ? "good" : "plain"}>
          {cited ? "cited" : "not cited"}
        </span>
        {verdict.verified.includes(of.source_id) && (
          <span class="wb-tag wb-toned" data-tone="good" title="It matches the pinned copy">
            verified
          </span>
        )}
        {verdict.unresolved.includes(of.source_id) && (
          <span class="wb-tag wb-toned" data-tone="waiting" title="No pinned copy to check it by">
            unresolved
          </span>
        )}
      </button>
      {open && <Document value={of} />}
    </div>
  );
}
