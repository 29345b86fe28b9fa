"""Lines and pages of generated ink through the shipped model."""

import json

import numpy as np
import pytest

from hwr import HwrError, Recognizer
from hwr.ink.ink import Ink
from hwr.ink.lines import find_lines

LINES = ["Meet me at 10 in London.", "this is the third time", "call him later"]


@pytest.fixture(scope="module")
def recognizer():
    return Recognizer()


def page(write, slope=0.0, late=False, order=(0, 1, 2)):
    """Its strokes, each with its line."""
    height = np.ptp(np.concatenate(write("hy"))[:, 1])
    spaced = [line.replace(" ", "  ") for line in LINES]  # the font's space is narrower than a hand's
    strokes = [(n, np.array(stroke) + np.array([0, 1.2 * height * n])) for n in order for stroke in write(spaced[n])]
    strokes.sort(key=lambda pair: late and np.ptp(pair[1][:, 1]) < 0.1 * height)
    return [(n, stroke @ [[1, slope], [-slope, 1]]) for n, stroke in strokes]


@pytest.mark.parametrize("how", [{}, {"slope": 0.1}, {"slope": -0.1, "late": True}, {"order": (2, 0, 1)}])
def test_strokes_fall_into_their_lines(write, how):
    numbers, strokes = zip(*page(write, **how), strict=True)
    found = find_lines(Ink.from_strokes(strokes))
    assert [each.tolist() for each in found] == [[i for i, n in enumerate(numbers) if n == line] for line in range(3)]


@pytest.mark.parametrize("text", ["i", "%", "=", ":", "!", "Fiji", "typify"])
def test_one_character_or_word_is_one_line(write, text):
    assert len(find_lines(Ink.from_strokes(write(text)))) == 1


def test_each_word_has_its_strokes_box_and_confidence(recognizer, write):
    numbers, strokes = zip(*page(write), strict=True)
    best, *others = recognizer.recognize(strokes, nbest=4)
    assert best.text == "\n".join(LINES) and len({each.text for each in others} - {best.text}) == 3
    assert [(word.text, word.line) for word in best.words] == [(w, n) for n in range(3) for w in LINES[n].split()]
    assert [stroke for word in best.words for stroke in word.strokes] == list(range(len(strokes)))
    for word in best.words:
        points = np.concatenate([strokes[i] for i in word.strokes])
        assert len(word.strokes) == len(write(word.text)) and {numbers[i] for i in word.strokes} == {word.line}
        assert word.box == (*points.min(0), *points.max(0)) and best.text[word.begin : word.end] == word.text
    assert best.confidence == pytest.approx(np.prod([word.confidence for word in best.words]))
    assert all(best.text[each.begin : each.end] == each.grapheme for each in best.letters)


def test_preferred_words_gain_and_forbid_no_others(recognizer, write):
    ink = write("hello")
    plain = [each.text for each in recognizer.recognize(ink, 8)]
    rare = next(text for text in reversed(plain) if text.lower() != "hello" and text.isalpha())
    eager = Recognizer(prefer=[rare])
    assert [each.text for each in eager.recognize(ink, 8)].index(rare) < plain.index(rare)
    assert eager.recognize(write("green hills"))[0].text == "green hills"
    assert eager.recognize(write("green tea"))[0].text == recognizer.recognize(write("green tea"))[0].text
    with pytest.raises(HwrError, match="not both"):
        Recognizer(lexicon=["a"], prefer=["b"])


def test_a_notebook_is_printed_as_text_without_its_highlighter(hwr, write, tmp_path):
    strokes = [f'<stroke tool="pen">{" ".join(map(str, each.ravel()))}</stroke>' for _, each in page(write)]
    strokes.insert(3, '<stroke tool="highlighter">0 0 900 400</stroke>')
    (tmp_path / "notes.xopp").write_text(f"<xournal><page><layer>{''.join(strokes)}</layer></page></xournal>")
    assert hwr("recognize", tmp_path / "notes.xopp").stdout.splitlines() == LINES
    assert hwr("recognize", tmp_path / "notes.xopp", "--format", "tsv").stdout.split("\t")[1] == " ".join(LINES)
    words = json.loads(hwr("recognize", tmp_path / "notes.xopp", "--format", "json").stdout)["candidates"][0]["words"]
    assert words[-1]["text"] == "later" and words[-1]["box"][1] > words[0]["box"][3]


def test_any_marks_get_an_answer_that_owns_all_their_strokes(recognizer):
    random = np.random.default_rng(0)
    for _ in range(40):
        sizes = random.choice([1, 2, 30], random.integers(1, 12))
        strokes = [random.normal(size=(size, 2)).cumsum(0) + random.uniform(0, 60, 2) for size in sizes]
        for candidate in recognizer.recognize(strokes, 3) or [None]:
            assert {i for word in candidate.words for i in word.strokes} == set(range(len(strokes)))
