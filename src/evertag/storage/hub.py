"""Find a model's folder, on disk or on the Hugging Face hub."""

import json
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import islice
from pathlib import Path
from typing import Any

from evertag.encoder.checkpoint_files import COMPANION_GRAPH, PICKLED, SAFETENSORS, has_any, pickle_refusal
from evertag.errors import EvertagError, cause_of, warn
from evertag.model.manifest import MANIFEST, ONNX_GRAPH, Manifest
from evertag.storage.hub_names import HUB_PREFIX, HubName, is_usual_folder, resemblance

_PLAIN_FILES = ("*.json", "*.safetensors", "*.txt", "*.model")
_PATIENCE, _PATIENCE_WITH_A_COPY = 30, 2  # seconds that the hub has to answer
_MOST_PULL_REQUESTS = 200  # that are looked through for a conversion
_LOG_IN = "log in with `hf auth login`, or set HF_TOKEN"


@dataclass(frozen=True)
class Located:
    """`base` is the model's short name. `source` is `NAME@COMMIT`, if it came from the hub."""

    folder: Path
    base: str
    source: str | None = None


def locate(name: str | os.PathLike[str], *, with_code: bool = False, with_pickle: bool = False) -> Located:
    """Code and pickled weights are fetched only for a user who has allowed them."""
    path = Path(name).expanduser()
    if path.is_dir():
        return Located(path, path.resolve().name)
    if path.exists():
        raise EvertagError(f"{path} is a file, and a model is a folder. Give the folder that holds config.json.")
    if not isinstance(name, str) or not (wanted := HubName.parse(name)):
        raise EvertagError(
            f"{os.fspath(name)}: there is no such folder. Give a model's folder, or its Hugging Face name as "
            "OWNER/NAME or OWNER/NAME@REVISION."
        )
    if not name.startswith(HUB_PREFIX):
        _refuse_a_path(name, wanted)
    folder = _up_to_date(wanted, with_code, with_pickle)
    return Located(folder, wanted.repository, f"{wanted.repository}@{folder.name}")


def download(name: str, **options: Any) -> Path:
    from huggingface_hub import snapshot_download

    try:
        return Path(snapshot_download(name, **options))
    except Exception as error:  # the hub's client raises its own errors, its HTTP library's and the system's
        raise _explained(name, error) from error


def _refuse_a_path(name: str, wanted: HubName) -> None:
    """A name that was fetched before is taken as meant, so that saving `NAME-2` does not put `NAME` out of reach."""
    hint = resemblance(wanted.repository)
    if is_usual_folder(wanted.repository) or (hint and not _snapshot(HubName(wanted.repository))):
        raise EvertagError(
            f"{name}: there is no such folder. {hint or 'Check the path and the working directory.'} "
            f"If you mean a model on the Hugging Face hub, write {HUB_PREFIX}{name}."
        )


def _up_to_date(name: HubName, with_code: bool, with_pickle: bool) -> Path:
    from huggingface_hub import HfApi, snapshot_download

    copy = _snapshot(name)
    if copy and not _can_open(copy, with_pickle):
        copy = None
    if copy and name.is_pinned and not with_code and not _may_lack_our_files(copy):
        return copy
    answered = False
    try:
        patience = _PATIENCE_WITH_A_COPY if copy else _PATIENCE
        facts = HfApi().model_info(name.repository, revision=name.revision, timeout=patience)
        answered = True
        files = _needed(name, [file.rfilename for file in facts.siblings or ()], with_code, with_pickle)
        if copy and copy.name == facts.sha and all((copy / file).exists() for file in files):
            return copy
        # By commit first: the client moves a branch's pointer before it downloads, and a download that is cut short
        # would leave the old copy out of reach.
        snapshot_download(name.repository, revision=facts.sha, allow_patterns=files)
        return Path(snapshot_download(name.repository, revision=name.revision, allow_patterns=files))
    except EvertagError:
        raise
    except Exception as error:  # as in `download`
        if not copy:
            raise _explained(str(name), error, "there is no such folder, and it") from error
        if _may_lack_our_files(copy):
            warn(
                f"{name}: the hub is out of reach, and the downloaded copy has no whole {MANIFEST}. If evertag made "
                "it, it lacks its packs and history until it is opened once with a network."
            )
        elif answered or _status(error):  # merely being offline is no cause for a warning
            warn(f"{_explained(str(name), error, 'an update')} The copy of commit {copy.name[:7]} is used.")
        return copy


