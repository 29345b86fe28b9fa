#!/usr/bin/env bash
# Rebuilds the shipped English model from UNIPEN's characters, words and lines. It lands in DIR/english.
# Usage: run.sh --corpus PATH --nltk DIR [--work DIR] [--sets "dev test"] [--stage N] [--stop-stage N] [--nj N]
#               [--cluster FILE] [--conf FILE] [--set KEY=VALUE]...
# Stages, by number or name: 0 data, 1 lang, 2 ctc, 3 enrich, 4 more, 5 again, 6 most, 7 lm, 8 evaluate.
# The stages "more" and "most" train on, with conf/english_more.toml or conf/english_most.toml and any --set.
stages=(data lang ctc enrich more again most lm evaluate)
own="corpus nltk sets" corpus='' nltk='' sets="dev test"
# shellcheck source=steps/recipe.sh
. "$(dirname "$0")/../../steps/recipe.sh"
# shellcheck source=local/unipen.sh
. "$root/local/unipen.sh"
read -ra sets <<<"$sets"

if at data; then
  prepare_unipen "$corpus" "$data" "${jobs[@]}"
  prepare_unipen "$corpus" "$data" --mixed "${jobs[@]}"
  [ -z "$nltk" ] || "$HWR_PYTHON" "$root/local/english_text.py" "$nltk" "$work/text"
fi
if at lang; then
  hwr lang "$data/train_mixed" "$lang" "$data"/words/{20k,digits,upper,lower}.txt
fi
if at ctc; then
  "$steps/train_ctc.sh" "$data"/{train_mixed,dev} "$lang" "$exp/first" "${options[@]}"
fi
if at enrich; then
  hwr enrich "$exp/first" "$data"/train_{all,rich} "${options[@]}"
fi
if at more; then
  "$steps/train_ctc.sh" "$data"/{train_rich,dev} "$lang" "$exp/second" --from "$exp/first" "${options[@]}" \
    --conf "$root/conf/english_more.toml"
fi
if at again; then
  hwr enrich "$exp/second" "$data"/train_{all,richer} --spliced 3.5 "${options[@]}"
fi
if at most; then
  "$steps/train_ctc.sh" "$data"/{train_richer,dev} "$lang" "$exp/ctc" --from "$exp/second" "${options[@]}" \
    --conf "$root/conf/english_most.toml"
fi
if at lm; then
  texts=("$work"/text/*.txt)
  [ -f "${texts[0]}" ] || { texts=(); echo "Without --nltk, the language model learns from the transcripts alone." >&2; }
  "$steps/train_lm.sh" "$lang" "$data"/{dev,test}_lines "$exp/ctc" "$data/train_all" "${texts[@]}" \
    --also-dev "$data/dev" "${options[@]}"
  hwr calibrate "$exp/ctc" "$data/dev" --lexicon "$lang/lexicons/20k.txt" --lexicon none --lexicon open "${jobs[@]}"
  mkdir -p "$work/english"
  cp "$exp/ctc"/{model.json,arrays.npz,network.onnx,calibration.json,language.json,language.npz} "$work/english"
fi
if at evaluate; then
  for set in "${sets[@]}"; do
    "$steps/decode.sh" "$exp/ctc" "$data/$set" "$lang/lexicons/20k.txt" open none --train "$data/train_all" "${options[@]}"
    "$steps/decode.sh" "$exp/ctc" "$data/${set}_lines" open none --train "$data/train_all" "${options[@]}"
    for kind in digits upper lower; do
      "$steps/decode.sh" "$exp/ctc" "$data/${set}_$kind" "$lang/lexicons/$kind.txt" "${options[@]}"
    done
  done
fi

echo
hwr results "$work"
