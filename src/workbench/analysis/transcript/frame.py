"""A transcript as a DataFrame."""

from typing import Any

import msgspec
import pandas as pd

from workbench.analysis.cost import Pricing
from workbench.analysis.frames import typed_frame
from workbench.analysis.transcript.fold import Transcript
from workbench.analysis.transcript.lines import Line, lines_of

_COLUMNS = {
    "turn": "int64",
    **dict.fromkeys(("role", "text", "reasoning", "tool"), "string"),
    **dict.fromkeys(("tool_calls", "media"), "object"),
    "rewritten": "bool",
    **dict.fromkeys(("sub_agent", "model", "error"), "string"),
    **dict.fromkeys(("input_tokens", "output_tokens"), "Int64"),
    **dict.fromkeys(("cost_usd", "duration_ms"), "float64"),
    **dict.fromkeys(("span_id", "run_id"), "string"),
}


def transcript_frame(transcript: Transcript) -> pd.DataFrame:
    pricing = Pricing()
    return typed_frame([_row(line, pricing) for line in lines_of(transcript)], _COLUMNS)


def _row(line: Line, pricing: Pricing) -> dict[str, Any]:
    span, turn = line.span, line.turn
    row = dict.fromkeys(_COLUMNS) | {
        "turn": turn.number,
        "role": line.role,
        "text": line.text,
        "reasoning": line.reasoning or None,
        "tool": line.tool,
        "tool_calls": msgspec.to_builtins(line.tool_calls),
        "media": line.media,
        "rewritten": line.is_rewritten,
        "sub_agent": " > ".join(turn.sub_agents) or None,
        "error": line.error,
        "span_id": span.id,
        "run_id": turn.run_id,
    }
    if line.is_outcome:
        usage = span.facts.usage
        row |= {
            "model": span.facts.model,
            "input_tokens": usage and usage.input_tokens,
            "output_tokens": usage and usage.output_tokens,
            "cost_usd": span.cost_by(span.facts, pricing),
            "duration_ms": span.duration_ms(0) if span.end_status else None,
        }
    return row
