"""The papers' class-incremental protocol, with result tables and plots. Start at `evertag.bench.runner.run_bench`."""
