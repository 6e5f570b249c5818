"""A real model server: llama.cpp, with SmolLM2-135M-Instruct converted to its format."""

import contextlib
import json
import socket
import subprocess
import time
from pathlib import Path

import gguf
import httpx2
import numpy as np
from huggingface_hub import snapshot_download

from tests.support.needs import missing, program

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
NAMES = ("config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors")


def _tensors(file):
    """NumPy has no bfloat16, which is the upper half of a float32."""
    data = np.memmap(file, np.uint8, "r")
    start = 8 + int(data[:8].view(np.uint64)[0])
    for name, entry in json.loads(bytes(data[8:start])).items():
        if name != "__metadata__":
            first, last = (start + offset for offset in entry["data_offsets"])
            halves = np.frombuffer(data[first:last], np.uint16).astype(np.uint32)
            yield name, (halves << 16).view(np.float32).reshape(entry["shape"])


def convert(source, target):
    config, tokenizer, chat = (json.loads((source / name).read_text()) for name in NAMES[:3])
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    writer = gguf.GGUFWriter(target, "llama")
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads["q_proj"])
    writer.add_head_count_kv(heads["k_proj"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])

    vocabulary, special = tokenizer["model"]["vocab"], {t["id"] for t in tokenizer["added_tokens"]}
    kinds = (gguf.TokenType.NORMAL, gguf.TokenType.CONTROL)
    merges = tokenizer["model"]["merges"]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(sorted(vocabulary, key=vocabulary.get))
    writer.add_token_types([kinds[number in special] for number in range(len(vocabulary))])
    writer.add_token_merges([each if isinstance(each, str) else " ".join(each) for each in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_chat_template(chat["chat_template"])

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, weights in _tensors(source / NAMES[3]):
        if count := heads.get(name.split(".")[-2]):
            # llama.cpp rotates neighbouring pairs of a head, and not its two halves.
            halves = weights.reshape(count, 2, -1, weights.shape[1])
            weights = halves.swapaxes(1, 2).reshape(weights.shape)
        stored = weights if weights.ndim == 1 else weights.astype(np.float16)
        writer.add_tensor(names.get_name(name, try_suffixes=(".weight",)), stored)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


@contextlib.contextmanager
def serving(folder):
    """Gives its address."""
    server = program("llama-server")
    try:
        source = Path(snapshot_download(MODEL, allow_patterns=list(NAMES)))
    except Exception as error:
        missing(f"The model {MODEL} ({error})")
    convert(source, model := folder / "model.gguf")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    url, options = f"http://127.0.0.1:{port}", f"--host 127.0.0.1 --port {port} -c 1024 -t 1 -np 1"
    with (folder / "server.log").open("wb") as log:
        process = subprocess.Popen([server, "-m", model, *options.split()], stdout=log, stderr=log)
    try:
        while not _is_ready(url):
            assert process.poll() is None, (folder / "server.log").read_text()[-2000:]
            time.sleep(0.1)
        yield url
    finally:
        process.kill()
        process.wait()
        model.unlink()


def _is_ready(url):
    with contextlib.suppress(httpx2.TransportError):
        return httpx2.get(f"{url}/health").is_success
    return False
