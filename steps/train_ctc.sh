#!/usr/bin/env bash
# Usage: steps/train_ctc.sh DATA DEV LANG OUT [--conf FILE] [--set KEY=VALUE] [--nj N]
# Trains a sequence model from the ink itself. DEV chooses the epoch.
# shellcheck source=steps/common.sh
. "$(dirname "$0")/common.sh"
parse 4 "$@"

hwr train-ctc "${args[@]}" "${settings[@]}" "${jobs[@]}"
