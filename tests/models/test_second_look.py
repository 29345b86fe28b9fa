"""The second look, against torch's CTC loss on the same views."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from hwr.ink.features import features_of
from hwr.ink.ink import Ink
from hwr.ink.preprocess import preprocess
from hwr.models.decoder import Reading
from hwr.models.model import Model
from hwr.models.page import Line
from hwr.models.reader import Reader
from hwr.models.second_look import VIEWS, SecondLook
from hwr.recognizer import ENGLISH
from hwr.text.lexicon import Lexicon


@pytest.fixture(scope="module")
def line(write):
    return Line(Model.load(ENGLISH), Ink.from_strokes(write("cart")))


def log_chance(line, text, view=(1, 1)):
    model = line.model
    scores = torch.tensor(model.scores(features_of(preprocess(line.ink, model.front_end, *view), model.front_end)))
    labels = torch.tensor(model.units.encode(text) + 1)
    return -torch.nn.functional.ctc_loss(scores, labels, (len(scores),), (len(labels),), reduction="sum").item()


def readings(line, **scores):
    return [Reading(text, line.model.units.encode(text), -1.0, score + 1) for text, score in scores.items()]


def test_close_readings_take_their_mean_over_the_views_and_stay_ahead(line):
    before = readings(line, cant=0, cart=-0.01, carts=-0.02, curt=-3.5, art=-4)
    after = SecondLook(line.model, line.ink).rank(before, line.bounds.scores)
    expected = {
        each.text: each.score
        + np.mean([log_chance(line, each.text, view) for view in [(1, 1), *VIEWS]])
        - log_chance(line, each.text)
        for each in before[:3]
    }
    assert [each.text for each in after] == [*sorted(expected, key=expected.get, reverse=True), "curt", "art"]
    lowest = min(expected.values())
    assert [each.score for each in after] == pytest.approx(
        [*(expected[each.text] - lowest - 0.02 for each in after[:3]), -3.5, -4], abs=1e-3
    )
    assert after[0].score > 0.05


@pytest.mark.parametrize("scores", [{"cart": 0, "cant": -3.1}, {"cart": 0, "Cart": -1}, {}])
def test_a_word_beyond_doubt_is_not_scored_again(line, scores):
    before = readings(line, **scores)
    assert SecondLook(line.model, None).rank(before, line.bounds.scores) is before


def test_only_a_model_that_asks_for_it_looks_again_and_nbest_changes_nothing(line):
    assert Line(replace(line.model, network={}), line.ink).second_look is None
    weights = {text: np.exp(-log_chance(line, text)) for text in ("cart", "cant", "curt", "tart")}  # so they tie
    reader = Reader.within(line.model, Lexicon.load(weights))
    plain, one, many = (
        [(each.text, each.score) for each in reader.slots(line.bounds, nbest, None, look)[0].readings]
        for nbest, look in ((9, None), (1, line.second_look), (9, line.second_look))
    )
    assert one == many[:1] and many != plain and len(many) == len(plain)
