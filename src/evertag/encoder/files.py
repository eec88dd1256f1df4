"""The files that transformers reads from a checkpoint's folder."""

from collections.abc import Collection
from pathlib import Path

_TOKENIZER = (
    "added_tokens.json",
    "special_tokens_map.json",
    "vocab.txt",
    "vocab.json",
    "merges.txt",
    "tokenizer.model",
)
_PIECES = ("spiece.model", "spm.model", "sentencepiece.bpe.model")
_WEIGHTS = ("model.safetensors.index.json", "model-?????-of-?????.safetensors", "adapter_config.json")


def stale_files(folder: Path, own: Collection[str]) -> list[Path]:
    """Those that would be read with a model whose files are `own`, and so belong to another."""
    return [
        path for pattern in (*_TOKENIZER, *_PIECES, *_WEIGHTS) for path in folder.glob(pattern) if path.name not in own
    ]
