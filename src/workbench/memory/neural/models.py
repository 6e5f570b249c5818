"""The embedder and the reranker that run on this machine."""

from __future__ import annotations

import hashlib
import logging
import math
from abc import ABC, abstractmethod
from os import PathLike, fspath
from pathlib import PurePath
from typing import TYPE_CHECKING, Any, Literal

from workbench.memory.errors import ModelUnavailableError
from workbench.memory.neural.files import (
    POOLING,
    model_folder,
    require_extra,
    settings,
    silence_telemetry,
)

if TYPE_CHECKING:
    from workbench.memory.neural.network import Network

logger = logging.getLogger(__name__)


class _LocalModel(ABC):
    """Loads when it is made. If it can't, it says so once, and search goes on without it."""

    _without_it: str

    def __init__(
        self, model: str | PathLike[str], revision: str | None, threads: int | None
    ) -> None:
        require_extra(type(self).__name__)
        silence_telemetry()
        from workbench.memory.neural.network import Network

        self.problem: str | None = None
        """Why the model could not be loaded. None if it was."""
        self._name = fspath(model)
        try:
            self._network = Network(model_folder(model, revision), threads)
            self._prepare(self._network)
        except Exception as error:  # Three libraries, each with errors of its own.
            cause = " ".join(str(error).split()).rstrip(".") or type(error).__name__
            self.problem = f"The model {self._name!r} can't be loaded: {cause}."
            logger.warning("%s %s", self.problem, self._without_it)

    def __repr__(self) -> str:
        state = f", not loaded: {self.problem}" if self.problem else ""
        return f"{type(self).__name__}({self._name!r}{state})"

    @abstractmethod
    def _prepare(self, network: Network) -> None:
        """Raise if the network is not of the right kind."""

    def _loaded(self) -> Network:
        if self.problem:
            raise ModelUnavailableError(self.problem)
        return self._network


class LocalEmbedder(_LocalModel):
    """Turns text into a vector on the CPU. `model` is a name on the Hugging Face hub, or a folder.

    `pooling` defaults to what the model's files say, else to the mean. Some models expect a
    `query_prefix` and a `text_prefix`, such as "query: " and "passage: ".

    The default is `Xenova/all-MiniLM-L6-v2` (English, 90 MB). A model is fetched once, and needs
    `tokenizer.json` and `onnx/model.onnx` or `model.onnx`. A BERT that has only `model.safetensors`
    runs on NumPy. `threads` limits ONNX. The first 256 tokens of a text are read. If the model
    can't be had, a warning and `problem` say why, and search goes on without it.

    Making one switches off the telemetry of ONNX Runtime and of the hub's client, for the process.
    If you load ONNX Runtime earlier yourself, set `ORT_DISABLE_TELEMETRY=1` first.
    """

    _without_it = "Memory is searched by words alone."

    def __init__(
        self,
        model: str | PathLike[str] = "Xenova/all-MiniLM-L6-v2",
        *,
        revision: str | None = None,
        pooling: Literal["mean", "cls"] | None = None,
        query_prefix: str = "",
        text_prefix: str = "",
        threads: int | None = None,
    ) -> None:
        if pooling not in (None, "mean", "cls"):
            raise ValueError(f"pooling must be 'mean' or 'cls', not {pooling!r}")
        self._pooling = pooling
        self._query_prefix, self._text_prefix = query_prefix, text_prefix
        self.model_id = PurePath(model).name or "model"
        """Its name, and a hash of all that decides its vectors. Only equal ids are compared."""
        super().__init__(model, revision, threads)

    def __call__(self, text: str) -> list[float]:
        return self._embed(self._text_prefix + text)

    def embed_query(self, query: str) -> list[float]:
        return self._embed(self._query_prefix + query)

    def _prepare(self, network: Network) -> None:
        if self._pooling is None:
            self._pooling = _pooling_in(settings(network.folder / POOLING))
        if len(self("test")) == 1:
            raise ValueError("it gives a score, not a vector, so it may be for LocalReranker")
        recipe = f"{network.digest} {self._pooling} {self._text_prefix}"
        self.model_id += f"@{hashlib.sha256(recipe.encode()).hexdigest()[:12]}"

    def _embed(self, text: str) -> list[float]:
        output = self._loaded()(text)
        if output.ndim > 1:
            output = output[0] if self._pooling == "cls" else output.mean(axis=0)
        return list((output / math.sqrt(output @ output)).tolist())


def _pooling_in(config: dict[str, Any]) -> Literal["mean", "cls"]:
    """Sentence Transformers names the modes. Its older releases wrote a flag for each."""
    flags = [key for key, on in config.items() if key.startswith("pooling_mode_") and on]
    named = config.get("pooling_mode") or [key.removeprefix("pooling_mode_") for key in flags]
    match [named] if isinstance(named, str) else named:
        case [] | ["mean" | "mean_tokens"]:
            return "mean"
        case ["cls" | "cls_token"]:
            return "cls"
    raise ValueError(f"its pooling mode is {named!r}, and only 'mean' and 'cls' are supported")


class LocalReranker(_LocalModel):
    """A cross-encoder on the CPU: it reads a query with each text, and scores them from 0 to 1.

    The default is `cross-encoder/ms-marco-MiniLM-L6-v2` (English, 90 MB). A model is loaded as for
    `LocalEmbedder`, but is tested only in the form that runs on NumPy.
    """

    _without_it = "Memory is searched without a reranker."

    def __init__(
        self,
        model: str | PathLike[str] = "cross-encoder/ms-marco-MiniLM-L6-v2",
        *,
        revision: str | None = None,
        threads: int | None = None,
    ) -> None:
        super().__init__(model, revision, threads)

    def __call__(self, query: str, texts: list[str]) -> list[float]:
        network = self._loaded()
        # Flatter than the model's own sigmoid, which leaves nearly all texts at 0 or 1.
        return [0.5 + 0.5 * math.tanh(network(query, text).item() / 8) for text in texts]

    def _prepare(self, network: Network) -> None:
        if network("test", "test").size != 1:
            raise ValueError("it gives vectors, not a score, so it may be for LocalEmbedder")
