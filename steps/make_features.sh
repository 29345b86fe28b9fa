#!/usr/bin/env bash
# Usage: steps/make_features.sh DATA... [--conf FILE] [--set KEY=VALUE] [--nj N]
# Adds feats.scp to each data directory.
# shellcheck source=steps/common.sh
. "$(dirname "$0")/common.sh"
parse 1 "$@"

hwr features "${args[@]}" "${settings[@]}" "${jobs[@]}"
