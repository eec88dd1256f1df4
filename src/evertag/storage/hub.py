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
# Seconds that the hub has to answer. With a downloaded copy at hand, nobody should be kept waiting.
_PATIENCE = 30
_PATIENCE_WITH_A_COPY = 2
# The search for a conversion only adds a hint to a refusal, so it stops after this many pull requests.
_MOST_PULL_REQUESTS = 200
_LOG_IN = "log in with `hf auth login`, or set HF_TOKEN"


@dataclass(frozen=True)
class Located:
    """A model that was found, and is on disk.

    Attributes:
        base: The model's short name.
        source: `NAME@COMMIT`, if it came from the hub.
    """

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
    wanted = HubName.parse(name) if isinstance(name, str) else None
    if wanted is None:
        raise EvertagError(
            f"{os.fspath(name)}: there is no such folder. Give a model's folder, or its Hugging Face name as "
            "OWNER/NAME or OWNER/NAME@REVISION."
        )
    if not str(name).startswith(HUB_PREFIX):
        _refuse_a_path(str(name), wanted)
    folder = _fetch(wanted, with_code=with_code, with_pickle=with_pickle)
    return Located(folder, wanted.repository, f"{wanted.repository}@{folder.name}")


def download(name: str, **options: Any) -> Path:
    from huggingface_hub import snapshot_download

    try:
        return Path(snapshot_download(name, **options))
    except Exception as error:  # The hub's client raises its own errors, its HTTP library's and the system's.
        raise _explain(name, error) from error


def _refuse_a_path(name: str, wanted: HubName) -> None:
    """A name that was fetched before is taken as meant, so that saving `NAME-2` does not put `NAME` out of reach."""
    hint = resemblance(wanted.repository)
    if is_usual_folder(wanted.repository) or (hint and not _find_copy(HubName(wanted.repository))):
        raise EvertagError(
            f"{name}: there is no such folder. {hint or 'Check the path and the working directory.'} "
            f"If you mean a model on the Hugging Face hub, write {HUB_PREFIX}{name}."
        )


def _fetch(name: HubName, *, with_code: bool, with_pickle: bool) -> Path:
    """The latest copy that can be had.

    `snapshot_download` alone would wait on a hub that hangs, draw progress bars for a model that is cached, and
    could not say that the only weights are pickled. So the hub is first asked for its commit and its files.
    """
    from huggingface_hub import HfApi

    copy = _find_copy(name)
    if copy and not _can_open(copy, with_pickle):
        copy = None
    if copy and name.is_pinned and not with_code and not _may_lack_our_files(copy):
        return copy
    facts = None
    try:
        patience = _PATIENCE_WITH_A_COPY if copy else _PATIENCE
        facts = HfApi().model_info(name.repository, revision=name.revision, timeout=patience)
        listed = [file.rfilename for file in facts.siblings or ()]
        files = _choose_files(name, listed, with_code=with_code, with_pickle=with_pickle)
        if copy and copy.name == facts.sha and all((copy / file).exists() for file in files):
            return copy
        return _download_commit(name, facts.sha, files)
    except EvertagError:
        raise
    except Exception as error:  # As in `download`.
        if not copy:
            raise _explain(str(name), error, "there is no such folder, and it") from error
        if _may_lack_our_files(copy):
            warn(
                f"{name}: the hub is out of reach, and the downloaded copy has no whole {MANIFEST}. If evertag made "
                "it, it lacks its packs and history until it is opened once with a network."
            )
        elif facts or _status(error):  # Merely being offline is no cause for a warning.
            warn(f"{_explain(str(name), error, 'an update')} The copy of commit {copy.name[:7]} is used.")
        return copy


def _download_commit(name: HubName, commit: str | None, files: list[str]) -> Path:
    """By commit first, because the client moves a branch's pointer before it downloads.

    A download that was cut short would then leave the old copy out of reach.
    """
    from huggingface_hub import snapshot_download

    snapshot_download(name.repository, revision=commit, allow_patterns=files)
    return Path(snapshot_download(name.repository, revision=name.revision, allow_patterns=files))


