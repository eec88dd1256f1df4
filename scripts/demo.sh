#!/usr/bin/env bash
# Set up, then run the demo.
set -euo pipefail
root="$(dirname "$0")/.."
bash "$root/scripts/setup.sh"
exec "$root/.venv/bin/evertag" demo "$@"
