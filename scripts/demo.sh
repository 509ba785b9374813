#!/bin/sh
# Set up, then run the demo. Arguments go to `mmvlt demo`.
set -eu
root=$(dirname "$0")/..
sh "$root/scripts/setup.sh"
exec "$root/.venv/bin/mmvlt" demo "$@"
