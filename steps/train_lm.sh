#!/usr/bin/env bash
# Usage: steps/train_lm.sh LANG DEV TEST MODEL TEXT... [--also-dev DATA] [--conf FILE] [--set KEY=VALUE]
# Trains a language model on the TEXT files or data directories, without the sentences of DEV and TEST, into MODEL/lm.
# Adds it to MODEL, with its weights tuned on DEV and on --also-dev.
# shellcheck source=steps/common.sh
. "$(dirname "$0")/common.sh"
own=also-dev also_dev=
parse 5 "$@"
lang=${args[0]} dev=${args[1]} test=${args[2]} model=${args[3]}

hwr train-lm "$lang" "$model/lm" "${args[@]:4}" --without "$dev" --without "$test" "${settings[@]}"
hwr add-lm "$model" "$model/lm/language.arpa" "$dev" ${also_dev:+"$also_dev"} --lone "$model/lm/lone.arpa"
