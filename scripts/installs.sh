#!/usr/bin/env bash
# Install the last commit as a wheel and from a git URL, outside the checkout, and run demo, teach and distill on each.
# It downloads two models and takes some minutes, so CI does not run it.
# With CONSTRAINTS=/dev/null it takes the newest version of every library.
set -euo pipefail
root="$(cd "$(dirname "$0")/.." && pwd)"
work="$(mktemp -d)"
trap 'kill $(jobs -p) 2>/dev/null; rm -rf "$work"' EXIT
unset PYTHONPATH
cd "$work"
"${PYTHON:-python3}" -m venv venv
PATH="$work/venv/bin:$PATH"
git clone --quiet "$root" source
pip wheel --quiet --no-deps --wheel-dir wheels ./source
rm -rf source

for source in "$(echo wheels/*.whl)[serve]" "evertag[serve] @ git+file://localhost$root"; do
    pip install --quiet --constraint "${CONSTRAINTS:-$root/constraints.txt}" "$source"
    mkdir run && cd run
    evertag demo --out taught

    evertag teach --demo --from taught --port 0 --no-browser 2>teach.log &
    until address="$(grep -om1 'http://[0-9.:]*' teach.log)"; do kill -0 $! && sleep 1 || exit 1; done
    for path in / /static/app.js /api/status; do curl --fail --silent --show-error --output /dev/null "$address$path"; done
    kill $! && wait $! || true

    evertag distill taught "$(echo ../venv/lib/*/site-packages/evertag/demo/train.jsonl)" --epochs 2 --out student
    evertag tag student --text "Mira ate tofu in Oslo."
    cd .. && rm -rf run
    pip uninstall --quiet --yes evertag
    echo "Works: $source, with $(pip list --format freeze | grep '^torch==')"
done
