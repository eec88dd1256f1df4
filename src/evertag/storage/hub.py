"""Find a model's folder, on disk or on the Hugging Face hub."""

import json
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from evertag.errors import EvertagError, cause_of, warn
from evertag.storage.manifest import MANIFEST, Manifest

# Never *.bin or *.pt: they are pickles. Code is fetched only when the user has said that they trust it.
_FILES = ["*.json", "*.safetensors", "*.txt", "*.model", "model.onnx"]


def locate(name: str | os.PathLike[str], *, with_code: bool = False) -> Path:
    path = Path(name).expanduser()
    if path.is_dir():
        return path
    if path.exists():
        raise EvertagError(f"{path} is a file, and a model is a folder. Give the folder that holds config.json.")
    if not isinstance(name, str) or not re.fullmatch(r"\w[\w.-]*(/\w[\w.-]*)?", name):
        raise EvertagError(f"{path}: there is no such folder. Give a model's folder or its Hugging Face name.")

    files: dict[str, Any] = {"allow_patterns": _FILES + ["*.py"] * with_code, "ignore_patterns": ["*/*"]}
    cached = None
    with suppress(EvertagError):  # not downloaded yet
        if not with_code and _is_checkpoint(found := download(name, local_files_only=True, **files)):
            cached = found
    if cached and not _may_lack_our_files(cached):
        return cached
    try:
        return download(name, "there is no such folder, and it", **files)
    except EvertagError:
        if not cached:
            raise
    warn(
        f"{name}: the hub is out of reach, and the downloaded copy has no whole {MANIFEST}. If evertag made it, "
        "it lacks its packs and history until it is opened once with a network."
    )
    return cached


def download(name: str, subject: str = "it", **options: Any) -> Path:
    from huggingface_hub import snapshot_download

    try:
        return Path(snapshot_download(name, **options))
    except Exception as error:  # the hub's client raises its own errors, its HTTP library's and the system's
        raise EvertagError(
            f"{name}: {subject} could not be fetched from the Hugging Face hub ({cause_of(error)}). "
            "Check the spelling and the network, or download it elsewhere and give its folder."
        ) from error


def _is_checkpoint(folder: Path) -> bool:
    """Other programs leave partial downloads in the same cache."""
    names = {path.name for path in folder.iterdir()}
    has_tokenizer = "tokenizer_config.json" in names and bool({"tokenizer.json", "vocab.txt"} & names)
    return {"config.json", "model.safetensors"} <= names and has_tokenizer


def _may_lack_our_files(folder: Path) -> bool:
    """transformers downloads only its own files. evertag has always saved through its version 5 or later."""
    if (folder / MANIFEST).exists():
        return not all((folder / name).exists() for name in Manifest.read(folder).files)
    try:
        config = json.loads((folder / "config.json").read_bytes())
        recent = int(config["transformers_version"].split(".")[0]) >= 5
        return recent and "TokenClassification" in config["architectures"][0]
    except (ValueError, LookupError, TypeError, AttributeError):
        return False
