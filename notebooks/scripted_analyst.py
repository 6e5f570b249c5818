"""A scripted stand-in for a language model, which writes a script with a bug and then fixes it.

Its plan is fixed. The tools are real, and its answer is what the script printed.
"""

import difflib

import pydantic_ai
from pydantic_ai.messages import ModelMessage, ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import AgentInfo, FunctionModel

# Pydantic AI's greeting also starts a check for updates, and the tutorial contacts nothing.
pydantic_ai.BANNER_ENABLED = False

DRAFT = """\
import csv, statistics, sys

years = {}
for row in csv.DictReader(open(sys.argv[1])):
    if row["year"] == "2007":
        years.setdefault(row["continent"], []).append(float(row["life_expectancy"]))

means = sorted(((statistics.mean(v), name) for name, v in years.items()), reverse=True)
svg = '<svg xmlns="http://www.w3.org/2000/svg" width="460" height="170" font-family="sans-serif">'
svg += '<rect width="460" height="170" fill="white"/>'
for at, (mean, name) in enumerate(means):
    print(f"{name:9} {mean:.1f}")
    y, width = 14 + 30 * at, round(4 * mean)
    svg += f'<text x="84" y="{y + 16}" text-anchor="end" font-size="14">{name}</text>'
    svg += f'<rect x="92" y="{y}" width="{width}" height="22" rx="3" fill="#3b8fed"/>'
    svg += f'<text x="{98 + width}" y="{y + 16}" font-size="13">{mean:.1f}</text>'
open("artifacts/chart.svg", "w").write(svg + "</svg>")
"""
FIXED = DRAFT.replace("life_expectancy", "lifeExp")


def scripted_analyst() -> FunctionModel:
    return FunctionModel(respond, model_name="scripted-analyst")


def respond(messages: list[ModelMessage], info: AgentInfo) -> ModelResponse:
    parts = [part for message in messages for part in message.parts]
    results = [part.content for part in parts if part.part_kind == "tool-return"]
    match len(results):
        case 0:
            upload = next(p.content for p in parts if p.part_kind == "user-prompt").split()[-1]
            return turn("I'll fetch the upload.", "import_files", files=[{"fileId": upload}])
        case 1:
            return turn("Now a script.", "apply_patch", patch=patch("", DRAFT))
        case 2 | 4:
            data = results[0]["importedFiles"][0]["path"]
            return turn("I'll run it.", "exec", command=f"python3 scripts/chart.py {data}")
        case 3:
            error = results[-1]["stderrPreview"].splitlines()[-1]
            remark = f"{error}. The column is called lifeExp."
            return turn(remark, "apply_patch", patch=patch(DRAFT, FIXED))
        case 5:
            return turn("It works.", "promote_artifact", path="artifacts/chart.svg")
    table = results[4]["stdoutPreview"]
    return ModelResponse(parts=[TextPart(f"Mean life expectancy of countries in 2007:\n{table}")])


def turn(remark: str, tool: str, **arguments: object) -> ModelResponse:
    return ModelResponse(parts=[TextPart(remark), ToolCallPart(f"workspace_{tool}", arguments)])


def patch(old: str, new: str) -> str:
    names = "a/scripts/chart.py" if old else "/dev/null", "b/scripts/chart.py"
    return "".join(difflib.unified_diff(old.splitlines(True), new.splitlines(True), *names))
