"""Training speed against a plain loop that minimises POF's loss, on the first step of `extend`.

The plain loop is what the research scripts do: transformers' own forward pass, a copy of the model as teacher run on
every batch, shuffled batches of 8 and stock AdamW on every weight.

Parts: speed, speed-cuda.
"""

import copy
import math
import random
import time
from typing import Any

import torch
from common import NER, Results, parser, timed

import evertag
from evertag.encoder.pytorch.layers import Inputs
from evertag.encoder.windows import Packed
from evertag.finetuning.examples import Examples
from evertag.methods import Batch
from evertag.methods.pof import Pof
from evertag.methods.replay import Prototypes
from evertag.progress import Advance

arguments = parser(__doc__)
arguments.add_argument("--model", default=NER, help="the checkpoint to start from")
options = arguments.parse_args()


def plain_epoch(old: evertag.Tagger, documents: list[evertag.Document], prototypes: Prototypes) -> float:
    model = old._editable("learn")
    network = model.network.grown(documents[0].types or (), train_layers=None)
    student, teacher = network.model.train(), copy.deepcopy(model.network.model)
    examples = Examples.of(documents, model.splitter, network.types)
    optimizer = torch.optim.AdamW(student.parameters(), lr=5e-5)
    order = random.Random(0).sample(range(len(examples.windows)), len(examples.windows))
    n_batches, started = math.ceil(len(order) / 8), time.perf_counter()
    for index in range(n_batches):
        chosen = order[8 * index : 8 * index + 8]
        inputs = Inputs.of(Packed.of([examples.windows[i] for i in chosen]), network.device)
        words, heads = examples.words_in(chosen), inputs.real[inputs.firsts]
        new = student(input_ids=inputs.ids, attention_mask=inputs.mask, output_hidden_states=True)
        with torch.no_grad():
            was = teacher(input_ids=inputs.ids, attention_mask=inputs.mask, output_hidden_states=True)
        batch = Batch(
            tags=torch.from_numpy(examples.tags[words]).to(network.device),
            logits=new.logits.flatten(0, 1)[heads],
            features=new.hidden_states[-1].flatten(0, 1)[heads],
            teacher_logits=was.logits.flatten(0, 1)[heads],
            teacher_features=was.hidden_states[-1].flatten(0, 1)[heads],
            words=torch.from_numpy(words),
            sentence=torch.from_numpy(examples.sentence_of(words)),
            epoch=0,
            index=index,
            n_batches=n_batches,
            head=student.classifier,
            encode=lambda words: words,
        )
        torch.stack(list(Pof().loss(batch, prototypes).values())).sum().backward()
        optimizer.step()
        optimizer.zero_grad()
    student.classifier.bias.sum().item()  # waits for a GPU
    return time.perf_counter() - started


def measure(device: str) -> dict[str, Any]:
    old, documents = evertag.load(options.model, device=device), evertag.read(options.data / "extend" / "step1.conll")
    default_seconds, new = timed(lambda: old.learn(documents, holdout=0, method="span-rescoring"))
    epochs = new.steps[-1]["settings"]["epochs"]
    starts: dict[str, float] = {}

    def note_start(stage: str, total: int) -> Advance:
        starts[stage] = time.perf_counter()
        return lambda done: None

    old.learn(documents, holdout=0, method="pof", train_layers="all", epochs=1, progress=note_start)
    epoch = starts["Recording statistics"] - starts["Training"]
    teacher = starts["Training"] - starts["Asking the old model"]
    words = new._editable("learn").memory.words.select(range(len(old.types)))
    plain = plain_epoch(old, documents, Prototypes.of(words, old._editable("learn").network.device))
    seconds = {"plain_epoch": plain, "pof_epoch": epoch, "teacher_pass": teacher, "default_step": default_seconds}
    ratios = {
        "pof_epoch_ratio": plain / epoch,
        "pof_epoch_ratio_with_teacher_share": plain / (epoch + teacher / epochs),
        "default_step_ratio": epochs * plain / default_seconds,
    }
    return {"epochs": epochs, **{name: round(value, 2) for name, value in (seconds | ratios).items()}}


results = Results("training", options.only)
results.part("speed", lambda: measure("cpu"))
if torch.cuda.is_available():
    results.part("speed-cuda", lambda: [measure("cuda") for _ in ("warm-up", "timed")][-1])
