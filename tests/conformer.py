"""Run by `make conformer`, in an environment of its own: torchaudio needs a matching torch."""

import numpy as np
import pytest
import torch
from torchaudio.functional import forced_align

from hwr import Recognizer
from hwr.models.align import align_scores, transcript_trellis
from hwr.models.model import Model
from hwr.search.topology import ctc_topology
from hwr.training.export import rebuild


def test_a_small_conformer_trains_exports_and_decodes(demo, tmp_path, write):
    demo(tmp_path, "--words-a-writer", 20, "--stop-stage", "lang")
    small = ["ctc.encoder=conformer", "ctc.hidden=48", "ctc.layers=2", "ctc.epochs=8"]
    demo(tmp_path, "--stage", "ctc", *(word for setting in small for word in ("--set", setting)))
    model = Model.load(tmp_path / "exp/ctc")
    for frames in (25, 400):
        features = np.random.default_rng(0).normal(size=(frames, model.width)).astype(np.float32)
        with torch.no_grad():
            expected = rebuild(model)(torch.from_numpy(features)[None])[0].log_softmax(1)
        assert model.scores(features) == pytest.approx(expected.numpy(), abs=1e-2)
    recognizer = Recognizer(tmp_path / "exp/ctc", tmp_path / "lang/lexicons/1k.txt")
    for word in ("and", "information"):
        assert recognizer.recognize(write(word))[0].text == word


@pytest.mark.parametrize("seed", range(50))
def test_alignment_matches_torchaudio(seed):
    random = np.random.default_rng(seed)
    units = random.integers(4, size=random.integers(1, 12)).astype(np.int32)
    scores = torch.tensor(random.normal(0, 3, (random.integers(24, 80), 5)), dtype=torch.float32).log_softmax(1)
    trellis = transcript_trellis(ctc_topology(4), units)
    expected = forced_align(scores[None], torch.tensor(units + 1)[None])[0][0]
    assert trellis.state[align_scores(trellis, scores.numpy())].tolist() == expected.tolist()
