"""The files that transformers reads from a checkpoint's folder."""

import json
from collections.abc import Collection, Mapping
from pathlib import Path

import numpy as np
from safetensors.numpy import load, save

CONFIG = "config.json"
# evertag saves the head apart from the encoder, so that a step which leaves the encoder alone leaves its file alone.
ENCODER_SHARD = "model-00001-of-00002.safetensors"
HEAD_SHARD = "model-00002-of-00002.safetensors"
INDEX = "model.safetensors.index.json"
HEAD_WEIGHTS = ("classifier.weight", "classifier.bias")
METADATA = {"format": "pt"}
SAFETENSORS = "model*.safetensors"
PICKLED = "pytorch_model*.bin"
COMPANION_FACTS = "companion.json"
COMPANION_TOKENIZER = "companion-tokenizer.json"
COMPANION_WEIGHTS = "companion.safetensors"
COMPANION_GRAPH = "companion.onnx"
_TOKENIZER = (
    "added_tokens.json",
    "special_tokens_map.json",
    "vocab.txt",
    "vocab.json",
    "merges.txt",
    "tokenizer.model",
)
SENTENCEPIECE = ("spiece.model", "spm.model", "sentencepiece.bpe.model")
_WEIGHTS = ("model.safetensors", INDEX, "model-?????-of-?????.safetensors", "adapter_config.json")


def has_any(folder: Path, *patterns: str) -> bool:
    return any(any(folder.glob(pattern)) for pattern in patterns)


def write_head(folder: Path, rows: np.ndarray, encoder_bytes: Mapping[str, int]) -> None:
    """Write the head's shard, and the index of both shards from the size of each of the encoder's weights."""
    parts = (np.ascontiguousarray(part, np.float32) for part in (rows[:, :-1], rows[:, -1]))
    head = dict(zip(HEAD_WEIGHTS, parts, strict=True))
    (folder / HEAD_SHARD).write_bytes(save(head, METADATA))
    index = {
        "metadata": {"total_size": sum(encoder_bytes.values()) + sum(part.nbytes for part in head.values())},
        "weight_map": dict.fromkeys(encoder_bytes, ENCODER_SHARD) | dict.fromkeys(head, HEAD_SHARD),
    }
    (folder / INDEX).write_text(json.dumps(index, indent=2, sort_keys=True) + "\n", encoding="utf-8")


def read_head(shard: bytes) -> np.ndarray:
    """`(n_labels, width + 1)` the weights, with the biases last."""
    head = load(shard)
    return np.column_stack([head[name] for name in HEAD_WEIGHTS])


def pickle_refusal(name: str) -> str:
    return (
        f"{name}: its weights are only in pytorch_model.bin, and evertag does not open pickled weights unasked. "
        "Pass --allow-pickle (in Python, allow_pickle=True) to read them with PyTorch's weights_only loader."
    )


def stale_files(folder: Path, listed: Collection[str]) -> list[Path]:
    """Those that would be read with a model whose files are `listed`, and so belong to another."""
    return [
        path
        for pattern in (*_TOKENIZER, *SENTENCEPIECE, *_WEIGHTS)
        for path in folder.glob(pattern)
        if path.name not in listed
    ]
