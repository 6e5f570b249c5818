"""One tool, recording or reading as told on stdin: `python tools.py TOOL`, in the store's folder.

It runs in the tool's own environment, so it takes only `conversations.py` from this project.
"""

import json
import os
import runpy
import sys
import time
from functools import cache, partial
from pathlib import Path

SPANS_PER_TRACE = 10
PROSE = "Compare life expectancy in Rwanda and its neighbours, and cite each figure. " * 14


class Untraced:
    def instrument(self):
        pass

    flush = instrument


class Workbench:
    def __init__(self):
        import workbench

        self.wb = workbench.Workbench(store="store")
        self.span, self.flush, self.frame = self.wb.span, self.wb.flush, self.wb.spans
        self.instrument = self.wb.instrument

    def count(self):
        return len(self.frame())


class Sdk:
    """It has no store, so its own console exporter writes to a file."""

    def __init__(self):
        from opentelemetry.sdk.trace import TracerProvider
        from opentelemetry.sdk.trace.export import BatchSpanProcessor, ConsoleSpanExporter

        self.file = Path("spans.jsonl")
        exporter = ConsoleSpanExporter(
            out=self.file.open("a"), formatter=lambda span: span.to_json(indent=None) + "\n"
        )
        provider = TracerProvider()
        provider.add_span_processor(BatchSpanProcessor(exporter))
        self.span = provider.get_tracer("peers").start_as_current_span
        self.flush = provider.force_flush
        self.instrument = partial(openinference, provider)

    def frame(self):
        import pandas

        return pandas.read_json(self.file, lines=True)

    def count(self):
        return self.file.read_bytes().count(b"\n")


class Mlflow:
    def __init__(self):
        import mlflow

        mlflow.set_tracking_uri("sqlite:///mlflow.db")
        mlflow.set_experiment("peers")
        self.span, self.flush = mlflow.start_span, mlflow.flush_trace_async_logging
        self.frame = lambda: mlflow.search_traces(return_type="pandas")
        self.instrument = lambda: mlflow.openai.autolog()

    def count(self):
        return sum(map(len, self.frame().get("spans", ())))


class Phoenix:
    def __init__(self):
        from phoenix.client import Client
        from phoenix.otel import register

        provider = register(protocol="http/protobuf", batch="BATCH" in os.environ, verbose=False)
        self.span = provider.get_tracer("peers").start_as_current_span
        self.flush = provider.force_flush
        self.instrument = partial(openinference, provider)
        spans = Client().spans
        self.frame = lambda: spans.get_spans_dataframe(limit=10**6, timeout=300)

    def count(self):
        return len(self.frame())


def openinference(provider):
    from openinference.instrumentation.openai import OpenAIInstrumentor

    OpenAIInstrumentor().instrument(tracer_provider=provider)


@cache
def agent(tool):
    conversations = runpy.run_path(str(Path(__file__).parents[1] / "conversations.py"))
    tool.instrument()
    return partial(conversations["converse"], conversations["on_openai"]())


def attributes(n):
    return {"prompt": f"{n} {PROSE}"[:1024], "model": "m", "step": n, "top_p": 0.2, "hit": False}


def traces(tool, count, size=SPANS_PER_TRACE):
    for n in range(count):
        with tool.span("agent", attributes=attributes(n)):
            for step in range(size - 1):
                with tool.span("step", attributes=attributes(n * size + step)):
                    pass


def timed_frame(tool):
    import pandas  # noqa: F401 (some tools have loaded it by now, and some not)

    began = time.perf_counter()
    tool.frame()
    return time.perf_counter() - began


ORDERS = {
    "traces": traces,
    "converse": lambda tool, turns, has_image: agent(tool)(turns, has_image),
    "flush": lambda tool: tool.flush(),
    "count": lambda tool: tool.count(),
    "frame": timed_frame,
}

if __name__ == "__main__":
    answers, sys.stdout = sys.stdout, sys.stderr
    tool = globals()[sys.argv[1]]()
    for line in sys.stdin:
        order, *arguments = json.loads(line)
        print(json.dumps(ORDERS[order](tool, *arguments)), file=answers, flush=True)
