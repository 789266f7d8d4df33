#!/bin/bash
# Checks slurm-sweep.sbatch on a real Slurm: a four-task array must merge to the bytes of one plain sweep.
#
#   scripts/slurm-test.sh [POOLSIM]
#
# It needs Debian's munge, slurmctld, slurmd and slurm-client, and installs nothing. It starts its own one-node
# cluster from a temporary folder, listening on loopback only, and stops it again. SLURM_TEST_PORT moves the two ports.
set -euo pipefail

scripts=$(cd "$(dirname "$0")" && pwd)
POOLSIM=$(realpath -m "${1:-$scripts/../target/release/poolsim}")
port=${SLURM_TEST_PORT:-16817}
host=$(hostname -s)
PATH=$PATH:/usr/sbin

fail() {
    echo "slurm-test: $*" >&2
    exit 1
}

[ -x "$POOLSIM" ] || fail "no binary at $POOLSIM: run cargo build --release"
for program in munged mungekey slurmctld slurmd sbatch sinfo scancel; do
    command -v "$program" >/dev/null || fail "no $program: install munge, slurmctld, slurmd and slurm-client"
done
# Told not to listen everywhere, Slurm listens at the address of the host's name.
addresses=$(getent ahostsv4 "$(hostname)" || true)
if [ -z "$addresses" ] || grep -qv '^127\.' <<<"$addresses"; then
    fail "the name $(hostname) must resolve to a loopback address only, so that the cluster stays private"
fi

# Slurm takes part of its settings from the environment, and none of a real cluster's may reach this one.
unset PARTS "${!SLURM_@}" "${!SBATCH_@}" "${!SCANCEL_@}" "${!SINFO_@}"
work=$(mktemp -d /tmp/poolsim-slurm.XXXXXX)
export POOLSIM SLURM_CONF=$work/slurm.conf
daemons=()

stop() {
    status=$?
    set +e
    [ ${#daemons[@]} -lt 3 ] || timeout 10 scancel --user="$(id -un)"
    for pid in "${daemons[@]}"; do
        kill "$pid" 2>/dev/null
        wait "$pid"
    done
    [ "$status" = 0 ] || tail -n 20 "$work"/*.log >&2
    rm -rf "$work"
}
trap stop EXIT

# The last to start is the first to stop.
start() {
    "$@" >"$work/$1.log" 2>&1 &
    daemons=("$!" "${daemons[@]}")
}

await() {
    for _ in $(seq 150); do
        "$@" && return
        sleep 0.2
    done
    fail "gave up waiting for: $*"
}

node_is_idle() {
    [ "$(sinfo --noheader --format=%t 2>/dev/null)" = idle ]
}

cd "$work"
chmod 755 .
mkdir state spool
cat >slurm.conf <<EOF
ClusterName=poolsim
SlurmctldHost=$host($(awk 'NR == 1 { print $1 }' <<<"$addresses"))
SlurmctldPort=$port
SlurmdPort=$((port + 1))
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=$(id -un)
SlurmdUser=$(id -un)
AuthInfo=socket=$work/munge.socket
StateSaveLocation=$work/state
SlurmdSpoolDir=$work/spool
SlurmctldPidFile=$work/slurmctld.pid
SlurmdPidFile=$work/slurmd.pid
MailProg=/bin/true
ProctrackType=proctrack/pgid
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
NodeName=$host NodeAddr=$(awk 'NR == 1 { print $1 }' <<<"$addresses") CPUs=4
PartitionName=test Nodes=$host Default=YES
EOF

mungekey --create --keyfile="$work/munge.key"
start munged --foreground --key-file="$work/munge.key" --socket="$work/munge.socket" \
    --pid-file="$work/munged.pid" --seed-file="$work/munged.seed"
await test -S munge.socket
start slurmctld -D
start slurmd -D -N "$host"
await node_is_idle

sweep=(spot-vs-dedicated --vary pools.spot.nodes=46..54:2 --vary 'pools.spot.boot=1m,uniform(2m, 5m)' --reps 10)
timeout 300 sbatch --wait --array=1-4 "$scripts/slurm-sweep.sbatch" parts "${sweep[@]}"
"$POOLSIM" merge parts/* --out merged >/dev/null
"$POOLSIM" sweep "${sweep[@]}" --out plain >/dev/null
diff -r merged plain || fail "the merged parts differ from one plain sweep"
echo "slurm-test: four array tasks merged to the same $(find plain -type f | wc -l) files as one plain sweep"
