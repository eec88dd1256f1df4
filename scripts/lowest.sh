#!/usr/bin/env bash
# Run the tests on the lowest versions that pyproject.toml allows. PyTorch stays at the version of constraints.txt.
# The first argument is a folder for the environment. The rest go to pytest.
set -euo pipefail
venv="$(realpath "$1")"
shift
cd "$(dirname "$0")/.."
[ -d "$venv" ] || "${PYTHON:-python3}" -m venv "$venv"
grep -oE '"[a-z0-9-]+(\[[a-z]+\])?>=[0-9.]+"' pyproject.toml | sed -E 's/"|\[.*\]//g; s/>=/==/' | grep -v '^torch=' >"$venv/lowest.txt"
# The latest versions of some other packages need more than those. Naming older ones spares pip a long search.
printf 'datasets==4.0.0\nlabel-studio-sdk==1.0.8\nscipy<1.17\ncontourpy<1.3.4\n' >>"$venv/lowest.txt"
"$venv/bin/python" -m pip install --quiet --constraint constraints.txt --constraint "$venv/lowest.txt" --editable ".[dev]"
# That SDK has an older check of predictions than the tests call.
exec "$venv/bin/python" -m pytest --ignore tests/serve/test_label_studio.py "$@"
