"""The API and `hwr recognize` with the shipped model, which has never seen the generated ink used here."""

import json
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from hwr import HwrError, Recognizer
from hwr.recognizer import ENGLISH

WORDS = ["cat", "cart", "hello", "world", "little", "minute", "garden", "iPhone 15", "AT&T", "Nestlé"]


@pytest.fixture(scope="module")
def closed():
    return Recognizer(lexicon=WORDS)


@pytest.fixture(scope="module")
def default():
    return Recognizer()


@pytest.mark.parametrize(
    ("written", "text"),
    [
        ("cart", "cart"),
        ("Hello", "Hello"),
        ("GARDEN", "GARDEN"),
        ("iPhone 15", "iPhone 15"),
        ("AT&T", "AT&T"),
        ("Nestle", "Nestlé"),
    ],
)
def test_words_come_back_as_written_or_as_listed(closed, write, written, text):
    assert closed.recognize(write(written))[0].text == text


@pytest.mark.parametrize("text", ["hello", "Garden", "2048", "B", "brandle"])
def test_any_text_is_read_by_default(default, write, text):
    assert default.recognize(write(text))[0].text == text


def test_a_digit_from_three_corners(default):
    assert default.recognize([[[0, 0], [24, 0], [8, 40]]])[0].text == "7"


def test_reading_with_no_lexicon(write):
    assert Recognizer(lexicon=False).recognize(write("bandham"))[0].text == "bandham"


def test_candidates_are_ranked_and_do_not_depend_on_nbest(closed, write):
    many = closed.recognize(write("cart"), nbest=7)
    assert len({each.text for each in many}) == 7
    for values in ([each.score for each in many], [each.confidence for each in many]):
        assert values == sorted(values, reverse=True)
    assert sum(each.confidence for each in many) <= 1
    assert closed.recognize(write("cart")) == many[:1]


def test_scribbles_and_unlisted_words_are_not_confident(closed, write):
    assert closed.recognize(write("hello"))[0].confidence > 0.9
    assert closed.recognize(write("carpet"))[0].confidence < 0.5
    random = np.random.default_rng(0)
    scribbles = [[random.normal(size=(40, 2)).cumsum(0)] for _ in range(20)]
    assert max(each.confidence for ink in scribbles for each in closed.recognize(ink)) < 0.5


def test_weights_decide_and_lexicons_swap(write):
    recognizer, ink = Recognizer(lexicon={"Nestlé": 1, "Nestle": 2}), write("Nestle")
    assert recognizer.recognize(ink)[0].text == "Nestle"
    recognizer.set_lexicon({"Nestlé": 3, "Nestle": 2})
    with pytest.raises(HwrError, match=r"(?s)entry 1.*entry 3"):
        recognizer.set_lexicon(["ক", "fine", "€"])
    assert recognizer.recognize(ink)[0].text == "Nestlé"


def test_letters_own_their_strokes(closed, write):
    strokes = write("minute", late_dots=True)
    strokes.insert(1, [])
    letters = closed.recognize(strokes)[0].letters
    assert [(each.grapheme, each.begin, each.end) for each in letters] == [
        (c, i, i + 1) for i, c in enumerate("minute")
    ]
    owned = sorted(
        (piece.stroke, i) for each in letters for piece in each.pieces for i in range(piece.begin, piece.end)
    )
    assert owned == [(s, i) for s, stroke in enumerate(strokes) for i in range(len(stroke))]
    assert [len(each.pieces) for each in letters] == [len(write(letter)) for letter in "minute"]
    assert letters[1].pieces[-1].stroke == len(strokes) - 1  # the dot, written last


def test_threads_get_the_answers_of_one(closed, write):
    inks = [write(word) for word in WORDS[:7]] * 8
    with ThreadPoolExecutor(8) as threads:
        assert list(threads.map(closed.recognize, inks)) == [closed.recognize(ink) for ink in inks]


@pytest.mark.parametrize(
    "ink", [[], [[]], None, "ink", [[1, 2]], [[[1, float("nan")]]], [[["1", "2"]]], [[[1, 2], [3]]]]
)
def test_bad_ink(closed, ink):
    with pytest.raises(HwrError):
        closed.recognize(ink)


def test_the_command(hwr, write, tmp_path):
    records = [{"id": "ক\t1", "strokes": write("cart")}, {"strokes": write("Nestle")}]
    (tmp_path / "in.jsonl").write_text("\n".join(map(json.dumps, records)))
    (tmp_path / "words.txt").write_text("\n".join(WORDS), "utf-8")

    def output(*words):
        command = "recognize", tmp_path / "in.jsonl", "--lexicon", tmp_path / "words.txt", *words
        return hwr(*command, env={"PYTHONIOENCODING": "ascii"}).stdout.splitlines()

    assert output() == ["cart", "Nestlé"]
    assert [line.split("\t")[:2] for line in output("--format", "tsv")] == [["ক\\t1", "cart"], ["in-1", "Nestlé"]]
    candidates = json.loads(output("--format", "json", "--nbest", 2)[0])["candidates"]
    assert len(candidates) == 2 and [letter["grapheme"] for letter in candidates[0]["letters"]] == list("cart")
    assert "gone.jsonl: cannot be read" in hwr("recognize", tmp_path / "gone.jsonl", ok=False).stderr
    assert "not a model directory" in hwr("recognize", tmp_path / "in.jsonl", "--model", tmp_path, ok=False).stderr


def test_recognising_needs_no_torch_and_the_model_is_small(run):
    code = (
        "import sys, hwr; hwr.Recognizer().recognize([[[0, 0], [0, 9]]]); print({'torch', 'onnx'} & set(sys.modules))"
    )
    assert run(sys.executable, "-c", code).stdout == "set()\n"
    sizes = {path.name: path.stat().st_size for path in ENGLISH.iterdir()}
    assert sum(sizes.values()) < 12_000_000 and sum(sizes.values()) - sizes["language.npz"] < 8_000_000
