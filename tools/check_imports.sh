#!/usr/bin/env bash
# Checks that includes and imports follow the layers of docs/architecture.md.
set -euo pipefail
cd "$(dirname "$0")/.."

if grep -rnE '#include "\.\./(fitting|tests)/' src_c/runtime ||
    grep -rn '#include "\.\./' src_c/vector; then
    echo 'That includes a file of a higher layer.' >&2
    exit 1
fi

# import-linter has its contracts in pyproject.toml. It cannot read Cython, so it is given a copy
# of the package in which each Cython module is a Python file of that module's imports.
config=$PWD/pyproject.toml
copy=$(mktemp -d)
trap 'rm -rf "$copy"' EXIT
cp -R cgrn "$copy"
cd "$copy"

module='([a-z_][a-z0-9_.]*)'
find cgrn -name '*.pyx' -o -name '*.pxd' | while read -r source; do
    sed -nE "s/^ *(from $module c?import|c?import $module).*/import \2\3/p" "$source" \
        >>"${source%.*}.py"
done
PYTHONPATH=. lint-imports --no-cache --no-logo "$config"
