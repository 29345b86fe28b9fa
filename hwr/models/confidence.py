"""The chance that each reading is right, against the others and against the chance that none is.

This is a multinomial logit. A reading's logit is a temperature times its score. The logit of "none of them" grows as
the best reading falls behind the best free sequence of units, as it does for a scribble or a word outside the lexicon.
"""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from pydantic import FiniteFloat, TypeAdapter, ValidationError

from hwr.arrays import Floats
from hwr.errors import HwrError
from hwr.files import read_text
from hwr.models.decoder import Reading
from hwr.models.model import Kind
from hwr.models.reader import Mode

FILE = "calibration.json"

Calibration = dict[Mode, list[FiniteFloat]]

UNCALIBRATED = [1.0, -3.0, 0.0, 1.0, 0.0, 0.0, 0.0]  # the temperature, then the weights of the evidence for "none"


def evidence(readings: Sequence[Reading], kind: Kind, best_score: float) -> Floats:
    """A row for each reading and a last one for "none", which the coefficients turn into logits."""
    rows = np.zeros((len(readings) + 1, len(UNCALIBRATED)))
    best = readings[0]
    rows[:-1, 0] = [max(reading.score - best.score, -50.0) for reading in readings]
    gap, length = min(max(-best.ink, 0.0), 400.0), len(best.units)
    # How unsure the model is even of its best free sequence. Only CTC's scores are normalised, and so can tell.
    doubt = min(max(-best_score - best.ink - gap, 0.0), 50.0) if kind == "ctc" else 0.0
    rows[-1, 1:] = 1, math.log1p(gap), math.sqrt(gap), math.sqrt(doubt), math.sqrt(doubt / length), math.log(length)
    return rows


def confidences(rows: Floats, coefficients: Sequence[float], rivals: int) -> list[float]:
    """Readings after the rivals take their share from that of "none", so however many follow, the rivals' stay."""
    *odds, none = np.exp(np.clip(rows @ coefficients, -80, 80)).tolist()
    total, tail = sum(odds[:rivals]) + none, sum(odds[rivals:]) + none
    return [each / total * (1 if rank < rivals else none / tail) for rank, each in enumerate(odds)]


def read_calibration(folder: Path) -> Calibration:
    if not (path := folder / FILE).exists():
        return {}
    try:
        calibration = TypeAdapter(Calibration).validate_json(read_text(path))
        if all(len(coefficients) == len(UNCALIBRATED) for coefficients in calibration.values()):
            return calibration
    except ValidationError:
        pass
    raise HwrError(f"{path}: the file is damaged. Run `hwr calibrate` again.")
