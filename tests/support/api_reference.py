"""Writes docs/reference/api.md from the public names: `python -m tests.support.api_reference`."""

import inspect
from collections import defaultdict

import workbench
from tests.support.needs import ROOT

PAGE = ROOT / "docs" / "reference" / "api.md"
IN_FULL = ("Workbench", "Run", "Moment", "Experiment")
TOPICS = {
    "Recording": ("tracing.md", "core tracing events values errors"),
    "Stores": ("storage.md", "journal db"),
    "Analysis": ("analysis.md", "analysis widgets"),
    "OpenTelemetry and files": ("opentelemetry.md", "interop"),
    "Calls and integrations": ("integrations.md", "calls integrations"),
    "Replay": ("replay.md", "replay"),
    "Breakpoints": ("debugging.md", "debug"),
    "Experiments": ("experiments.md", "experiments"),
    "Memory": ("memory.md", "memory"),
    "Artifacts": ("artifacts.md", "workspace"),
    "Orchestration": ("orchestration.md", "orchestration"),
    "Healing": ("healing.md", "healing"),
    "Components": ("components.md", "components"),
    "Execution workspaces": ("execution.md", "execution sandbox"),
    "Generated tools": ("generated-tools.md", "toolbox"),
    "The harness": ("harness.md", "harness"),
}
OPENING = """# API reference

Every name here can be imported from `workbench`. This is an index: `wb.replay?` in a notebook, or
`help(wb.replay)`, gives a call's arguments and an example, or a class's fields. What is not listed
here or in the manual may change.
"""


def summary(value):
    """Its own docstring's first paragraph, and not one that it inherits or was given by a tool."""
    text = vars(value).get("__doc__") if inspect.isclass(value) else value.__doc__
    if not text or text.startswith(f"{getattr(value, '__name__', '')}("):
        return ""
    return " ".join(text.split("\n\n")[0].split())


def call(name, function):
    def written(each):
        stars = {each.VAR_POSITIONAL: "*", each.VAR_KEYWORD: "**"}.get(each.kind, "")
        return stars + each.name + ("" if each.default is each.empty else "=…")

    found = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    words = list(map(written, found))
    keyword = next((n for n, p in enumerate(found) if p.kind is p.KEYWORD_ONLY), None)
    if keyword is not None and not any(p.kind is p.VAR_POSITIONAL for p in found):
        words.insert(keyword, "*")
    return f"{'await ' if inspect.iscoroutinefunction(function) else ''}{name}({', '.join(words)})"


def item(name, value):
    shown = call(name, value) if inspect.isfunction(value) else name
    described = inspect.isfunction(value) or inspect.isclass(value) or hasattr(value, "__get__")
    return " ".join(filter(None, [f"- `{shown}`", described and summary(value)]))


def reference():
    lines = [OPENING]
    for name in IN_FULL:
        cls = getattr(workbench, name)
        members = [each for each in dir(cls) if not each.startswith("_")]
        lines += [f"## {name}\n\n{summary(cls)}\n"]
        lines += [*(item(each, getattr(cls, each)) for each in members), ""]
    by_package = defaultdict(list)
    for line in (ROOT / "src/workbench/__init__.pyi").read_text().split("from .")[1:]:
        by_package[line.split()[0].split(".")[0]].append(line.strip(" ,)\n").split()[-1])
    for title, (page, packages) in TOPICS.items():
        names = sorted(name for package in packages.split() for name in by_package.pop(package, ()))
        values = {name: getattr(workbench, name) for name in names if name not in IN_FULL}
        calls = {name: value for name, value in values.items() if inspect.isfunction(value)}
        lines += [f"## [{title}]({page})\n"]
        lines += [", ".join(f"`{name}`" for name in values if name not in calls) + "\n"]
        if calls:
            lines += [*(item(name, value) for name, value in calls.items()), ""]
    assert not by_package, f"No topic covers {list(by_package)}"
    return "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
