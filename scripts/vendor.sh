#!/usr/bin/env bash
# Copy the teaching page's libraries, as built, from the npm registry into the package. Needs npm.
set -euo pipefail
vendor="$(cd "$(dirname "$0")/.." && pwd)/src/evertag/serve/teach/static/vendor"
work="$(mktemp -d)"
trap 'rm -rf "$work"' EXIT
mkdir -p "$vendor"

take() { # PACKAGE@VERSION, a name for its licence, and its files
  tar xzf "$work/$(npm pack --silent --pack-destination "$work" "$1")" -C "$work"
  { echo "$1"; echo; cat "$work"/package/LICENSE*; } > "$vendor/LICENSE-$2.txt"
  for file in "${@:3}"; do
    # A browser resolves a bare import only through an inline import map, which the page's security policy forbids.
    sed -e 's|from"preact"|from"./preact.module.js"|' -e '/^\/\/# sourceMappingURL/d' "$work/package/$file" \
      > "$vendor/$(basename "$file")"
  done
  rm -r "$work/package"
}

take preact@10.29.8 preact dist/preact.module.js hooks/dist/hooks.module.js
take htm@3.1.1 htm dist/htm.module.js
take @picocss/pico@2.1.1 pico css/pico.classless.blue.min.css
take uplot@1.6.32 uplot dist/uPlot.iife.min.js dist/uPlot.min.css
