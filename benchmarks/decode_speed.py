"""CPU time to decode dev at 20K words with a DNN-HMM: hwr beside Kaldi, on the same features, one thread each.

Usage: python benchmarks/decode_speed.py WORK, after recipes/unipen/run.sh, with Kaldi's programs on PATH.
Kaldi's models are trained once, into WORK/kaldi. Both sides are timed as whole programs, loading included.
"""

import json
import os
import resource
import shutil
import subprocess
import sys
from pathlib import Path

from hwr.data.directory import DataDir
from hwr.evaluation.scoring import measure, read_nbest


def run(*command: object) -> tuple[str, float]:
    """A Python program's output, and its CPU seconds."""
    environment = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    output = subprocess.check_output([sys.executable, *map(str, command)], text=True, env=environment)
    return output, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def main(work: Path) -> None:
    peer, kaldi, dev = Path(__file__).with_name("kaldi_peer.py"), work / "kaldi", DataDir(work / "data/dev")
    words = work / "lang/lexicons/20k.txt"
    if not (kaldi / "graph/HCLG.fst").exists():
        run(peer, "train-gmm", work / "data/train_16k", kaldi)
        run(peer, "train-dnn", kaldi)
        run(peer, "graph", kaldi, words, kaldi / "graph")
    theirs = json.loads(
        run(peer, "decode", kaldi, kaldi / "graph", dev.path, kaldi / "decode", "--model=dnn", "--beam=15")[0]
    )
    print(f"Kaldi, beam 15\t{theirs['accuracy']:.2f}%\t{theirs['cpu_s']:.1f} s")
    for nbest in (1, 5):
        shutil.rmtree(out := work / "timed_decode", ignore_errors=True)
        options = "--lexicon", words, "--nj=1", f"--set=decode.nbest={nbest}"
        seconds = run("-m", "hwr", "decode", work / "exp/dnn", dev.path, out, *options)[1]
        accuracy = measure(dev.text, read_nbest(out / "20k.nbest"), dev.writers, None)["accuracy"]
        print(f"hwr, {nbest}-best\t{accuracy:.2f}%\t{seconds:.1f} s\t{theirs['cpu_s'] / seconds:.1f}×")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
