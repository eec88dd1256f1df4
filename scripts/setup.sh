#!/usr/bin/env bash
# Install evertag into .venv, with the extras named in $1. Does nothing if that is already done.
set -euo pipefail
cd "$(dirname "$0")/.."
wanted=".${1:+[$1]}"
stamp=".venv/installed-${1:-core}-$(cat pyproject.toml constraints.txt | cksum | cut -d ' ' -f 1)"
[ -e "$stamp" ] && exit 0
"${PYTHON:-python3}" -c 'import sys; sys.exit(sys.version_info < (3, 11) and "evertag needs Python 3.11 or later. Set PYTHON to one.")'
[ -d .venv ] || "${PYTHON:-python3}" -m venv .venv
echo "Installing into .venv. This takes a few minutes, once." >&2
.venv/bin/python -m pip install --quiet --constraint constraints.txt --editable "$wanted"
touch "$stamp"
