#!/usr/bin/env bash
# The part that dist_train.sh and dist_test.sh share: launch.sh PROCESSES SCRIPT [arguments]
set -euo pipefail
exec "${PYTHON:-python}" -m torch.distributed.run \
    --nnodes="${NNODES:-1}" \
    --node-rank="${NODE_RANK:-0}" \
    --master-addr="${MASTER_ADDR:-127.0.0.1}" \
    --master-port="${PORT:-29500}" \
    --nproc-per-node="$1" \
    "$(dirname "$0")/$2" "${@:3}" --launcher pytorch
