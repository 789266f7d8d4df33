#!/bin/bash
# Remakes results/reference/: for each example, its summary and the one plot that tells its story.
#
#   scripts/reference.sh [POOLSIM]
set -euo pipefail
cd "$(dirname "$0")/.."

if [ $# -eq 0 ]; then
    cargo build --release
fi
poolsim=${1:-target/release/poolsim}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
mkdir -p results/reference

for file in scenarios/*.toml; do
    name=$(basename "$file" .toml)
    case $name in
        black-hole-node) plot=lanes ;;
        unusable-nodes | runner-scale-down) plot=timeline ;;
        *) plot=metrics ;;
    esac
    "$poolsim" compare "$name" --out "$scratch/$name" >"results/reference/$name.txt"
    cp "$scratch/$name/$plot.svg" "results/reference/$name.svg"
done
