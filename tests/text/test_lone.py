"""The model of words that are written alone, on scores whose doubts are known."""

import json

import numpy as np
import pytest

from hwr import Recognizer
from hwr.data.directory import DataWriter
from hwr.errors import HwrError
from hwr.ink.ink import Ink, Sample
from hwr.models.language import Language, Weights
from hwr.models.model import Model
from hwr.models.text import TextDecoder
from hwr.recognizer import ENGLISH
from hwr.settings import LanguageModel
from hwr.text.lexicon import Lexicon
from hwr.text.ngrams import read_arpa
from hwr.text.subwords import Alphabet, all_letters
from hwr.text.units import Units
from hwr.training.language import learn, learn_lone

UNITS = Units(tuple("abknot1. "))
# In running text "ka" goes on with t, but most different words have n.
LINES = [["kat", "kat.", "1", "bo", "kat"]] * 40 + [["kana", "kano", "kanb", "Kana", "kanoo", "kanab", "kann", "kank"]]


@pytest.fixture(scope="module")
def language():
    alphabet, settings = Alphabet(UNITS), LanguageModel(subwords=0, order=3, lone_order=3)
    text, lone = (
        Language.of(each, ENGLISH)
        for each in (learn(alphabet, LINES, settings)[0], learn_lone(alphabet, LINES, settings))
    )
    return Language(text.subwords, text.automaton, Weights(), lone)


def read(language, *steps, prefer=None):
    """A step is a unit, or the chances of some units, with "" for the blank. Gives each slot's texts."""
    chances = np.full((2 * len(steps), len(UNITS) + 1), 1e-7)
    chances[1::2, 0] = 1
    for i, step in enumerate(steps):
        for symbol, chance in ({step: 1} if isinstance(step, str) else step).items():
            chances[2 * i, ("", *UNITS.symbols).index(symbol)] = chance
    slots = TextDecoder.compile(UNITS, language, prefer and Lexicon.load(prefer)).slots(np.log(chances))
    assert all(
        a.score >= b.score - 1e-9 for slot in slots for a, b in zip(slot.readings, slot.readings[1:], strict=False)
    )
    return [[each.text for each in slot.readings] for slot in slots]


def test_a_lone_word_is_spelt_like_other_words_and_a_line_like_text(language):
    word = "k", "a", {"t": 0.5, "n": 0.5}
    assert read(language, *word, "o")[0][0] == "kano"
    assert [texts[0] for texts in read(language, *"bo ", *word)] == ["bo", "kat"]
    assert read(language, *word, "o", prefer=["kato"])[0][0] == "kato"


def test_digits_and_punctuation_are_read_and_stay_as_rivals(language):
    assert read(language, *"kat.")[0][0] == "kat."
    assert read(language, {"1": 0.9, "t": 0.1})[0][0] == "1"
    assert read(language, *"kat", {".": 0.02, "": 0.98})[0][:2] == ["kat", "kat."]


def test_a_doubtful_gap_is_closed_and_a_clear_one_is_not(language):
    text_alone, closed = Language(language.subwords, language.automaton, language.weights), []
    for odds in np.exp(np.arange(-16, 16, 0.5)):
        steps = *"kat", {" ": odds / (1 + odds), "": 1 / (1 + odds)}, *"bo"
        closed.append(
            [" " not in " ".join(texts[0] for texts in read(each, *steps)) for each in (text_alone, language)]
        )
    assert closed[0] == [True, True] and closed[-1] == [False, False]
    assert closed.count([False, True]) == 4 and [True, False] not in closed  # the 2 of ONE_WORD, in steps of 0.5


def test_each_different_word_counts_once():
    model = learn_lone(Alphabet(UNITS), [["a"] * 99, ["A.", "b", "(b)"]], LanguageModel(lone_order=2))
    first = model.find(np.array([[1, model.vocabulary.index(letter)] for letter in "ab"]))
    assert min(first) >= 0 and len({*model.orders[1].log_chances[first]}) == 1
    assert max(map(len, model.vocabulary[3:])) == 1


def test_vowel_signs_are_letters():
    assert [*map(all_letters, ["কিতাপ", "Nestlé", "১", "ঘৰ।", "a b", "a+"])] == [True, True] + [False] * 4


def test_both_models_are_stored_and_a_missing_one_is_named(language, tmp_path):
    language.save(tmp_path)
    assert read(Language.load(tmp_path), *"ka", {"t": 0.5, "n": 0.5}, "o")[0][0] == "kano"
    both = (tmp_path / "language.json").read_text()
    Language(language.subwords, language.automaton, language.weights).save(tmp_path)
    (tmp_path / "language.json").write_text(json.dumps({"scale": 0.5}))
    assert Language.load(tmp_path).lone is None
    (tmp_path / "language.json").write_text(both)
    with pytest.raises(HwrError, match=r"language\.npz: the file is damaged"):
        Language.load(tmp_path)


@pytest.mark.parametrize(("devs", "kept"), [(0, True), (1, False)])
def test_the_commands_add_it_unless_dev_shows_no_gain(hwr, write, tmp_path, devs, kept):
    (model := tmp_path / "model").mkdir()
    Model.load(ENGLISH).save(model)
    Model.load(ENGLISH).units.save(tmp_path)
    (tmp_path / "text.txt").write_text("we go home now\nthe garden is green\n")
    with DataWriter(tmp_path / "dev") as writer:
        writer.add(Sample("a-1", Ink.from_strokes(write("go home now")), "go home now", "a"))
    hwr("train-lm", tmp_path, tmp_path / "lm", tmp_path / "text.txt")
    assert len(read_arpa(tmp_path / "lm/lone.arpa").orders) == 7
    arpa, lone = tmp_path / "lm/language.arpa", tmp_path / "lm/lone.arpa"
    done = hwr("add-lm", model, arpa, *[tmp_path / "dev"] * devs, "--lone", lone)
    assert bool(Language.load(model).lone) == kept == ("left out" not in done.stderr)
    assert Recognizer(model).recognize(write("garden"))[0].text == "garden"
