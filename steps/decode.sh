#!/usr/bin/env bash
# Usage: steps/decode.sh MODEL DATA LEXICON... [--train DATA] [--conf FILE] [--set KEY=VALUE] [--nj N]
# Decodes and scores DATA into MODEL/decode_NAME. A lexicon is a file, "none" or "open".
# With --train, the words outside that training set are also scored on their own.
# shellcheck source=steps/common.sh
. "$(dirname "$0")/common.sh"
own=train train=
parse 3 "$@"

model=${args[0]} data=${args[1]} lexicons=()
out=$model/decode_$(basename "$data")
for lexicon in "${args[@]:2}"; do lexicons+=(--lexicon "$lexicon"); done

hwr decode "$model" "$data" "$out" "${lexicons[@]}" "${settings[@]}" "${jobs[@]}"
hwr score "$data" "$out" ${train:+--train "$train"}
