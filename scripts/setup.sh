#!/bin/sh
# Install mmvlt into .venv, on a machine that needs nothing but Python.
# Usage: sh scripts/setup.sh [EXTRA]     $PYTHON picks the interpreter.
set -eu
cd "$(dirname "$0")/.."

# The pinned release has builds of every extra. A newer one runs all but ONNX export.
python=${PYTHON:-$(command -v "python$(cat .python-version)" || echo python3)}
[ -x .venv/bin/pip ] || "$python" -m venv .venv
.venv/bin/pip install -e ".${1:+[$1]}"

# MMAction2 and mmcv require OpenCV's GUI wheels, which do not load without libGL. The
# headless wheel holds the same module, so it must be written after them.
.venv/bin/python -c 'import cv2' 2>/dev/null ||
    .venv/bin/pip install --force-reinstall --no-deps opencv-contrib-python-headless
