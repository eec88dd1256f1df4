"""The papers' class-incremental protocol, with result tables and plots. Start at `run_bench`."""

from evertag.bench.protocol import Protocol
from evertag.bench.reporting.publishing import write_outputs
from evertag.bench.runner import run_bench

__all__ = ["Protocol", "run_bench", "write_outputs"]
