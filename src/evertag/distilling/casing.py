"""Let an uncased encoder see capitals, and still be a plain checkpoint.

The small encoders are uncased, and capitals are the best sign of a name. So each piece of the vocabulary gets a twin
for each way of writing it, whose embedding is the piece's own plus one learned vector for that way.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn
from transformers import BertTokenizer

_LOWER, _TITLE, _UPPER, _MIXED = range(4)


class CasedEmbedding(nn.Module):
    """An uncased embedding plus a vector for each case.

    `sources` and `cases` give each id's uncased piece, and how it is written.
    """

    def __init__(self, uncased: nn.Embedding, sources: list[int], cases: list[int]) -> None:
        super().__init__()
        device = uncased.weight.device
        self.uncased = uncased
        self.sources = torch.tensor(sources, device=device)
        self.cases = torch.tensor(cases, device=device)
        self.shifts = nn.Parameter(torch.zeros(_MIXED + 1, uncased.embedding_dim, device=device))

    def forward(self, ids: Tensor) -> Tensor:
        return self.uncased(self.sources[ids]) + nn.functional.embedding(self.cases[ids], self.shifts)

    def fold(self) -> nn.Embedding:
        weight = self(torch.arange(len(self.sources), device=self.sources.device)).detach()
        return nn.Embedding.from_pretrained(weight, padding_idx=self.uncased.padding_idx)


def sees_case(tokenizer: Any) -> bool:
    return bool(tokenizer.tokenize("Paris Berlin") != tokenizer.tokenize("paris berlin"))


def add_case(model: Any, tokenizer: Any, words: Iterable[str]) -> Any:
    """Give `model` a `CasedEmbedding`, and return its tokenizer. `words` supply mixed forms, such as "PhD"."""
    uncased = dict(sorted(tokenizer.get_vocab().items(), key=lambda pair: pair[1]))
    if not isinstance(tokenizer, BertTokenizer) or sees_case(tokenizer) or len(uncased) != model.config.vocab_size:
        return tokenizer
    forms = dict.fromkeys(uncased, _LOWER)
    for piece in uncased:
        letters = piece.removeprefix("##")
        for case, form in ((_TITLE, letters.capitalize()), (_UPPER, letters.upper())):
            forms.setdefault(piece.removesuffix(letters) + form, case)
    for word in sorted(set(words)):
        forms.setdefault(word, _MIXED)
    sources = {}
    for form in forms:
        piece = form if form in uncased else form.lower()
        if piece in uncased:
            sources[form] = uncased[piece]
    model.set_input_embeddings(
        CasedEmbedding(model.get_input_embeddings(), list(sources.values()), [forms[form] for form in sources])
    )
    normaliser = tokenizer.backend_tokenizer.normalizer
    return BertTokenizer(
        vocab={form: i for i, form in enumerate(sources)},
        do_lower_case=False,
        strip_accents=getattr(normaliser, "strip_accents", None) is not False,  # lower-casing implies it
        tokenize_chinese_chars=tokenizer.tokenize_chinese_chars,
        model_max_length=tokenizer.model_max_length,
        **tokenizer.special_tokens_map,
    )


def fold_case(model: Any) -> None:
    """Make a trained `CasedEmbedding` an ordinary one."""
    embedding = model.get_input_embeddings()
    if isinstance(embedding, CasedEmbedding):
        model.set_input_embeddings(embedding.fold())
        model.config.vocab_size = len(embedding.sources)
