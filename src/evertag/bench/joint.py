"""Joint training, the upper bound."""

from dataclasses import dataclass

from evertag.methods.finetune import Finetune


@dataclass(frozen=True, kw_only=True)
class Joint(Finetune):
    """One model, trained once on all the slices with all their labels, and scored at each step on the types so far.

    No paper fixes its decoding. It takes boundary-first, so that the bound is not lowered by argmax's broken spans.
    """

    name = "joint"
    decoding = "boundary"
    bench_only = True