def _needed(name: HubName, listed: Sequence[str], with_code: bool, with_pickle: bool) -> list[str]:
    """Repositories also hold their weights in other formats, which are left there."""

    def matching(*patterns: str) -> list[str]:
        return [file for file in listed if "/" not in file and any(fnmatchcase(file, one) for one in patterns)]

    if MANIFEST in listed:
        weights = matching(ONNX_GRAPH, COMPANION_GRAPH)
    elif not matching("config.json"):
        raise EvertagError(f"{name}: it has no config.json, so it is not a transformers checkpoint. Name one that is.")
    elif (weights := [] if matching(SAFETENSORS) else matching(PICKLED)) and not with_pickle:
        raise EvertagError(f"{pickle_refusal(str(name))} {_conversion(name.repository)}")
    return [*matching(*_PLAIN_FILES, *["*.py"] * with_code), *weights]


def _conversion(repository: str) -> str:
    """The hub's bot offers safetensors in pull requests, which the owners of old models seldom merge."""
    from huggingface_hub import HfApi

    with suppress(Exception):  # the refusal matters more than this hint
        offers = HfApi().get_repo_discussions(repository, discussion_type="pull_request", discussion_status="open")
        for offer in islice(offers, _MOST_PULL_REQUESTS):
            if offer.author == "SFconvertbot":
                return f"Or take the safetensors that the hub's bot made of them: {repository}@refs/pr/{offer.num}."
    return f"Or, if pull request N on its Community tab adds safetensors, give {repository}@refs/pr/N."


def _status(error: BaseException) -> int | None:
    """The hub's HTTP status, which its client sometimes wraps in another error."""
    responses = (getattr(one, "response", None) for one in (error, error.__cause__))
    return next((response.status_code for response in responses if response is not None), None)


def _explained(name: str, error: Exception, subject: str = "it") -> EvertagError:
    from huggingface_hub.errors import GatedRepoError, RevisionNotFoundError

    if isinstance(error, GatedRepoError):
        cause, remedy = "it is gated", f"Ask for access on its page at huggingface.co, then {_LOG_IN}."
    elif isinstance(error, RevisionNotFoundError):
        cause, remedy = "it has no such revision", "After the @, give a branch, a tag, a commit or refs/pr/N."
    elif (status := _status(error)) in (401, 403, 404):  # the hub does not tell strangers which private models exist
        cause, remedy = f"HTTP {status}", f"If it is gated or private, {_LOG_IN}. Otherwise check the spelling."
    else:
        cause, remedy = cause_of(error), "Check the network, or download it elsewhere and give its folder."
    return EvertagError(f"{name}: {subject} could not be fetched from the Hugging Face hub ({cause}). {remedy}")


def _snapshot(name: HubName) -> Path | None:
    """The folder that was last downloaded for that revision. Its name is the commit."""
    from huggingface_hub import try_to_load_from_cache

    with suppress(ValueError):  # a name that the hub would not allow
        for mark in ("config.json", MANIFEST):
            if isinstance(found := try_to_load_from_cache(name.repository, mark, revision=name.revision), str):
                return Path(found).parent
    return None


def _can_open(folder: Path, with_pickle: bool) -> bool:
    """Other programs leave partial downloads in the same cache."""
    has_weights = has_any(folder, SAFETENSORS, ONNX_GRAPH, *[PICKLED] * with_pickle)
    return has_weights and has_any(folder, "tokenizer.json", "vocab.txt", "merges.txt", "*.model")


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
