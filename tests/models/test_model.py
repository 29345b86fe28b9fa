import json
import shutil

import numpy as np
import pytest

from hwr import HwrError, Recognizer
from hwr.models.model import Model


@pytest.mark.parametrize("name", ["mono", "tied", "dnn", "ctc"])
def test_a_model_directory_there_and_back(work, tmp_path, write, name):
    model = Model.load(work / "exp" / name)
    model.save(tmp_path / "a")
    again = Model.load((tmp_path / "a").rename(tmp_path / "b"))
    features = np.random.default_rng(0).normal(size=(30, model.width)).astype(np.float32)
    assert np.array_equal(again.scores(features), model.scores(features))
    assert (again.kind, again.units, again.front_end) == (model.kind, model.units, model.front_end)
    answers = [
        Recognizer(each, ["cat", "dog"]).recognize(write("cat"), 2) for each in (work / "exp" / name, tmp_path / "b")
    ]
    assert [(c.text, c.score) for c in answers[0]] == [(c.text, c.score) for c in answers[1]]


@pytest.mark.parametrize("name", ["model.json", "arrays.npz", "network.onnx", "calibration.json"])
def test_a_truncated_file_is_named(work, tmp_path, write, name):
    shutil.copytree(work / "exp/dnn", tmp_path / "m")
    data = (tmp_path / "m" / name).read_bytes()
    (tmp_path / "m" / name).write_bytes(data[: len(data) // 2])
    with pytest.raises(HwrError, match=name):
        Recognizer(tmp_path / "m", ["cat"]).recognize(write("cat"))


@pytest.mark.parametrize(
    "change", [{"means": np.array([{}])}, {"chain_of": np.full((26, 1, 1), 99, np.int32)}, {"link_state": np.zeros(3)}]
)
def test_pickles_and_stray_indices_are_refused(work, tmp_path, change):
    Model.load(work / "exp/mono").save(tmp_path)
    np.savez(tmp_path / "arrays.npz", **dict(np.load(tmp_path / "arrays.npz")) | change)
    with pytest.raises(HwrError, match=r"arrays\.npz"):
        Model.load(tmp_path)


def test_a_later_format_asks_for_an_upgrade(tmp_path):
    (tmp_path / "model.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(HwrError, match="Upgrade"):
        Model.load(tmp_path)
