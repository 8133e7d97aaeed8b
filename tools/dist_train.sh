#!/usr/bin/env bash
# Train in several processes: one for each GPU, or on CPUs where there is none.
# NNODES, NODE_RANK, MASTER_ADDR and PORT are as in mmpretrain.
set -euo pipefail
if [ $# -lt 2 ]; then
    echo "usage: $0 CONFIG PROCESSES [train.py's flags]" >&2
    exit 2
fi
exec bash "$(dirname "$0")/launch.sh" "$2" train.py "$1" "${@:3}"
