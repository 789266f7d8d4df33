#!/bin/sh
#SBATCH --job-name=poolsim
#SBATCH --output=poolsim-%A_%a.log
#SBATCH --requeue
#
# Runs one part of a sweep in each task of a Slurm job array:
#
#   sbatch --array=1-4 slurm-sweep.sbatch parts SCENARIO --vary KEY=VALUES [FLAGS...]
#
# Task K writes the folder parts/K. A task that is run again goes on from where it stopped.
# POOLSIM is the binary, if it is not on the PATH. PARTS is the number of parts, if the array is not 1-N.
set -eu

if [ $# -lt 2 ] || [ -z "${SLURM_ARRAY_TASK_ID:-}" ]; then
    echo "usage: sbatch --array=1-N slurm-sweep.sbatch PARTS_DIR SCENARIO --vary KEY=VALUES [FLAGS...]" >&2
    exit 2
fi
if [ -z "${PARTS:-}" ] && [ "$SLURM_ARRAY_TASK_MIN-$SLURM_ARRAY_TASK_MAX" != "1-$SLURM_ARRAY_TASK_COUNT" ]; then
    echo "the array is not 1-N: set PARTS to the number of parts in the whole sweep" >&2
    exit 2
fi

folder=$1
shift
exec "${POOLSIM:-poolsim}" sweep "$@" \
    --shard "$SLURM_ARRAY_TASK_ID/${PARTS:-$SLURM_ARRAY_TASK_COUNT}" \
    --threads "${SLURM_CPUS_PER_TASK:-1}" \
    --out "$folder/$SLURM_ARRAY_TASK_ID"
