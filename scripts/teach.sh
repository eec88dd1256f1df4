#!/usr/bin/env bash
# Set up, then open the teaching page on bundled text.
set -euo pipefail
root="$(dirname "$0")/.."
bash "$root/scripts/setup.sh" serve
exec "$root/.venv/bin/evertag" teach --demo "$@"
