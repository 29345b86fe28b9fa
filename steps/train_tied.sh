#!/usr/bin/env bash
# Usage: steps/train_tied.sh DATA MONO OUT [--conf FILE] [--set KEY=VALUE] [--nj N]
# Ties the states of units in context, trains that GMM-HMM, and aligns DATA with it.
# shellcheck source=steps/common.sh
. "$(dirname "$0")/common.sh"
parse 3 "$@"

hwr train-tied "${args[@]}" "${settings[@]}" "${jobs[@]}"
