"""A small LSTM language model over one step's pieces, for Learn-and-Review."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.rnn import pad_sequence

_BATCH_SIZE = 16  # sentences, as in fine-tuning
_RATE = 1e-2  # It is high because the generator starts from nothing.
_MIN_UPDATES = 60  # A short text gets more epochs, or its generator would learn nothing.
_MAX_LENGTH = 96  # pieces learned from a sentence, and drawn for one


class Generator(nn.Module):
    """An LSTM language model of a step's text.

    Row 0 starts and ends a sentence, and row `i + 1` is the piece `pieces[i]`. Input and output share rows.
    """

    pieces: Tensor

    def __init__(self, pieces: Tensor, width: int) -> None:
        super().__init__()
        self.register_buffer("pieces", pieces)
        self.output = nn.Linear(width, len(pieces) + 1)
        self.lstm = nn.LSTM(width, width, batch_first=True)

    @classmethod
    def fit(
        cls, sentences: Sequence[np.ndarray], *, width: int, n_pieces: int, epochs: int, device: torch.device
    ) -> "Generator":
        """Learn the sentences, leaving out all but their `n_pieces` commonest pieces."""
        counts = np.bincount(np.concatenate(sentences))
        common = np.argsort(-counts, kind="stable")[: min(n_pieces, np.count_nonzero(counts))]
        row_of = np.zeros_like(counts)
        row_of[common] = np.arange(len(common)) + 1
        encoded = (row_of[sentence] for sentence in sentences)
        rows = [torch.from_numpy(np.pad(ids[ids > 0][:_MAX_LENGTH], 1)) for ids in encoded]
        generator = cls(torch.from_numpy(common), width).to(device)
        optimizer = torch.optim.Adam(generator.parameters(), lr=_RATE, fused=True)
        passes = max(epochs, -(-_MIN_UPDATES * _BATCH_SIZE // max(len(rows), _BATCH_SIZE)))
        for _ in range(passes):
            for chosen in torch.randperm(len(rows)).split(_BATCH_SIZE):
                padded = pad_sequence([rows[i] for i in chosen.tolist()], batch_first=True, padding_value=-1)
                generator.surprise(padded.to(device)).backward()
                nn.utils.clip_grad_norm_(generator.parameters(), 1.0)
                optimizer.step()
                optimizer.zero_grad()
        return generator

    def surprise(self, rows: Tensor) -> Tensor:
        """The mean cross-entropy of each next row, for `(n_sentences, length)` rows padded with -1."""
        hidden, _ = self.lstm(F.embedding(rows[:, :-1].clamp_min(0), self.output.weight))
        real = rows[:, 1:] >= 0
        return F.cross_entropy(self.output(hidden[real]), rows[:, 1:][real])

    @torch.no_grad()
    def sample(self, n_sentences: int, rng: torch.Generator) -> list[list[int]]:
        """Piece ids. The generator is on the CPU."""
        sentences: list[list[int]] = [[] for _ in range(n_sentences)]
        going = torch.arange(n_sentences)
        rows = torch.zeros(n_sentences, 1, dtype=torch.long)
        state = None
        for _ in range(_MAX_LENGTH):
            if not len(going):
                break
            hidden, (output, cell) = self.lstm(F.embedding(rows, self.output.weight), state)
            rows = torch.multinomial(self.output(hidden[:, 0]).softmax(-1), 1, generator=rng)
            more = rows[:, 0] > 0
            going = going[more]
            rows = rows[more]
            state = (output[:, more], cell[:, more])
            for sentence, piece in zip(going.tolist(), self.pieces[rows[:, 0] - 1].tolist(), strict=True):
                sentences[sentence].append(piece)
        return sentences

    def to_arrays(self, number: int) -> dict[str, np.ndarray]:
        return {f"generator.{number}.{name}": tensor.cpu().numpy() for name, tensor in self.state_dict().items()}


def count_generators(extra: Mapping[str, np.ndarray]) -> int:
    return sum(key.startswith("generator.") and key.endswith(".pieces") for key in extra)


def stored_generator(extra: Mapping[str, np.ndarray], number: int) -> Generator:
    """The generator that `to_arrays(number)` put in a model's memory."""
    prefix = f"generator.{number}."
    state = {key.removeprefix(prefix): torch.tensor(array) for key, array in extra.items() if key.startswith(prefix)}
    with torch.device("meta"):  # draws nothing from the caller's random numbers
        generator = Generator(state["pieces"], state["output.weight"].shape[1])
    generator.load_state_dict(state, assign=True)
    return generator
