#!/usr/bin/env bash
# Runs the sdist's tests on a wheel, in a new environment outside the checkout that has no compiler.
# The Makefile calls this. Usage: test_wheel.sh VERSION highest|lowest-direct [pytest's arguments]
set -euo pipefail
version=$1 resolution=$2
shift 2

dist=$PWD/dist
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
tar -xzf "$dist"/cgrn-*.tar.gz -C "$folder" --strip-components=1
cd "$folder"
rm -r cgrn

uv venv --quiet --python "$version" env
export VIRTUAL_ENV=$folder/env
install() { uv pip install --quiet --only-binary :all: "$@"; }
install --resolution "$resolution" --requirements pyproject.toml --all-extras
# Pinned, so that the tools of the tests cannot upgrade what is under test.
uv pip freeze --quiet | tee pins.txt | xargs
install --constraints pins.txt --group test "$dist"/cgrn-*-cp"${version/./}"-*.whl

cd tests
env -u PYTHONPATH PATH="$VIRTUAL_ENV/bin" pytest "$@"
