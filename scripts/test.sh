#!/usr/bin/env bash
# Set up with every extra, then run the tests in two processes. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."
bash scripts/setup.sh dev
exec .venv/bin/python -m pytest --numprocesses 2 --dist loadfile "$@"
