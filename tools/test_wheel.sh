#!/usr/bin/env bash
# Tests a wheel in a new environment, outside the checkout, with no compiler on the PATH.
# The Makefile calls this: test_wheel.sh WHEEL PYTHON VERSIONS [pytest's arguments]
# VERSIONS is lowest-direct, highest, or newest: the highest that there are without Numba.
set -euo pipefail
shopt -s extglob
wheel=$PWD/$1 python=$2 versions=$3 resolution=${3/newest/highest}
shift 3

folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cp -R !(cgrn|build|dist|*.egg-info) "$folder"
export VIRTUAL_ENV=$folder/env
uv venv --quiet --python "$python" "$VIRTUAL_ENV"
cd "$folder"

install() { uv pip install --quiet --only-binary :all: "$@"; }
run() { env -u PYTHONPATH PATH="$VIRTUAL_ENV/bin" "$@"; }

# First with no extra, to show that the required dependencies are enough.
install --resolution "$resolution" --requirements pyproject.toml
install "$wheel"
run python -m cgrn config
run python examples/surrogate_ode.py

install --resolution "$resolution" --requirements pyproject.toml --all-extras
# Pinned, so that the tools of the tests cannot upgrade what is under test.
uv pip freeze --quiet --exclude cgrn | tee pins.txt | xargs
install --constraints pins.txt --group test
if [[ $versions == newest ]]; then
    uv pip uninstall --quiet numba
    install --upgrade --requirements pyproject.toml
    uv pip freeze --quiet | grep -E '^(numpy|scipy|scikit-learn)=' | xargs
fi
cd tests
run pytest "$@"
