#!/usr/bin/env bash
# Usage: steps/train_mono.sh DATA LANG OUT [--conf FILE] [--set KEY=VALUE] [--nj N]
# Trains an untied GMM-HMM from a flat start, and aligns DATA with it.
# shellcheck source=steps/common.sh
. "$(dirname "$0")/common.sh"
parse 3 "$@"

hwr train-mono "${args[@]}" "${settings[@]}" "${jobs[@]}"
