"""Train the network that restores case, and write it into the package. It takes about three minutes on one core.

The lexicon comes from `en_lexeme_prob.json.gz`, which is in the package spacy-lookups-data 1.0.5.
"""

import argparse
import gzip
import json
import math
import random
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from huggingface_hub import hf_hub_download
from safetensors.numpy import save_file
from torch import Tensor, nn
from torch.nn import functional as F

from evertag.text.casing import network
from evertag.text.casing.lexicon import N_EMBEDDED_WORDS, N_SUFFIXES, ODDS_STEPS, Entry, Lexicon, key_of
from evertag.text.words import split_words

VOCABULARY = "google-bert/bert-base-cased"
N_WORDS = 120_000  # in the lexicon
UNSEEN = math.exp(-20)  # the probability of a form that the table lacks: a little below its rarest
WORD_WIDTH = 16
SUFFIX_WIDTH = 8
WIDTH = 80
EPOCHS = 4
BATCH_WORDS = 2000
LEARNING_RATE = 0.006
INFORMAL_REPEATS = 3  # There is far less informal text, and most caseless text is informal.
# So that it also learns to do without the lexicon, as it must in other languages, and without a word's own vector.
LEXICON_DROPOUT = 0.04
WORD_DROPOUT = 0.15
RUN_ON = 0.25  # the share of sentences that follow the last with no gap, as those in lower case do
GAP = max(network.DILATIONS)
UNJUDGED = -1

Tagged = list[tuple[str, str]]
"""A sentence's words, each with its tag."""


class Example(NamedTuple):
    """A sentence's words in lower case. A label is 1 for a capital, 0 for none, or `UNJUDGED`."""

    words: list[str]
    labels: list[int]


class Network(nn.Module):
    """The twin of `CaseNetwork`, for sentences that are laid end to end."""

    def __init__(self, n_facts: int) -> None:
        super().__init__()
        self.words = nn.Embedding(N_EMBEDDED_WORDS, WORD_WIDTH)
        self.suffixes = nn.Embedding(N_SUFFIXES, SUFFIX_WIDTH)
        self.first = nn.Linear(WORD_WIDTH + SUFFIX_WIDTH + n_facts, WIDTH)
        self.layers = nn.ModuleList(nn.Linear(3 * WIDTH, WIDTH) for _ in network.DILATIONS)
        self.last = nn.Linear(WIDTH, 1)
        nn.init.normal_(self.words.weight, std=0.05)
        nn.init.normal_(self.suffixes.weight, std=0.05)

    def forward(self, rows: Tensor, suffixes: Tensor, facts: Tensor, is_word: Tensor) -> Tensor:
        states = self.first(torch.cat([self.words(rows), self.suffixes(suffixes), facts], 1)).relu() * is_word
        for layer, distance in zip(self.layers, network.DILATIONS, strict=True):
            around = torch.cat([states.roll(distance, 0), states, states.roll(-distance, 0)], 1)
            states = states + layer(around).relu() * is_word
        return self.last(states)[:, 0]


def build_lexicon(path: Path) -> dict[str, np.ndarray]:
    """Each word's probability in lower case, in title case and in capitals, as ranks and odds."""
    forms: dict[int, list[float]] = defaultdict(lambda: [UNSEEN, UNSEEN, UNSEEN])
    for word, log_probability in json.loads(gzip.decompress(path.read_bytes())).items():
        if len(word) == 1 or word.replace("'", "").replace(".", "").isalnum():
            case = 0 if word == word.lower() else 2 if word.isupper() else 1
            forms[key_of(word.lower())][case] += math.exp(log_probability)
    keys = sorted(forms, key=lambda key: -sum(forms[key]))[:N_WORDS]
    logs = np.log([forms[key] for key in keys])
    odds = np.round((logs[:, 1:] - logs[:, :1]) * ODDS_STEPS).clip(-127, 127)
    return {"lexicon.keys": np.array(keys, np.uint32), "lexicon.odds": odds.astype(np.int8)}


def read_tagged(path: Path) -> Iterator[Tagged]:
    """A column file's sentences, with each token cut into evertag's words."""
    sentence: Tagged = []
    for line in [*path.read_text(encoding="utf-8").splitlines(), ""]:
        columns = line.split()
        if len(columns) > 1:
            sentence += [(word, columns[-1]) for word in _words_in(columns[0])]
        elif sentence:
            yield sentence
            sentence = []


