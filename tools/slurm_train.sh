#!/usr/bin/env bash
# Train as a Slurm job. GPUS, GPUS_PER_NODE, CPUS_PER_TASK and SRUN_ARGS are as in mmpretrain.
set -euo pipefail
if [ $# -lt 4 ]; then
    echo "usage: $0 PARTITION JOB_NAME CONFIG WORK_DIR [train.py's flags]" >&2
    exit 2
fi
exec bash "$(dirname "$0")/slurm_launch.sh" "$1" "$2" train.py "$3" --work-dir "$4" "${@:5}"
