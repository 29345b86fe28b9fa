"""The step that trains a language model on text: sentencepiece subwords, and an n-gram model over them."""

import io
import re
from collections import Counter
from collections.abc import Sequence
from itertools import chain, pairwise
from pathlib import Path

import numpy as np

from hwr.arrays import Ints, offsets
from hwr.data.directory import DataDir
from hwr.errors import HwrError
from hwr.files import numbered_lines, write_lines
from hwr.jobs.step import Step, run_step
from hwr.settings import LanguageModel
from hwr.text.ngrams import BEGIN, END, MARKERS, NGrams, write_arpa
from hwr.text.normalise import normalise
from hwr.text.subwords import SPACE, Alphabet
from hwr.text.units import Units
from hwr.training.kneser_ney import estimate

ARPA, LONE_ARPA = "language.arpa", "lone.arpa"
LINE = 12  # words: a line of handwriting may begin anywhere in a sentence, so longer ones are cut
LONGEST_WORD = 100
_WORD = re.compile(r"[^\s!-/:-@\[-`{-~।]+")
_FIRST_CHARACTER = 0x4E00  # sentencepiece sees each unit as one of the ideographs from here on


def train_language(
    lang: Path, texts: Sequence[Path], without: Sequence[Path], out: Path, settings: LanguageModel
) -> None:
    """Write language.arpa, lone.arpa, and unspellable.txt: the words of the text that the units cannot spell.

    A text is a file, or a data directory's transcripts. Lines that repeat a sentence of `without` go to held_out.txt.
    """

    def body(step: Step) -> None:
        kept, held_out = keep_out([line for path in texts for line in _lines(path)], [*chain(*map(_lines, without))])
        write_lines(step.staging / "held_out.txt", held_out)
        lines = [line.split() for line in kept]
        alphabet = Alphabet(Units.load(lang))
        model, unspellable = learn(alphabet, lines, settings)
        write_arpa(model, step.staging / ARPA)
        write_arpa(learn_lone(alphabet, lines, settings), step.staging / LONE_ARPA)
        write_lines(step.staging / "unspellable.txt", unspellable)
        step.log(
            f"{sum(map(len, lines)):,} words; {len(model.vocabulary):,} subwords; "
            f"{sum(len(each.keys) for each in model.orders):,} n-grams; "
            f"{len(unspellable):,} different words are left out, as unspellable.txt lists, "
            f"and {len(held_out):,} lines, as held_out.txt does",
            show=True,
        )

    inputs = [*Units.files(lang), *(path / "text" if path.is_dir() else path for path in (*texts, *without))]
    run_step("train_lm", out, body, inputs=inputs, settings={"lm": settings, "texts": len(texts)})


def _lines(path: Path) -> list[str]:
    if path.is_dir():
        return list(dict.fromkeys(DataDir(path).text.values()))  # a prompt that many writers copied counts once
    return [normalise(line) for _, line in numbered_lines(path)]


def keep_out(lines: list[str], sentences: list[str]) -> tuple[list[str], list[str]]:
    """The lines that stay, and those that share 5 words in a row with a sentence, or all of either if it has 3 or 4."""

    def runs(words: list[str], length: int) -> set[tuple[str, ...]]:
        return set(zip(*(words[i:] for i in range(length)), strict=False))

    each = [words for sentence in sentences if len(words := _WORD.findall(sentence.casefold())) >= 3]
    inner = {length: {run for words in each for run in runs(words, length)} for length in (3, 4, 5)}
    whole = {length: {tuple(words) for words in each if len(words) == length} for length in (3, 4)} | {5: inner[5]}
    kept: list[str] = []
    held_out: list[str] = []
    for line in lines:
        words = _WORD.findall(line.casefold()) if each else []
        shared = tuple(words) in inner.get(len(words), ()) or any(whole[n] & runs(words, n) for n in whole)
        (held_out if shared else kept).append(line)
    return kept, held_out


