"""The files that transformers reads from a checkpoint's folder."""

from collections.abc import Collection
from pathlib import Path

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
_WEIGHTS = ("model.safetensors.index.json", "model-?????-of-?????.safetensors", "adapter_config.json")


def has_any(folder: Path, *patterns: str) -> bool:
    return any(any(folder.glob(pattern)) for pattern in patterns)


def pickle_refusal(name: str) -> str:
    return (
        f"{name}: its weights are only in pytorch_model.bin, and evertag does not open pickled weights unasked. "
        "Pass --allow-pickle (in Python, allow_pickle=True) to read them with PyTorch's weights_only loader."
    )


def stale_files(folder: Path, own: Collection[str]) -> list[Path]:
    """Those that would be read with a model whose files are `own`, and so belong to another."""
    return [
        path
        for pattern in (*_TOKENIZER, *SENTENCEPIECE, *_WEIGHTS)
        for path in folder.glob(pattern)
        if path.name not in own
    ]
