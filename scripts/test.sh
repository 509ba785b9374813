#!/bin/sh
# Set up, then run the tests. Arguments go to pytest.
set -eu
cd "$(dirname "$0")/.."
sh scripts/setup.sh dev
# The models are small, so processes use the cores better than threads do.
OMP_NUM_THREADS=1 exec .venv/bin/python -m pytest -n auto --maxprocesses 4 "$@"
