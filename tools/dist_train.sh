#!/usr/bin/env bash
# Usage: bash tools/dist_train.sh CONFIG DEVICES [options of train.py]
# For several machines, set NNODES, NODE_RANK, MASTER_ADDR and PORT.
set -eu
config=$1 devices=$2
shift 2
exec "${PYTHON:-python}" -m torch.distributed.run \
    --nnodes="${NNODES:-1}" --node_rank="${NODE_RANK:-0}" --nproc_per_node="$devices" \
    --master_addr="${MASTER_ADDR:-127.0.0.1}" --master_port="${PORT:-29500}" \
    "$(dirname "$0")/train.py" "$config" --launcher pytorch "$@"
