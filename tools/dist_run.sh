#!/usr/bin/env bash
# Usage: dist_run.sh N COMMAND [args]. Runs an mmshadow command on N processes of this node.
set -euo pipefail
processes=$1
shift

# Without PYTHON or an active environment, use the one that `make` creates.
venv_python="$(dirname "$0")/../.venv/bin/python"
if [[ -z "${PYTHON:-}${VIRTUAL_ENV:-}${CONDA_PREFIX:-}" && -x "$venv_python" ]]; then
    PYTHON=$venv_python
fi
cores=$(nproc 2>/dev/null || getconf _NPROCESSORS_ONLN)
export OMP_NUM_THREADS=${OMP_NUM_THREADS:-$((cores > processes ? cores / processes : 1))}

exec "${PYTHON:-python}" -m torch.distributed.run \
    --nnodes="${NNODES:-1}" --node_rank="${NODE_RANK:-0}" --nproc_per_node="$processes" \
    --master_addr="${MASTER_ADDR:-127.0.0.1}" --master_port="${PORT:-29500}" \
    -m -- mmshadow "$@" --launcher pytorch
