#!/usr/bin/env bash
# Usage: bash tools/dist_test.sh CONFIG CHECKPOINT DEVICES [options of test.py]
# For several machines, set NNODES, NODE_RANK, MASTER_ADDR and PORT.
set -eu
config=$1 checkpoint=$2 devices=$3
shift 3
exec "${PYTHON:-python}" -m torch.distributed.run \
    --nnodes="${NNODES:-1}" --node_rank="${NODE_RANK:-0}" --nproc_per_node="$devices" \
    --master_addr="${MASTER_ADDR:-127.0.0.1}" --master_port="${PORT:-29500}" \
    "$(dirname "$0")/test.py" "$config" "$checkpoint" --launcher pytorch "$@"
