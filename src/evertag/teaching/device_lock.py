"""Let a project's threads take turns on Apple's GPU, which aborts the process if two use it at once."""

import sys
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

_LOCK = threading.RLock()  # one for the process, as the GPU's queue of commands is


@contextmanager
def taking_turns() -> Iterator[None]:
    """Surround, or decorate, work that may use the network while another thread does.

    A turn is one operation long, so a request never has to sit out a batch or a refit.
    """
    with _lock_each_operation() if _has_apple_gpu() else nullcontext():
        yield


def _has_apple_gpu() -> bool:
    """A model that runs there has imported PyTorch by now, and no other should."""
    backends = getattr(sys.modules.get("torch"), "backends", None)
    return bool(backends and backends.mps.is_available())


def _lock_each_operation() -> AbstractContextManager[object]:
    from torch.overrides import TorchFunctionMode

    class Locking(TorchFunctionMode):
        """A mode in which each PyTorch operation of this thread holds the lock while it runs."""

        def __torch_function__(
            self,
            func: Callable[..., Any],
            types: object,
            args: Sequence[Any] = (),
            kwargs: Mapping[str, Any] | None = None,
        ) -> Any:
            with _LOCK:
                return func(*args, **(kwargs or {}))

    return Locking()
