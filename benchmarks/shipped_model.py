"""The shipped model through Recognizer on real dev words at 20K: changed ink, calibration and speed.

Usage: python benchmarks/shipped_model.py DATA, where DATA is the data folder of recipes/unipen or recipes/english.
It reads a third of dev, none of which the confidences were fitted on.
"""

import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from hwr import Recognizer
from hwr.arrays import Floats
from hwr.data.directory import DataDir, read_inks
from hwr.ink.distort import affine
from hwr.ink.ink import Ink


def transformed(matrix: Floats) -> Callable[[Ink], Ink]:
    return lambda ink: Ink(ink.points @ matrix, ink.starts)


def coarse(ink: Ink) -> Ink:
    zoom = 60 / np.ptp(ink.points[:, 1])
    return Ink.from_strokes([np.round(stroke[::2] * zoom) for stroke in ink.strokes])


CHANGES = {
    "unchanged": transformed(np.eye(2)),
    "scaled 0.1×": transformed(0.1 * np.eye(2)),
    "scaled 10×": transformed(10 * np.eye(2)),
    **{f"rotated {angle:+}°": transformed(affine(0, np.radians(angle), 1)) for angle in (5, -5)},
    **{f"slanted {angle:+}°": transformed(affine(np.tan(np.radians(angle)), 0, 1)) for angle in (15, -15)},
    "every second point, 60 pixels high": coarse,
}


def answers(recognizer: Recognizer, inks: list[Ink], truths: list[str]) -> tuple[Floats, Floats]:
    """Whether each answer is right, and its confidence."""
    best = [recognizer.recognize(ink) for ink in inks]
    right = [any(each.text.lower() == truth for each in found) for found, truth in zip(best, truths, strict=True)]
    return np.array(right, float), np.array([found[0].confidence if found else 0 for found in best])


def main(data: Path) -> None:
    dev, words = DataDir(data / "dev"), (data / "words/20k.txt").read_text().split()
    inks = list(read_inks(list(dev.index("ink").values())[1::3]))
    truths = [text.lower() for text in dev.text.values()][1::3]
    recognizer = Recognizer(lexicon=words)
    recognizer.recognize(inks[0])
    for name, change in CHANGES.items():
        changed, began = [change(ink) for ink in inks], time.process_time()
        right, confidence = answers(recognizer, changed, truths)
        cost = 1000 * (time.process_time() - began) / len(inks)
        error = np.abs(np.bincount(np.minimum(confidence * 15, 14).astype(int), right - confidence)).sum() / len(inks)
        print(f"{name}\taccuracy {100 * right.mean():.2f}%\tcalibration error {error:.3f}\t{cost:.1f} ms a word")
    folds, sure = {word: i % 20 for i, word in enumerate(words)}, 0
    for fold in range(20):  # a twentieth of the lexicon at a time, so that a word's rivals stay in it
        recognizer.set_lexicon([word for word in words if folds[word] != fold])
        lacking = [ink for ink, truth in zip(inks, truths, strict=True) if folds[truth] == fold]
        sure += int((answers(recognizer, lacking, [""] * len(lacking))[1] > 0.9).sum())
    print(f"true word taken out\tconfidence above 0.9 for {100 * sure / len(inks):.1f}%")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
