#!/usr/bin/env bash
# The part that slurm_train.sh and slurm_test.sh share: slurm_launch.sh PARTITION JOB_NAME SCRIPT [arguments]
set -euo pipefail
processes=${GPUS:-8}
per_node=${GPUS_PER_NODE:-$((processes < 8 ? processes : 8))}
# SRUN_ARGS is split into words on purpose.
exec srun --partition="$1" --job-name="$2" --kill-on-bad-exit=1 \
    --ntasks="$processes" --ntasks-per-node="$per_node" \
    --gres="gpu:$per_node" --cpus-per-task="${CPUS_PER_TASK:-5}" ${SRUN_ARGS:-} \
    "${PYTHON:-python}" -u "$(dirname "$0")/$3" "${@:4}" --launcher slurm
