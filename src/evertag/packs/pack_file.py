"""Packs as one safetensors file. The manual's page on the model format describes it."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from evertag.encoder.companion import CompanionName
from evertag.errors import EvertagError, cause_of
from evertag.packs.pack import EncoderName, Pack
from evertag.packs.scorer import Scorer
from evertag.rules.bounds import check_rules
from evertag.rules.rule_set import Rules

FORMAT_VERSION = 2
MAX_FILE_BYTES = 2**30
"""Hundreds of types fit. A larger file is refused before it is read."""
_KEY = "evertag-packs"  # in the file's metadata, by which a pack file is told from weights


def to_bytes(packs: Sequence[Pack]) -> bytes:
    """The packs have one encoder. The same packs always give the same bytes."""
    arrays: dict[str, np.ndarray] = {}
    for i, pack in enumerate(packs):
        if pack.scorer:
            arrays |= {f"{i}.scorer.{name}": array for name, array in pack.scorer.to_arrays().items()}
        if pack.rules:
            arrays[f"{i}.rules"] = np.frombuffer(pack.rules.to_json(), np.uint8)
    header = {
        "format_version": FORMAT_VERSION,
        "encoder": asdict(packs[0].encoder),
        "packs": [_describe(pack) for pack in packs],
    }
    return save(arrays, {_KEY: json.dumps({**header, "checksum": _checksum(header, arrays)})})


def _describe(pack: Pack) -> dict[str, Any]:
    return {
        "type": pack.type,
        "amends": pack.corrects_head,
        "threshold": pack.threshold,
        "spreads": pack.crosses_items,
        "expects_case": pack.expects_case,
        "companion": pack.companion and asdict(pack.companion),
    }


def read_packs(path: Path) -> list[Pack]:
    """Packs come from other people, so nothing in the file is taken on trust."""
    if not path.is_file():
        raise EvertagError(f"{path}: there is no such file. Give a pack file from `evertag pack`, or a model's folder.")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise EvertagError(f"{path}: a pack file has at most {MAX_FILE_BYTES >> 30} GB. Check that this is one.")
    try:
        with safe_open(path, "np") as file:
            if _KEY not in (file.metadata() or {}):
                raise EvertagError(f"{path}: it holds weights, and no pack. Give a file from `evertag pack`.")
            header = json.loads(file.metadata()[_KEY])
            if header["format_version"] > FORMAT_VERSION:
                raise EvertagError(
                    f"{path}: the pack has format version {header['format_version']}, and this evertag reads up to "
                    f"{FORMAT_VERSION}. Upgrade evertag."
                )
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        if header.pop("checksum") != _checksum(header, arrays):
            raise ValueError("its checksum is wrong")
        if header["format_version"] == 1:
            arrays = _upgrade_version_1(arrays)
        encoder = EncoderName(**header["encoder"])
        packs = [_make_pack(encoder, facts, _part(arrays, i)) for i, facts in enumerate(header["packs"])]
        if not packs or len({pack.type for pack in packs}) < len(packs):
            raise ValueError("it has no type, or one type twice")
    except (SafetensorError, ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
        raise EvertagError(
            f"{path}: it is not a pack file, or it is damaged ({cause_of(error)}). "
            "Copy it again, or write it again with `evertag pack`."
        ) from error
    for pack in packs:
        check_rules(pack.rules, f"{path}, {pack.type}")
    return packs


def _part(arrays: Mapping[str, np.ndarray], prefix: object) -> dict[str, np.ndarray]:
    return {name.partition(".")[2]: array for name, array in arrays.items() if name.startswith(f"{prefix}.")}


def _upgrade_version_1(arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Version 1 had an axis for the checkpoint's layers, no prior shift, and no scorer that insists."""
    upgraded = dict(arrays)
    for name, array in arrays.items():
        prefix, _, field = name.rpartition(".")
        if field in ("weight", "centre", "scale"):
            upgraded[name] = array.reshape(*array.shape[:-2], -1)
            upgraded[f"{prefix}.prior_shift"] = upgraded[f"{prefix}.insists"] = np.zeros(1)
    return upgraded


def _make_pack(encoder: EncoderName, facts: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> Pack:
    name = facts["type"]
    corrects_head = facts["amends"]
    threshold = facts["threshold"]
    is_a_share = threshold is None or 0 <= threshold <= 1
    if name.strip() in ("", "O") or not isinstance(corrects_head, bool) or not is_a_share:
        raise ValueError("a type's name, kind or threshold is impossible")
    learned = _part(arrays, "scorer")
    companion = CompanionName.from_dict(facts["companion"]) if learned and facts.get("companion") else None
    layout = encoder.layout(companion)
    return Pack(
        type=name,
        encoder=encoder,
        companion=companion,
        corrects_head=corrects_head,
        scorer=Scorer.from_arrays(learned, layout, corrects_head=corrects_head) if learned else None,
        threshold=threshold,
        crosses_items=facts.get("spreads") is True,
        expects_case=facts.get("expects_case") is True,
        rules=Rules.from_json(arrays["rules"].tobytes()) if "rules" in arrays else Rules(),
    )


def _checksum(header: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> str:
    shapes = {name: [array.dtype.str, array.shape] for name, array in arrays.items()}
    digest = hashlib.sha256(json.dumps([header, shapes], sort_keys=True).encode())
    for name in sorted(arrays):
        digest.update(arrays[name].tobytes())
    return digest.hexdigest()
