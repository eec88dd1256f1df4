"""The encoder and its head, runnable whole or from a cached trunk."""

import copy
import hashlib
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from evertag.encoder.labels import label_shares, label_types
from evertag.encoder.pytorch.layers import ARCHITECTURES, Architecture, Inputs, dropout, find_layers
from evertag.encoder.windows import Packed, Window
from evertag.text.tags import head_tags


@dataclass
class Output:
    """What one pass gives.

    Attributes:
        features, logits: `(n_words, width)` and `(n_words, n_tags)`, at each word's first piece.
        hidden_states: For each depth asked for, the `(n_pieces, width)` hidden state after that many layers.
        layers: With `inspect`, each computed layer's `(n_words, width)` output.
        attentions: With `inspect`, each computed layer's `(n_windows, n_heads, length, length)` probabilities.
    """

    features: Tensor
    logits: Tensor
    hidden_states: list[Tensor] = field(default_factory=list)
    layers: list[Tensor] = field(default_factory=list)
    attentions: list[Tensor] = field(default_factory=list)


def to_numpy(tensor: Tensor) -> np.ndarray:
    return tensor.detach().float().cpu().numpy()


class CosineHead(nn.Linear):
    """Logits are a learned scale times the cosine of feature and row. The bias is unused."""

    def __init__(self, width: int, n_tags: int) -> None:
        super().__init__(width, n_tags)
        self.scale = nn.Parameter(torch.tensor(16.0))

    def forward(self, input: Tensor) -> Tensor:
        return self.scale * F.linear(F.normalize(input, dim=-1), F.normalize(self.weight, dim=-1))


