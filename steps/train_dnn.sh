#!/usr/bin/env bash
# Usage: steps/train_dnn.sh DATA DEV ALI OUT [--conf FILE] [--set KEY=VALUE] [--nj N]
# Trains a DNN on the alignments in ALI, such as exp/tied. DEV chooses the epoch.
# shellcheck source=steps/common.sh
. "$(dirname "$0")/common.sh"
parse 4 "$@"

hwr train-dnn "${args[@]}" "${settings[@]}" "${jobs[@]}"
