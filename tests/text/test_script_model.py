"""A model of Assamese units, from training to letters. Latin shapes stand for the units, in the order of the pen."""

import json
import shutil

import pytest

from hwr import Recognizer
from hwr.data.directory import DataWriter
from hwr.data.features import compute_features
from hwr.data.lang import prepare_lang
from hwr.evaluation.decode import decode
from hwr.evaluation.scoring import score
from hwr.ink.ink import Ink, Sample
from hwr.jobs.pool import local_pool
from hwr.models.model import Model
from hwr.recognizer import ENGLISH
from hwr.settings import load_settings
from hwr.training.hmm import train_mono

DRAWN = {"কি": "sk", "কো": "eko", "ক্ষেক": "ewk", "রাক": "zok", "কৰ্কা": "kkvo", "ক্ষি": "sw", "ৰে": "ez", "কৰ্ক": "kkv"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory, write):
    folder, settings = tmp_path_factory.mktemp("script"), load_settings(None, ["gmm.passes=10", "gmm.gaussians=1"])
    with DataWriter(folder / "data") as data:
        for number, (text, shapes) in enumerate([*DRAWN.items()] * 3):
            data.add(Sample(str(number), Ink.from_strokes(write(shapes)), text))
    (folder / "words.txt").write_text("\n".join(DRAWN).replace("র", "ৰ"), "utf-8")
    with local_pool(1) as pool:
        compute_features(folder / "data", settings.features, pool)
        prepare_lang(folder / "data", [folder / "words.txt"], folder / "lang", "assamese")
        train_mono(folder / "data", folder / "lang", folder / "model", settings, pool)
        decode(folder / "model", folder / "data", [str(folder / "words.txt")], folder / "out", settings.decode, pool)
    return folder


def test_scoring_takes_a_mistyped_transcript_for_its_word(folder):
    score(folder / "data", folder / "out")
    header, row = (line.split("\t") for line in (folder / "out/scores.tsv").read_text().splitlines())
    assert float(row[header.index("accuracy")]) == 100


@pytest.mark.parametrize("lexicon", [False, ["ক্ষোকি", "ক্ষেকি", "কি"]])
def test_an_unseen_word_comes_back_in_unicodes_order(folder, write, lexicon):
    (best,) = Recognizer(folder / "model", lexicon).recognize(write("ewosk"))
    assert best.text == "ক্ষোকি"
    assert [(letter.grapheme, letter.begin, letter.end) for letter in best.letters] == [("ক্ষো", 0, 4), ("কি", 4, 6)]
    assert {piece.stroke for piece in best.letters[1].pieces} >= set(range(len(write("ewo")), len(write("ewosk"))))


def test_a_model_of_format_1_opens(tmp_path):
    """The description is that of the English model as 0.1.0 shipped it."""
    features = {"name": "pen_picture", "spacing": 0.45, "level": True, "upright": True, "late_strokes": True}
    network = {"encoder": "blstm", "hidden": 128, "layers": 3, "epochs": 7, "batch": 8000, "rate": 0.003}
    network |= {"weight_decay": 0.08, "dropout": 0.05, "distort": True}
    units = [*map(chr, range(32, 127))]
    old = {"format": 1, "kind": "ctc", "units": units, "width": 32, "features": features, "network": network}
    (tmp_path / "model.json").write_text(json.dumps(old))
    for name in ("arrays.npz", "network.onnx"):
        shutil.copy(ENGLISH / name, tmp_path)
    model, shipped = Model.load(tmp_path), Model.load(ENGLISH)
    assert model.units.plain and model.units.symbols == shipped.units.symbols and model.front_end == shipped.front_end
