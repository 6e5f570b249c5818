import re

import grimp

from tests.support.needs import ROOT


def test_no_cycle_of_imports_spans_more_than_two_files():
    graph = grimp.build_graph("workbench", cache_dir=None)
    reached = {module: graph.find_upstream_modules(module) for module in graph.modules}
    cycles = {
        module: {o for o in others if module in reached[o]} for module, others in reached.items()
    }
    assert {module: others for module, others in cycles.items() if len(others) > 1} == {}


def test_the_manual_adds_a_framework_in_under_100_lines():
    page = (ROOT / "docs" / "reference" / "integrations.md").read_text("utf-8")
    (example,) = re.findall(r"(?s)```python\n(.*?)```", page)
    assert len(example.splitlines()) < 100