@cache
def _words_in(token: str) -> list[str]:
    return [token] if token == "'s" else [token[start:end] for start, end in split_words(token)]


def label_edited(sentences: Sequence[Tagged]) -> Iterator[Example]:
    """Edited text is its own label. A first word is judged by how it is written elsewhere, if that is clear."""
    elsewhere = Counter(word for sentence in sentences for word, _ in sentence[1:])
    for sentence in sentences:
        labels = [int(word != word.lower()) for word, _ in sentence]
        first, tag = sentence[0]
        if elsewhere[first.lower()] > elsewhere[first]:
            labels[0] = 0 if tag == "O" else UNJUDGED
        elif not elsewhere[first] and tag == "O":
            labels[0] = UNJUDGED
        yield Example([word.lower() for word, _ in sentence], labels)


def label_informal(sentences: Sequence[Tagged]) -> Iterator[Example]:
    """Here capitals come and go, so names are known by their tags."""
    for sentence in sentences:
        labels = [1 if tag != "O" else 0 if word == word.lower() else UNJUDGED for word, tag in sentence]
        yield Example([word.lower() for word, _ in sentence], labels)


def make_batches(examples: list[Example]) -> Iterator[Example]:
    """Sentences end to end. An empty word is part of a gap."""
    random.shuffle(examples)
    batch = Example([], [])
    for example in examples:
        n_empty = 0 if batch.words and random.random() < RUN_ON else GAP
        batch.words.extend([""] * n_empty + example.words)
        batch.labels.extend([UNJUDGED] * n_empty + example.labels)
        if len(batch.words) >= BATCH_WORDS:
            yield batch
            batch = Example([], [])


def train(examples: list[Example], look_up: Callable[[str], Entry]) -> Network:
    words = sorted({"", *(word for example in examples for word in example.words)})
    numbers = {word: i for i, word in enumerate(words)}
    entries = [look_up(word) for word in words]
    rows = torch.tensor([entry.row for entry in entries])
    suffixes = torch.tensor([entry.suffix for entry in entries])
    usage = torch.tensor([entry.usage for entry in entries])
    form = torch.tensor([entry.form for entry in entries])

    model = Network(usage.shape[1] + form.shape[1])
    batches = [batch for _ in range(EPOCHS) for batch in make_batches(examples)]
    optimizer = torch.optim.AdamW(model.parameters(), weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, LEARNING_RATE, total_steps=len(batches), pct_start=0.1)
    for batch in batches:
        ids = torch.tensor([numbers[word] for word in batch.words])
        labels = torch.tensor(batch.labels)
        chance = torch.rand(len(ids))
        facts = torch.cat([usage[ids] * (chance > LEXICON_DROPOUT)[:, None], form[ids]], 1)
        odds = model(rows[ids] * (chance > WORD_DROPOUT), suffixes[ids], facts, (ids != numbers[""])[:, None])
        judged = labels != UNJUDGED
        F.binary_cross_entropy_with_logits(odds[judged], labels[judged].float()).backward()
        optimizer.step()
        optimizer.zero_grad()
        schedule.step()
    return model


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of corpora; see docs/research/reproducing.md")
    parser.add_argument("probabilities", type=Path, help="en_lexeme_prob.json.gz")
    options = parser.parse_args()
    random.seed(0)
    torch.manual_seed(0)

    examples = [
        *label_edited(list(read_tagged(options.data / "fewnerd36" / "train.txt"))),
        *label_edited(list(read_tagged(options.data / "ncbi-disease" / "train.tsv"))),
        *list(label_informal(list(read_tagged(options.data / "wnut17" / "train.conll")))) * INFORMAL_REPEATS,
    ]
    pieces = Path(hf_hub_download(VOCABULARY, "vocab.txt")).read_text(encoding="utf-8").splitlines()
    piece_ids = {piece: i for i, piece in enumerate(pieces)}
    arrays = build_lexicon(options.probabilities)
    lexicon = Lexicon(arrays["lexicon.keys"], arrays["lexicon.odds"])
    model = train(examples, partial(lexicon.look_up, piece_id=piece_ids.get))
    arrays |= {name: weight.half().numpy() for name, weight in model.state_dict().items()}
    save_file(arrays, Path(network.__file__).with_name(network.WEIGHTS_FILE))


if __name__ == "__main__":
    main()