class Network(nn.Module):
    """A Hugging Face token classifier whose logits come out in evertag's layout, whatever its own labels are."""

    shares: Tensor | None
    head_dropout = 0.1

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model.eval().requires_grad_(False)
        self.n_layers: int = model.config.num_hidden_layers
        self.register_buffer("shares", None, persistent=False)
        self._name_rows([model.config.id2label[i] for i in range(model.config.num_labels)])
        self.architecture: Architecture | None = ARCHITECTURES.get(model.config.model_type)
        self.eval()
        if self.architecture and not self._matches_own_forward():
            self.architecture = None

    @property
    def head(self) -> nn.Linear:
        return self.model.classifier

    @property
    def device(self) -> torch.device:
        return self.head.weight.device

    @property
    def shares_layers(self) -> bool:
        """As ALBERT does, which runs one layer many times. No part of it can stay frozen under a top that trains."""
        return find_layers(self.model) is None

    def _name_rows(self, labels: list[str]) -> None:
        self.labels = labels
        self.types = label_types(labels)
        self.model.config.id2label = dict(enumerate(labels))
        self.model.config.label2id = {label: i for i, label in enumerate(labels)}
        self.model.num_labels = len(labels)
        ours = labels == head_tags(self.types)
        self.shares = None if ours else torch.from_numpy(label_shares(labels)).to(self.device)

    def _matches_own_forward(self) -> bool:
        windows = [Window(np.arange(5, 5 + n, dtype=np.int32), np.arange(n + 1)) for n in (3, 5)]
        inputs = Inputs.of(Packed.of(windows), self.device)
        try:
            return torch.allclose(self(inputs).features, self._whole(inputs, ()).features, atol=1e-3, rtol=1e-3)
        except (AttributeError, TypeError):
            return False

    def trunk(self, inputs: Inputs, depth: int) -> Tensor:
        """`(n_pieces, width)` after the embeddings and `depth` layers."""
        return self.states(inputs, [depth])[0]

    def states(self, inputs: Inputs, depths: Sequence[int]) -> list[Tensor]:
        """`trunk` at each depth. No layer above the last of them is run."""
        assert self.architecture
        base = self.model.base_model
        found = {0: (hidden := inputs.unpad(base.embeddings(input_ids=inputs.ids)))}
        for index in range(max(depths)):
            hidden = self.architecture.run(base, index, hidden, inputs, None, None)
            if index + 1 in depths:
                found[index + 1] = hidden
        return [found[depth] for depth in depths]

    def forward(
        self,
        inputs: Inputs,
        *,
        start: tuple[int, Tensor] | None = None,
        hidden_layers: Sequence[int] = (),
        inspect: bool = False,
    ) -> Output:
        """Run from the pieces, or from `start`: a depth and the trunk's output there."""
        if self.architecture is None:
            return self._whole(inputs, hidden_layers)
        depth, hidden = start or (0, self.trunk(inputs, 0))
        hidden_states = {}
        layers = []
        maps: list[Tensor] | None = [] if inspect else None
        for index in range(depth, self.n_layers):
            if index in hidden_layers:
                hidden_states[index] = hidden
            last = index == self.n_layers - 1  # nothing reads the last layer's other pieces
            rows = inputs.firsts if last else None
            hidden = self.architecture.run(self.model.base_model, index, hidden, inputs, rows, maps)
            if inspect:
                layers.append(hidden if last else hidden[inputs.firsts])
        features = self.architecture.finish(self.model, hidden)
        return Output(features, self.classify(features), [hidden_states[i] for i in hidden_layers], layers, maps or [])

    def _whole(self, inputs: Inputs, hidden_layers: Sequence[int]) -> Output:
        base = self.model.base_model(input_ids=inputs.ids, attention_mask=inputs.mask, output_hidden_states=True)
        features = inputs.unpad(base.last_hidden_state)[inputs.firsts]
        if self.model.config.model_type == "modernbert":
            features = self.model.head(features)
        return Output(features, self.classify(features), [inputs.unpad(base.hidden_states[i]) for i in hidden_layers])

    def classify(self, features: Tensor) -> Tensor:
        """In fp32 even under autocast: bf16 would round a logit of 10 to sixteenths."""
        device = features.device.type
        with torch.autocast(device, enabled=False) if torch.is_autocast_enabled(device) else nullcontext():
            logits = self.head(dropout(features.float(), self.head_dropout if self.training else 0.0))
            return logits if self.shares is None else (logits.softmax(-1) @ self.shares).clamp_min(1e-30).log()

    def logits_of(self, features: np.ndarray) -> np.ndarray:
        with torch.inference_mode():
            return to_numpy(self.classify(torch.from_numpy(features).to(self.device)))

    def top_parameters(self, n_layers: int | None) -> list[nn.Parameter]:
        """What trains with the top `n_layers`: they, and all that follows them. `None` is everything."""
        stack = find_layers(self.model)
        if n_layers == 0:
            return list(self.head.parameters())
        if n_layers is None or stack is None:
            return list(self.parameters())
        base = self.model.base_model
        above = [module for module in self.model.children() if module is not base]
        above += [base.final_norm] if hasattr(base, "final_norm") else []
        modules = [*stack[max(0, self.n_layers - n_layers) :], *above]
        return [parameter for module in modules for parameter in module.parameters()]

    def _fork(self, own: Sequence[nn.Parameter]) -> "Network":
        """A network that shares every weight with this one, except `own`."""
        copied = {id(parameter) for parameter in own}
        return copy.deepcopy(self, {id(p): p for p in self.parameters() if id(p) not in copied})

    def grown(self, new_types: Sequence[str], *, train_layers: int | None, cosine: bool = False) -> "Network":
        """A student: its own trainable top, this network's trunk, and a head with two more rows for each new type."""
        student = self._fork(self.top_parameters(train_layers))
        tags = head_tags((*self.types, *new_types))
        head = (CosineHead if cosine else nn.Linear)(self.head.in_features, len(tags))
        nn.init.normal_(head.weight, std=0.02)
        nn.init.zeros_(head.bias)
        head.to(self.device).requires_grad_(False)
        if self.types:
            weight, bias = self._rows_by_tag()
            head.weight[: len(weight)] = weight
            head.bias[: len(bias)] = bias
            if isinstance(head, CosineHead) and isinstance(self.head, CosineHead):
                head.scale.copy_(self.head.scale)
        student.model.classifier = head
        student._name_rows(tags)
        for parameter in student.top_parameters(train_layers):
            parameter.requires_grad_(True)
        return student

    def _rows_by_tag(self) -> tuple[Tensor, Tensor]:
        """Exact where one label feeds a tag. Where two do (B and S, I and E), their mean, which training refines."""
        if self.shares is None:
            return self.head.weight, self.head.bias
        total = self.shares.sum(0)
        mix = (self.shares / total).T
        return mix @ self.head.weight, mix @ self.head.bias + total.log()

    @property
    def rows(self) -> np.ndarray:
        """`(n_labels, width + 1)` the head's weights, with the biases last."""
        return to_numpy(torch.cat([self.head.weight, self.head.bias[:, None]], 1))

    def with_head(self, labels: Sequence[str], rows: np.ndarray) -> "Network":
        """The same encoder under other `rows`."""
        network = self._fork(list(self.head.parameters()))
        given = torch.tensor(rows, device=self.device).float()
        network.head.weight = nn.Parameter(given[:, :-1].contiguous(), requires_grad=False)
        network.head.bias = nn.Parameter(given[:, -1].contiguous(), requires_grad=False)
        network.head.out_features = len(labels)
        network._name_rows(list(labels))
        return network

    def parts(self) -> tuple[Any, ...]:
        """For `of_parts` in another process. The model cannot be sent, as transformers hangs closures on it."""
        return type(self.model), self.model.config, self.model.state_dict(), self.device

    def encoder_hash(self) -> str:
        """Of every weight below the head, whole. Some checkpoints carry a pooler, which tagging does not use."""
        digest = hashlib.sha256()
        for name, parameter in sorted(self.model.base_model.named_parameters(), key=lambda pair: pair[0]):
            if not name.startswith("pooler."):
                digest.update(parameter.detach().cpu().contiguous().numpy())
        return digest.hexdigest()

    def fingerprint(self, *, depth: int | None = None) -> str:
        """Identifies the weights, or with `depth` those of the trunk, from a sample of every tensor."""
        skipped = set() if depth is None else {id(p) for p in self.top_parameters(self.n_layers - depth)}
        digest = hashlib.sha256(str(depth).encode())
        for parameter in self.parameters():
            if id(parameter) not in skipped:
                flat = parameter.detach().flatten()
                digest.update(flat[:: len(flat) // 1021 + 1].cpu().numpy().tobytes())
        return digest.hexdigest()[:16]
