"""A model's files, from a folder or from the Hugging Face hub."""

import json
import os
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from workbench.values.paths import expanded

TOKENIZER, CONFIG, POOLING = "tokenizer.json", "config.json", "1_Pooling/config.json"
_WEIGHTS = ("onnx/model.onnx", "model.onnx", "model.safetensors")
_PACKAGES = ("huggingface_hub", "onnxruntime", "safetensors", "tokenizers")


def require_extra(what: str) -> None:
    if missing := [name for name in _PACKAGES if find_spec(name) is None]:
        raise ImportError(
            f"{what} needs the `embeddings` extra, and {missing[0]} is not installed. In the "
            "folder of Workbench's source, run: pip install '.[embeddings]'"
        )


def silence_telemetry() -> None:
    """Both libraries report on their use by default. Call this before importing either."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    if os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1") == "1":
        from huggingface_hub import constants

        constants.HF_HUB_DISABLE_TELEMETRY = True  # In case it read the variable before.


def model_folder(model: str | os.PathLike[str], revision: str | None) -> Path:
    """A `Path`, or text that names an existing folder, is a folder. Other text is a hub name."""
    folder = expanded(model)
    if folder.is_dir():
        return folder
    if not isinstance(model, str) or model.startswith((".", "/", "~")):
        raise FileNotFoundError("there is no such folder")
    return _cached(model, revision) or _fetched(model, revision)


def weights_in(folder: Path) -> Path:
    if not (folder / TOKENIZER).is_file():
        raise FileNotFoundError(f"it has no {TOKENIZER}")
    return folder / _best_weights([name for name in _WEIGHTS if (folder / name).is_file()])


def settings(path: Path) -> dict[str, Any]:
    """Empty if the model has no such file."""
    return dict(json.loads(path.read_bytes())) if path.is_file() else {}


def _best_weights(names: list[str]) -> str:
    for name in _WEIGHTS:
        if name in names:
            return name
    raise FileNotFoundError(f"it has none of {', '.join(_WEIGHTS)}")


def _cached(model: str, revision: str | None) -> Path | None:
    """A model that was fetched before needs no network, and stays the same."""
    from huggingface_hub import try_to_load_from_cache

    tokenizer = try_to_load_from_cache(model, TOKENIZER, revision=revision)
    if not isinstance(tokenizer, str):
        return None
    folder = Path(tokenizer).parent
    return folder if any((folder / name).is_file() for name in _WEIGHTS) else None


def _fetched(model: str, revision: str | None) -> Path:
    from huggingface_hub import hf_hub_download, list_repo_files

    offered = list_repo_files(model, revision=revision)
    weights = _best_weights(offered)
    # The weights come last, so that a download that was cut short doesn't count as cached.
    for name in (TOKENIZER, CONFIG, POOLING):
        if name in offered:
            hf_hub_download(model, name, revision=revision)
    return Path(hf_hub_download(model, weights, revision=revision)).parents[weights.count("/")]
