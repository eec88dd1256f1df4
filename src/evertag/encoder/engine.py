"""Which library runs an encoder, and on what. It is chosen without importing PyTorch, unless there may be a GPU."""

import os
import platform
import shutil
from dataclasses import dataclass
from pathlib import Path

from evertag.errors import EvertagError

BACKENDS = ("torch", "onnx", "onnx-int8")
_GPU_DRIVERS = ("/dev/nvidiactl", "/dev/kfd")  # NVIDIA's and AMD's, on Linux


@dataclass(frozen=True)
class Engine:
    """One of `BACKENDS`, and a PyTorch device. No device means the best that there is."""

    backend: str
    device: str | None = "cpu"

    @classmethod
    def choose(cls, backend: str | None, device: str | None) -> "Engine":
        """ONNX Runtime on a CPU, and PyTorch on a GPU, unless the user names another."""
        if backend not in (None, *BACKENDS):
            raise EvertagError(f"There is no back end called {backend!r}. Choose one of: {', '.join(BACKENDS)}.")
        if backend is None:
            is_on_cpu = device == "cpu" or (device is None and not _finds_gpu())
            backend = "onnx" if is_on_cpu else "torch"
        if backend == "torch":
            return cls(backend, device)
        if device not in (None, "cpu"):
            raise EvertagError(f"The ONNX back ends run on the CPU, not on {device}. Name no device, or use torch.")
        return cls(backend)


def count_threads() -> int:
    """`OMP_NUM_THREADS` is one setting for both libraries."""
    asked = os.environ.get("OMP_NUM_THREADS", "")
    if asked.isdecimal() and int(asked):
        return int(asked)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _finds_gpu() -> bool:
    is_apple_silicon = platform.system() == "Darwin" and platform.machine() == "arm64"
    has_driver = any(Path(driver).exists() for driver in _GPU_DRIVERS) or shutil.which("nvidia-smi")
    if not is_apple_silicon and not has_driver:
        return False
    from evertag.encoder.pytorch.pretrained import choose_device

    return choose_device(None).type != "cpu"
