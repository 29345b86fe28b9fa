"""Draws docs/example.png: what the shipped model answers, with each letter's ink in its own colour."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

from hwr import Recognizer
from hwr.ink.synthesis import Style

recognizer, random = Recognizer(), np.random.default_rng(1)
figure, axes = plt.subplots(1, 3, figsize=(9, 1.9), layout="constrained")
for axis, (text, font) in zip(axes, [("Hello", "futural"), ("garden", "scripts"), ("2048", "rowmans")], strict=True):
    ink = Style(seed=3, font=font, slant=0.15, width=1, gap=0, size=10, late_dots=True).write(text, random)
    candidates = recognizer.recognize(ink, nbest=2)
    for letter in candidates[0].letters:
        for piece in letter.pieces:
            points = ink.strokes[piece.stroke][piece.begin : piece.end + 1]
            axis.plot(*(points * (1, -1)).T, color=f"C{letter.begin}", linewidth=2.5, solid_capstyle="round")
    axis.set_title("    ".join(f"{each.text} {each.confidence:.2f}" for each in candidates), family="monospace")
    axis.set_aspect("equal", "datalim")
    axis.axis("off")
figure.savefig(Path(__file__).with_name("example.png"), dpi=90)
