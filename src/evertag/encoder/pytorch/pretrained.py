"""Open a Hugging Face checkpoint: anyone's token classifier, or a bare encoder."""

import shutil
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from pickle import UnpicklingError
from tempfile import TemporaryDirectory
from typing import Any

import torch
from safetensors import SafetensorError
from transformers import AutoConfig, AutoModelForTokenClassification, AutoTokenizer
from transformers.utils import logging as transformers_logging

from evertag.encoder.checkpoint_files import PICKLED, SAFETENSORS, SENTENCEPIECE, has_any, pickle_refusal, stale_files
from evertag.encoder.labels import check_names
from evertag.encoder.pytorch.network import Network
from evertag.errors import EvertagError, cause_of, require

_USUAL_POSITIONS = 512  # for an encoder that states no limit


def choose_device(name: str | None) -> torch.device:
    if name is None:
        name = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
    try:
        return torch.zeros(1, device=name).device
    except (RuntimeError, AssertionError, ImportError, TypeError) as error:
        raise EvertagError(f"The device {name!r} cannot be used here. Choose cpu, or name no device.") from error


@contextmanager
def quiet_transformers() -> Iterator[None]:
    """Its load report calls a new head a problem; `open_checkpoint` reports what really is one."""
    level = transformers_logging.get_verbosity()
    bars = transformers_logging.is_progress_bar_enabled()
    transformers_logging.set_verbosity_error()
    transformers_logging.disable_progress_bar()
    try:
        yield
    finally:
        transformers_logging.set_verbosity(level)
        if bars:
            transformers_logging.enable_progress_bar()


def open_checkpoint(
    folder: Path,
    name: str,
    labels: Sequence[str] | None,
    device: str | None,
    trust: bool,
    listed: Collection[str] = (),
    allow_pickle: bool = False,
) -> tuple[Network, Any]:
    """The network and its tokenizer. `name` is for messages. `listed` are the model's files, if those are known."""
    if not (folder / "config.json").is_file():
        raise EvertagError(f"{name}: there is no config.json, so this is not a model. Give a checkpoint's folder.")
    if not has_any(folder, SAFETENSORS, PICKLED):
        raise EvertagError(f"{name}: there is no model.safetensors. Give a checkpoint with weights for PyTorch.")
    if not has_any(folder, SAFETENSORS) and not allow_pickle:
        raise EvertagError(pickle_refusal(name))
    target = choose_device(device)
    try:
        with quiet_transformers(), torch.random.fork_rng(devices=[]), _leave_out_strays(folder, listed) as clean:
            model, tokenizer = _read_checkpoint(clean, name, labels, trust)
    except (UnpicklingError, EOFError) as error:  # PyTorch's own message advises turning weights_only off
        raise EvertagError(
            f"{name}: its pytorch_model.bin is damaged, or holds more than weights and could run code. "
            "Fetch it again, or ask its author for safetensors."
        ) from error
    except (OSError, ValueError, KeyError, RuntimeError, SafetensorError) as error:
        remedy = (
            "It needs its own code to run: pass --trust-remote-code if you trust it."
            if "trust_remote_code" in str(error)
            else "Check that it is a complete checkpoint of a text encoder."
        )
        raise EvertagError(f"{name}: transformers cannot open it as a tagger ({cause_of(error)}). {remedy}") from error
    # transformers leaves weights mapped from their file. Copying over that would change them, or kill the process.
    for tensor in (*model.parameters(), *model.buffers()):
        tensor.data = tensor.data.to(target, copy=True)
    return Network(model), tokenizer


def of_parts(kind: Any, config: Any, weights: dict[str, torch.Tensor], device: torch.device) -> Network:
    with quiet_transformers(), torch.random.fork_rng(devices=[]):
        return Network(kind.from_pretrained(None, config=config, state_dict=weights, dtype=torch.float32).to(device))


def count_positions(network: Network) -> int:
    """RoBERTa and its kin count positions from just after their padding piece's id."""
    embeddings = getattr(network.model.base_model, "embeddings", None)
    padding = getattr(getattr(embeddings, "position_embeddings", None), "padding_idx", None)
    positions = getattr(network.model.config, "max_position_embeddings", 0)
    if positions <= 0:
        return _USUAL_POSITIONS
    return positions if padding is None else positions - padding - 1


def _read_checkpoint(folder: Path, name: str, labels: Sequence[str] | None, trust: bool) -> tuple[Any, Any]:
    config = AutoConfig.from_pretrained(folder, trust_remote_code=trust)
    is_tagger = any("TokenClassification" in kind for kind in config.architectures or ())
    if labels is not None and (not is_tagger or len(labels) != config.num_labels):
        rows = config.num_labels if is_tagger else 0
        raise EvertagError(f"{name}: its head has {rows} labels, and {len(labels)} names were given. Give one each.")
    if labels is not None:
        config.id2label = dict(enumerate(labels))
    if is_tagger:
        check_names(list(config.id2label.values()), place=name)
    model, report = AutoModelForTokenClassification.from_pretrained(
        folder,
        config=config,
        dtype=torch.float32,
        use_safetensors=has_any(folder, SAFETENSORS),
        weights_only=True,
        trust_remote_code=trust,
        output_loading_info=True,
    )
    missing = [key for key in report["missing_keys"] if is_tagger or key.startswith(f"{model.base_model_prefix}.")]
    if missing := sorted(key for key in missing if ".pooler." not in key):
        raise EvertagError(f"{name}: {len(missing)} weights are missing, such as {missing[0]}. Fetch the model again.")
    if not isinstance(getattr(model, "classifier", None), torch.nn.Linear):
        raise EvertagError(f"{name}: its head is not one linear layer, so it cannot grow. Start from its bare encoder.")
    if not is_tagger:
        model.classifier = torch.nn.Linear(model.classifier.in_features, 1)
        model.classifier.weight.data.zero_()
        model.classifier.bias.data.zero_()
        model.config.id2label = {0: "O"}
    return model, _fast_tokenizer(folder, name, trust)


def _fast_tokenizer(folder: Path, name: str, trust: bool) -> Any:
    if has_any(folder, *SENTENCEPIECE) and not has_any(folder, "tokenizer.json"):
        for module in ("sentencepiece", "google.protobuf"):  # without them transformers asks for tiktoken
            require(module, extra="sentencepiece", purpose=f"{name}: its tokenizer")
    try:
        tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=trust)
    except ImportError as error:
        raise _python_only(name, cause_of(error)) from error
    if not getattr(tokenizer, "backend_tokenizer", None):
        raise _python_only(name, type(tokenizer).__name__)
    if len(tokenizer) <= len(tokenizer.all_special_ids):
        raise EvertagError(f"{name}: it has no fast tokenizer. Add its tokenizer.json to the folder.")
    return tokenizer


def _python_only(name: str, detail: str) -> EvertagError:
    return EvertagError(
        f"{name}: its tokenizer runs only in Python ({detail}), as those that split Japanese with MeCab do. evertag "
        "needs a fast tokenizer, so no package will help. Start from a model that has a tokenizer.json, such as "
        "FacebookAI/xlm-roberta-base."
    )


@contextmanager
def _leave_out_strays(folder: Path, listed: Collection[str]) -> Iterator[Path]:
    """transformers would also read the weights or the tokenizer that another model left in the folder."""
    if not listed or not stale_files(folder, listed):
        yield folder
        return
    with TemporaryDirectory(prefix="evertag-", ignore_cleanup_errors=True) as clean:
        for name in listed:
            shutil.copyfile(folder / name, Path(clean, name))
        yield Path(clean)
