"""Match a checkpoint's labels, by name, to evertag's layout of tags."""

import re
from collections.abc import Sequence

import numpy as np

from evertag.errors import EvertagError
from evertag.text.tags import split_tag

# A checkpoint with I- labels only cannot tell a start from a continuation. Both get a share, and continuing wins.
_IO_START_SHARE = 0.4
_NEVER = 1e-6


def check_names(labels: Sequence[str], *, place: str) -> None:
    remedy = f"Give all {len(labels)} names in order with --labels O,B-PER,I-PER,... (labels=[...] in Python)."
    if any(re.fullmatch(r"LABEL_\d+", label) for label in labels):
        raise EvertagError(f"{place}: its labels have no names, only LABEL_0, LABEL_1 and so on. {remedy}")
    if "O" not in labels:
        raise EvertagError(f"{place}: none of its labels is O ({', '.join(labels[:8])}), so it is no tagger. {remedy}")


def label_types(labels: Sequence[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for role, name in map(split_tag, labels) if role != "O"))


def label_shares(labels: Sequence[str]) -> np.ndarray:
    """`(n_labels, n_tags)`: the share of each label's probability that each of our tags receives."""
    position = {name: i for i, name in enumerate(label_types(labels))}
    shares = np.zeros((len(labels), 2 * len(position) + 1), np.float32)
    for row, (role, name) in enumerate(map(split_tag, labels)):
        shares[row, 0 if role == "O" else 2 * position[name] + (1 if role in "BS" else 2)] = 1
    for start in range(1, shares.shape[1], 2):
        if not shares[:, start].any():
            shares[:, start] = shares[:, start + 1] * _IO_START_SHARE
            shares[:, start + 1] *= 1 - _IO_START_SHARE
        elif not shares[:, start + 1].any():
            shares[:, start + 1] = shares[:, start] * _NEVER
    return shares
