"""Each tool, with its defaults and with the settings that its docs offer for speed and volume."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Contestant:
    title: str
    tool: str
    packages: tuple[str, ...]
    settings: dict[str, str] = field(default_factory=dict)
    server: tuple[str, ...] = ()


QUIET = {
    "DO_NOT_TRACK": "true",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "PHOENIX_ALLOW_EXTERNAL_RESOURCES": "false",
    "PHOENIX_TELEMETRY_ENABLED": "false",
    "PHOENIX_HOST": "127.0.0.1",
    "PHOENIX_COLLECTOR_ENDPOINT": "http://127.0.0.1:6006",
}
BATCHES = {"OTEL_BSP_MAX_QUEUE_SIZE": "100000", "OTEL_BSP_SCHEDULE_DELAY": "100"}
MLFLOW_BATCHES = {
    "MLFLOW_ASYNC_TRACE_LOGGING_MAX_QUEUE_SIZE": "100000",
    "MLFLOW_ASYNC_TRACE_LOGGING_MAX_SPAN_BATCH_SIZE": "200",
    "MLFLOW_ASYNC_TRACE_LOGGING_MAX_INTERVAL_MILLIS": "100",
    # More would only wait for each other's lock on SQLite.
    "MLFLOW_ASYNC_TRACE_LOGGING_MAX_WORKERS": "1",
}
# By default the SDK would drop most of a long history's attributes, and OpenInference the image.
WHOLE = {
    "OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT": "100000",
    "OPENINFERENCE_BASE64_IMAGE_MAX_LENGTH": "100000000",
}
OPENAI = ("openai", "openinference-instrumentation-openai")
SDK = ("opentelemetry-sdk", "pandas", *OPENAI)
MLFLOW = ("mlflow", "openai")
# Phoenix 20 can't be imported with the releases of these two that uv would pick.
PHOENIX = (
    "arize-phoenix",
    "opentelemetry-instrumentation>=0.50b0",
    "opentelemetry-sdk<1.46",
    *OPENAI,
)
SERVE = ("-m", "phoenix.server.main", "serve")

CONTESTANTS = [
    Contestant("Workbench", "Workbench", ()),
    Contestant("SDK", "Sdk", SDK),
    Contestant("SDK, tuned", "Sdk", SDK, BATCHES),
    Contestant("MLflow", "Mlflow", MLFLOW),
    Contestant("MLflow, tuned", "Mlflow", MLFLOW, MLFLOW_BATCHES),
    Contestant("Phoenix", "Phoenix", PHOENIX, {}, SERVE),
    Contestant("Phoenix, tuned", "Phoenix", PHOENIX, BATCHES | {"BATCH": "1"}, SERVE),
]