def learn(alphabet: Alphabet, lines: list[list[str]], settings: LanguageModel) -> tuple[NGrams, list[str]]:
    """The model, and the words that it leaves out."""
    counts = Counter(word for line in lines for word in line)
    words = [word for word in counts if len(word) <= LONGEST_WORD]
    spelt: dict[str, str] = {}
    if words:
        symbols, starts, owners = alphabet.spell(words)
        characters = (symbols + _FIRST_CHARACTER).astype("<u4").tobytes().decode("utf-32-le")
        for owner, (start, end) in zip(owners.tolist(), pairwise(starts.tolist()), strict=True):
            spelt.setdefault(words[owner], characters[start:end])
    if not spelt:
        raise HwrError("the text has no word that the units spell. Give text in the model's script.")
    forms: Counter[str] = Counter()
    for word, form in spelt.items():
        forms[form] += counts[word]
    vocabulary, pieces = _subwords(alphabet, forms, settings.subwords)

    # Number the forms after the markers. A word that cannot be spelt ends one line and begins another.
    numbers = {form: number for number, form in enumerate(forms, len(MARKERS))}
    of_word = {word: numbers[form] for word, form in spelt.items()}
    text = np.array([of_word.get(word, 0) for line in lines for word in (*line, "")])
    places = np.arange(len(text))
    position = places - np.maximum.accumulate(np.where(text == 0, places, -1)) - 1
    opens = np.flatnonzero(position[text > 0] % LINE == 0)[1:]
    text = np.concatenate(
        [[BEGIN], np.insert(text[text > 0], opens.repeat(2), np.tile([END, BEGIN], len(opens))), [END]]
    )
    tokens = _expand(text, [*([marker] for marker in range(len(MARKERS))), *pieces])
    return estimate(tokens, vocabulary, settings.order, settings.ngrams), [word for word in counts if word not in spelt]


def learn_lone(alphabet: Alphabet, lines: list[list[str]], settings: LanguageModel) -> NGrams:
    """A model of spelling, unit by unit. Each different word counts once, for unknown words are like rare ones."""
    words = {word for token in {*chain(*lines)} for word in _WORD.findall(token.lower()) or [token]}
    sizes = LanguageModel(subwords=0, order=settings.lone_order, ngrams=settings.lone_ngrams)
    return learn(alphabet, [[word] for word in sorted(words)], sizes)[0]


def _subwords(alphabet: Alphabet, forms: Counter[str], size: int) -> tuple[list[str], list[list[int]]]:
    """The vocabulary, which has every single unit, and the tokens of each form."""
    import sentencepiece

    singles = sorted(set(alphabet.folded.tolist()))
    saved = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        # Each form stands once for each doubling of its count, or subwords would serve the commonest words alone.
        sentence_iterator=(" ".join([form] * count.bit_length()) for form, count in forms.items()),
        model_writer=saved,
        model_type="bpe",
        vocab_size=len(MARKERS) + len({SPACE, *"".join(forms)}) + size,
        hard_vocab_limit=False,
        character_coverage=1.0,
        normalization_rule_name="identity",
        treat_whitespace_as_suffix=True,
        max_sentence_length=1 << 16,
        num_threads=1,
        minloglevel=2,
    )
    processor = sentencepiece.SentencePieceProcessor(model_proto=saved.getvalue())
    names = [
        alphabet.name(alphabet.space if each == SPACE else ord(each) - _FIRST_CHARACTER for each in piece)
        for piece in map(processor.id_to_piece, range(len(MARKERS), len(processor)))
    ]
    vocabulary = list(dict.fromkeys([*MARKERS, *names, *(alphabet.name([symbol]) for symbol in singles)]))
    return vocabulary, processor.encode(list(forms), num_threads=1)


def _expand(text: Ints, pieces: list[list[int]]) -> Ints:
    """Put pieces[i] in the place of each i."""
    starts = offsets([*map(len, pieces)])
    lengths = np.diff(starts)[text]
    places = offsets(lengths)
    flat = np.array([token for each in pieces for token in each], np.int32)
    return np.asarray(flat[np.arange(places[-1]) + np.repeat(starts[text] - places[:-1], lengths)])
