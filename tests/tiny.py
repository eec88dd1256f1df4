"""Tiny encoders and a toy corpus, built in memory, so that tests need no download."""

import random

import torch
import transformers
from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers, processors, trainers

from evertag.text.documents import Document, Entity, join_words

NAMES = {
    "CITY": ["Oslo", "Lima", "Cairo", "New York", "Hong Kong"],
    "PERSON": ["Mira", "Tomas", "Ada Byron", "Kenji", "Omar Said"],
    "DRUG": ["zinc", "aspirin", "folic acid", "insulin", "cod oil"],
    "FOOD": ["rice", "bread", "lentil soup", "mango", "apple pie"],
    "SPORT": ["tennis", "judo", "ice hockey", "rowing", "water polo"],
    "TOOL": ["hammer", "drill", "tape measure", "chisel", "hand saw"],
}
FILLER = ["so", "the", "in", "took", "saw", "and", "with", "then", "we", "waits", "near", "liked", "(", ")", ","]
FAMILIES = ("bert", "distilbert", "roberta", "xlm-roberta", "modernbert")
QUICK = {"epochs": 4, "head_rate": 0.03}
"""Settings that learn these words in a third of the default's updates."""


def corpus(marked, *, present=None, n=96, seed=0, cued=False):
    """Sentences that mention the types `present` (by default all), annotated for those in `marked` only.

    The encoders' embeddings give away each name's type, so a head alone learns these. With `cued`, a name is an
    entity only after "took", and each sentence also has one after "liked". The tiny encoders pass on next to nothing
    of a word's neighbours, so a head scores 70 or less on those, and span scorers, which see neighbours, 90 or more.
    """
    rng, documents = random.Random(seed), []
    filler = [word for word in FILLER if word != "saw"]
    for _ in range(n):
        words, spans = rng.choices(filler, k=rng.randint(0, 2)), []
        for name in [rng.choice(list(marked)), *rng.choices(list(present or NAMES), k=2)][:: rng.choice((1, -1))]:
            mention = rng.choice(NAMES[name]).split()
            words += ["took"] * cued
            spans.append((len(words), len(words) + len(mention), name))
            words += mention + rng.choices(filler, k=rng.randint(0 if len(spans) == 3 else 1, 3))
        if cued:
            words += ["liked", *rng.choice(NAMES[rng.choice(list(marked))]).split(), rng.choice(filler)]
        text, at = join_words(words)
        found = [(at[first][0], at[stop - 1][1], name) for first, stop, name in spans if name in marked]
        entities = tuple(Entity(start, end, name, text[start:end]) for start, end, name in found)
        documents.append(Document(text, entities, words=at, types=tuple(marked)))
    return documents


def tokenizer(family):
    """WordPiece, byte-level BPE or a SentencePiece-style model, as the family has."""
    words = [*FILLER, *" ".join(name for names in NAMES.values() for name in names).split()]
    special = ["[CLS]", "[PAD]", "[SEP]", "[UNK]", "[MASK]"]
    letters = sorted(set("".join(words) + "abcdefghijklmnopqrstuvwxyzC.我从北京到上海"))
    whole = sorted({*words, "insu", "Cai"} - {"insulin", "Cairo"})  # these two fall into several pieces
    if family in ("roberta", "modernbert"):
        inner = Tokenizer(models.BPE())
        inner.pre_tokenizer, inner.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
        alphabet = pre_tokenizers.ByteLevel.alphabet()
        trainer = trainers.BpeTrainer(special_tokens=special, initial_alphabet=alphabet, show_progress=False)
        inner.train_from_iterator([f" {word}" for word in whole], trainer)
    elif family == "xlm-roberta":
        pieces = [*special, "▁", *letters, *(f"▁{word}" for word in whole)]
        inner = Tokenizer(models.Unigram([(piece, -1.0) for piece in pieces], unk_id=3))
        inner.pre_tokenizer, inner.decoder = pre_tokenizers.Metaspace(), decoders.Metaspace()
    else:
        pieces = dict.fromkeys([*special, *letters, *(f"##{letter}" for letter in letters), *whole])
        inner = Tokenizer(models.WordPiece({piece: i for i, piece in enumerate(pieces)}, unk_token="[UNK]"))
        inner.normalizer, inner.decoder = normalizers.BertNormalizer(lowercase=False), decoders.WordPiece()
        inner.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    inner.post_processor = processors.TemplateProcessing("[CLS] $A [SEP]", special_tokens=[("[CLS]", 0), ("[SEP]", 2)])
    roles = dict(zip(["cls_token", "pad_token", "sep_token", "unk_token", "mask_token"], special, strict=True))
    return transformers.PreTrainedTokenizerFast(tokenizer_object=inner, model_max_length=62, **roles)


def _word_vectors(pieces, width):
    """In place of pretraining: words with the same tag lie together, and each has a direction of its own too."""
    axes = torch.ones(1, 1)
    while len(axes) < width:
        axes = torch.kron(axes, torch.tensor([[1.0, 1.0], [1.0, -1.0]]))
    plain, *others = axes[1:]  # at right angles, and with mean 0, so that layer norm keeps them
    centres = plain.repeat(len(pieces), 1)
    for i, names in enumerate(NAMES.values()):
        for name in names:
            for position, word in enumerate(name.split()):
                first = pieces.encode(f" {word}", add_special_tokens=False)[0]
                centres[first] = 0.4 * others[3 * i] + 0.9 * others[3 * i + 1 + position]
    return centres + 0.5 * torch.randn_like(centres)


def encoder(folder, family="bert", *, labels=None, width=32):
    """Write an untrained three-layer encoder to `folder`; with `labels`, a token classifier."""
    pieces = tokenizer(family)
    sizes = {"hidden_size": width, "num_hidden_layers": 3, "num_attention_heads": 2, "intermediate_size": 64}
    sizes |= {
        "distilbert": {"hidden_dim": 64},
        "modernbert": {
            "local_attention": 8,
            "bos_token_id": 0,
            "cls_token_id": 0,
            "eos_token_id": 2,
            "sep_token_id": 2,
        },
        "longformer": {"attention_window": 4},
        "albert": {"embedding_size": 32},
        "electra": {"embedding_size": 32},
    }.get(family, {})
    config = transformers.AutoConfig.for_model(
        family, vocab_size=len(pieces), max_position_embeddings=64, pad_token_id=1, **sizes
    )
    if labels:
        config.id2label, config.label2id = dict(enumerate(labels)), {label: i for i, label in enumerate(labels)}
    torch.manual_seed(0)
    model = (transformers.AutoModelForTokenClassification if labels else transformers.AutoModel).from_config(config)
    model.get_input_embeddings().weight.data = _word_vectors(pieces, config.hidden_size)
    model.save_pretrained(folder)
    pieces.save_pretrained(folder)
    return folder