def _choose_files(name: HubName, listed: Sequence[str], *, with_code: bool, with_pickle: bool) -> list[str]:
    """Repositories also hold their weights in other formats, which are left there."""

    def matching(*patterns: str) -> list[str]:
        return [file for file in listed if "/" not in file and any(fnmatchcase(file, one) for one in patterns)]

    files = matching(*_PLAIN_FILES)
    if with_code:
        files += matching("*.py")
    if MANIFEST in listed:
        return files + matching(ONNX_GRAPH, COMPANION_GRAPH)
    if not matching("config.json"):
        raise EvertagError(f"{name}: it has no config.json, so it is not a transformers checkpoint. Name one that is.")
    if matching(SAFETENSORS):
        return files
    pickles = matching(PICKLED)
    if pickles and not with_pickle:
        raise EvertagError(f"{pickle_refusal(str(name))} {_suggest_conversion(name.repository)}")
    return files + pickles


def _suggest_conversion(repository: str) -> str:
    """The hub's bot offers safetensors in pull requests, which the owners of old models seldom merge."""
    from huggingface_hub import HfApi

    with suppress(Exception):  # The refusal matters more than this hint.
        offers = HfApi().get_repo_discussions(repository, discussion_type="pull_request", discussion_status="open")
        for offer in islice(offers, _MOST_PULL_REQUESTS):
            if offer.author == "SFconvertbot":
                return f"Or take the safetensors that the hub's bot made of them: {repository}@refs/pr/{offer.num}."
    return f"Or, if pull request N on its Community tab adds safetensors, give {repository}@refs/pr/N."


def _status(error: BaseException) -> int | None:
    """The hub's HTTP status, which its client sometimes wraps in another error."""
    responses = (getattr(one, "response", None) for one in (error, error.__cause__))
    return next((response.status_code for response in responses if response is not None), None)


def _explain(name: str, error: Exception, subject: str = "it") -> EvertagError:
    from huggingface_hub.errors import GatedRepoError, RevisionNotFoundError

    status = _status(error)
    if isinstance(error, GatedRepoError):
        cause = "it is gated"
        remedy = f"Ask for access on its page at huggingface.co, then {_LOG_IN}."
    elif isinstance(error, RevisionNotFoundError):
        cause = "it has no such revision"
        remedy = "After the @, give a branch, a tag, a commit or refs/pr/N."
    elif status in (401, 403, 404):  # The hub does not tell strangers which private models exist.
        cause = f"HTTP {status}"
        remedy = f"If it is gated or private, {_LOG_IN}. Otherwise check the spelling."
    else:
        cause = cause_of(error)
        remedy = "Check the network, or download it elsewhere and give its folder."
    return EvertagError(f"{name}: {subject} could not be fetched from the Hugging Face hub ({cause}). {remedy}")


def _find_copy(name: HubName) -> Path | None:
    """The folder that was last downloaded for that revision, however few files it has. Its name is the commit."""
    from huggingface_hub import snapshot_download

    try:
        return Path(
            snapshot_download(name.repository, revision=name.revision, local_files_only=True, ignore_patterns="*")
        )
    except (FileNotFoundError, ValueError):  # There is none, or the hub would not allow the name.
        return None


def _can_open(folder: Path, with_pickle: bool) -> bool:
    """Other programs leave partial downloads in the same cache."""
    has_description = has_any(folder, "config.json", MANIFEST)
    has_weights = has_any(folder, SAFETENSORS, ONNX_GRAPH) or (with_pickle and has_any(folder, PICKLED))
    has_tokenizer = has_any(folder, "tokenizer.json", "vocab.txt", "merges.txt", "*.model")
    return has_description and has_weights and has_tokenizer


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
