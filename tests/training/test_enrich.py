"""Cutting and splicing, on generated ink whose lines and letters are known."""

import numpy as np
import pytest

from hwr import Recognizer
from hwr.data.directory import DataDir, DataWriter, read_table
from hwr.ink.ink import Ink, Sample
from hwr.models.letters import Letter, Piece
from hwr.training.splicing import Splicer, places_of

LINES = ["the brown horse jumps", "over some green hedges", "and never comes home"]
WORDS = ["garden", "market", "stream", "denmark", "castle", "mander", "tender", "rescue"]


def page(write, lines):
    inks = [[np.array(stroke)[:, :2] for stroke in write(line)] for line in lines]
    height = np.ptp(np.concatenate(inks[0])[:, 1])
    return [[np.add(stroke, (0, 1.6 * height * row)) for stroke in ink] for row, ink in enumerate(inks)]


@pytest.fixture(scope="module")
def data(write, tmp_path_factory):
    folder = tmp_path_factory.mktemp("enrich") / "data"
    ink = Ink.from_strokes([stroke for line in page(write, LINES) for stroke in line])
    with DataWriter(folder) as writer:
        writer.add(Sample("a-page", ink, " ".join(LINES), "a"))
        writer.add(Sample("a-short", ink, "two words", "a"))
        writer.add(Sample("a-wrong", ink, f"{LINES[0]} {'WXKQ ' * 4}{LINES[2]}", "a"))
        for word in WORDS:
            writer.add(Sample(f"a-{word}", Ink.from_strokes(write(word)), word, "a"))
    return folder


def test_paragraphs_are_cut_and_spliced_ink_reads_as_its_label(hwr, write, data, tmp_path):
    hwr("enrich", "english", data, tmp_path / "rich", "--spliced", 1, "--nj", 1)
    samples = {sample.id: sample for sample in DataDir(tmp_path / "rich").samples()}
    for number, (text, strokes) in enumerate(zip(LINES, page(write, LINES), strict=True), 1):
        assert samples[f"a-page-line{number}"].text == text
        assert np.allclose(samples[f"a-page-line{number}"].ink.points, np.concatenate(strokes))
    assert [samples[f"a-{word}"].text for word in WORDS] == WORDS
    assert set(read_table(tmp_path / "rich/left_out.txt")) == {"a-short", "a-wrong-line2"}

    spliced, recognizer = [each for key, each in samples.items() if "spliced" in key], Recognizer(lexicon=False)
    assert sum(each.text not in " ".join(LINES + WORDS) for each in spliced) > len(spliced) / 2 > 5
    right = [recognizer.recognize(each.ink)[0].text.lower() == each.text for each in spliced]
    assert np.mean(right) > 0.6


def test_it_never_writes_over_other_data(hwr, data, tmp_path):
    (tmp_path / "text").write_text("b-1 mine\n")
    for out in (data, tmp_path):
        assert "directory of its own" in hwr("enrich", "english", data, out, ok=False).stderr
    assert (tmp_path / "text").read_text() == "b-1 mine\n"


@pytest.mark.parametrize("seed", range(5))
def test_joined_letters_stay_one_unbroken_stroke(seed):
    """Letter k of the alphabet is a tooth of height 10 + k, so the ink spells its own text."""
    random, places = np.random.default_rng(seed), []
    for _ in range(8):
        heights = random.integers(4, size=5)
        points = np.array([(3 * i + j, (0, 10 + k, 0)[j]) for i, k in enumerate(heights) for j in range(3)])
        letters = [Letter("abcd"[k], i, i + 1, (Piece(0, 3 * i, 3 * i + 3),)) for i, k in enumerate(heights)]
        places += places_of(Ink.from_strokes([points + random.integers(500, size=2)]), letters)
    splicer = Splicer(places)
    for _ in range(20):
        ink, text = splicer.write(random)
        (stroke,) = ink.strokes
        assert np.diff(stroke[:, 0]).tolist() == [1] * (3 * len(text) - 1)
        assert "".join("abcd"[int(y - stroke[0, 1]) - 10] for y in stroke[1::3, 1]) == text
