"""Let a project's threads take turns on Apple's GPU, which aborts the process if two use it at once."""

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

_LOCK = threading.RLock()  # one for the process, as the GPU's queue of commands is


class _LockEachOperation(TorchFunctionMode):
    """A mode in which each PyTorch operation of this thread holds the lock while it runs."""

    def __torch_function__(
        self, func: Callable[..., Any], types: object, args: Sequence[Any] = (), kwargs: Mapping[str, Any] | None = None
    ) -> Any:
        with _LOCK:
            return func(*args, **(kwargs or {}))


@contextmanager
def taking_turns() -> Iterator[None]:
    """Surround, or decorate, work that may use the network while another thread does.

    A turn is one operation long, so a request never has to sit out a batch or a refit.
    """
    with _LockEachOperation() if _has_apple_gpu() else nullcontext():
        yield


def _has_apple_gpu() -> bool:
    return torch.backends.mps.is_available()
