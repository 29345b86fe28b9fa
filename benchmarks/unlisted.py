"""Accuracy on the words that are in no training transcript, word list or language-model text.

Usage: python -m benchmarks.unlisted WORK, where recipes/english has run.
"""

import re
import sys
from pathlib import Path

from hwr.data.directory import DataDir
from hwr.evaluation.scoring import read_nbest
from hwr.files import read_text
from hwr.text.english import common_words
from hwr.text.units import Units

TRAINING_SETS = "train_all", "train_rich", "train_richer"


def main(work: Path) -> None:
    texts = [*map(read_text, work.glob("text/*.txt"))]
    texts += [text for name in TRAINING_SETS for text in DataDir(work / "data" / name).text.values()]
    listed = common_words(Units.load(work / "lang"))
    known = {*re.findall("[a-z]+", " ".join(texts).lower()), *(listed.words if listed else ())}
    for name in ("dev", "test"):
        if (path := work / f"exp/ctc/decode_{name}/open.nbest").exists():
            answers, truths = read_nbest(path), DataDir(work / "data" / name).text
            right = [
                answers[key][0].lower() == text.lower() for key, text in truths.items() if text.lower() not in known
            ]
            print(f"{name}: {sum(right) / len(right):.2%} of {len(right)} words")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
