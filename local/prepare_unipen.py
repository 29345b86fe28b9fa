"""UNIPEN Train-R01/V07 to data directories and lexicons, split by writer. recipes/unipen/README.md gives the rules."""

import hashlib
import lzma
import re
import tarfile
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from string import ascii_lowercase, ascii_uppercase, digits
from typing import Annotated

import numpy as np
import typer

from hwr.arrays import Floats
from hwr.cli.options import Jobs, run_script
from hwr.data.directory import DataWriter
from hwr.errors import HwrError
from hwr.files import write_lines
from hwr.ink.formats import unipen
from hwr.ink.ink import Ink, Sample
from hwr.jobs.pool import Pool, local_pool, shards
from hwr.jobs.step import Step, run_step

LEXICONS = {"1k": 1000, "5k": 5000, "10k": 10000, "20k": 20000}
PAPER_TRAINING_SIZE = 16208
CHARACTER_SETS = {"1a": "digits", "1b": "upper", "1c": "lower", "1d": "symbols"}
LEVELS = dict.fromkeys(CHARACTER_SETS, "CHARACTER") | {"6": "WORD", "7": "WORD", "8": "TEXT"}
WORD = re.compile("[A-Za-z]{2,}")


def sha1(text: str) -> str:
    return hashlib.sha1(text.encode(), usedforsecurity=False).hexdigest()


def writer_hash(name: str) -> str:
    """The same for all of one person's sittings."""
    return sha1(re.sub(r"^r\d\d-", "ibm-", re.sub(r"^(hpb\d-|d\d_)", "", name.lower())))


def part(writer: str) -> str:
    return {0: "test", 1: "test", 2: "dev"}.get(int(writer, 16) % 10, "train")


def read_files(files: Sequence[Path], folder: Path) -> tuple[list[tuple[str, Sample]], list[str]]:
    """The samples in some files of one category, each with its part of the split; and a line for each left out."""
    category, samples, left_out = folder.name, [], []
    for path in files:
        name = path.relative_to(folder).as_posix()
        if name.startswith("nic/") or name == "att/att0/41412304.dat":
            left_out.append(f"{category}/{name}\tthe split leaves out this file")
            continue
        document = unipen.parse(path)
        for index, segment in enumerate(s for s in document.segments if s.level == LEVELS[category]):
            label = segment.label or ""
            if category != "6":
                label = " ".join(label.replace("\\@", "").split())  # one donor's mark for a join between letters
            writer = writer_hash(segment.writer or document.last_writer or "")
            if reason := _reason_to_leave_out(category, segment, label, part(writer)):
                left_out.append(f"{category}/{name}:{index}\t{reason}")
                continue
            key = sha1(f"{name}:{index}" if category == "6" else f"{category}/{name}:{index}")
            sample = Sample(f"w{writer[:6]}-{key[:10]}", Ink.from_strokes(segment.strokes()), label, f"w{writer[:6]}")
            samples.append((part(writer), sample))
    return samples, left_out


def _reason_to_leave_out(category: str, segment: unipen.Segment, label: str, where: str) -> str | None:
    if segment.quality == "BAD":
        return "marked BAD"
    spelt = label.isascii() or (category == "8" and where != "train")  # in scoring, an umlaut counts against us
    if not (WORD.fullmatch(label) if category == "6" else label and spelt and label.isprintable()):
        return "the label is not two or more letters" if category == "6" else "the label is not printable ASCII"
    try:
        strokes = segment.strokes()
    except HwrError:
        if category == "6":
            raise
        return "its range is not within the file's ink"
    if not strokes:
        return "no ink"
    return "fewer than three words" if category == "8" and where != "train" and len(label.split()) < 3 else None


def has_several_lines(strokes: list[Floats]) -> bool:
    """Whether the pen goes far back and down to a place below all that it wrote there before."""
    low, high = np.array([s.min(0) for s in strokes]), np.array([s.max(0) for s in strokes])
    height = np.percentile(high[:, 1] - low[:, 1], 75)
    for i in np.flatnonzero(low[:-1, 0] - low[1:, 0] > 2 * height) + 1:
        near = (low[:i, 0] < high[i, 0] + 2 * height) & (high[:i, 0] > low[i, 0] - 2 * height)
        if not near.any() or (low[i, 1] + high[i, 1]) / 2 > np.median(high[:i, 1][near]) + 0.3 * height:
            return True
    return False


def unpacked(corpus: Path, step: Step) -> Path:
    """The folder that holds data/ and include/."""
    if corpus.is_file():
        step.log(f"unpacking {corpus}", show=True)
        try:
            with tarfile.open(corpus, "r|*") as archive:
                archive.extractall(step.scratch / "corpus", filter="data")
        except (tarfile.TarError, lzma.LZMAError, EOFError) as error:
            raise HwrError(f"{corpus}: this is not a whole tar archive ({error}). Fetch it again.") from None
    top = step.scratch / "corpus" if corpus.is_file() else corpus
    for root in (top, *sorted(top.glob("*")), *sorted(top.glob("*/*"))):
        if (root / "data" / "6").is_dir() and (root / "include").is_dir():
            return root
    raise HwrError(f"{corpus}: this is not UNIPEN Train-R01/V07, which holds data/6 and include/.")


def read_category(root: Path, category: str, step: Step, pool: Pool) -> list[tuple[str, Sample]]:
    folder = root / "data" / category
    files = shards(sorted(folder.rglob("*.dat")), 100)
    results = list(pool.map(step, read_files, files, folder, label=f"category {category}"))
    left_out = [line for _, lines in results for line in lines]
    write_lines(step.staging / f"left_out_{category}.tsv", left_out)
    step.log(f"category {category}: {len(left_out)} files and segments are left out, as left_out_{category}.tsv lists")
    return [pair for samples, _ in results for pair in samples]


def write_sets(sets: dict[str, list[Sample]], step: Step) -> None:
    with ExitStack() as stack:
        for name, samples in sets.items():
            writer = stack.enter_context(DataWriter(step.staging / name, step.out / name))
            for sample in sorted(samples, key=lambda sample: sample.id):
                writer.add(sample)
            step.log(
                f"{name}: {len(samples)} samples by {len({sample.writer for sample in samples})} writers", show=True
            )


def word_list(root: Path, samples: list[Sample]) -> list[str]:
    """The labels by falling count, then the other words of the corpus's largest lexicon in an arbitrary order."""
    counts = Counter(str(sample.text).lower() for sample in samples)
    listed = (s.body for s in unipen.statements(root / "include/pap/words22k.lex") if s.keyword == "LEXICON")
    others = {word.lower() for body in listed for word in re.findall(r'"(\S*)"', body) if WORD.fullmatch(word)}
    return sorted(counts, key=lambda word: (-counts[word], word)) + sorted(others - set(counts), key=sha1)


def benchmark_sets(root: Path, step: Step, pool: Pool) -> dict[str, list[Sample]]:
    pairs = read_category(root, "6", step, pool)
    words = word_list(root, [sample for _, sample in pairs])
    for name, size in LEXICONS.items():
        write_lines(step.staging / "words" / f"{name}.txt", words[:size])
    sets = {name: [sample for where, sample in pairs if where == name] for name in ("train", "dev", "test")}
    sets["train_16k"] = sorted(sets["train"], key=lambda sample: sample.id[-10:])[:PAPER_TRAINING_SIZE]
    commonest = set(words[: LEXICONS["1k"]])
    for name in ("dev", "test"):
        sets[f"{name}_1k"] = [sample for sample in sets[name] if str(sample.text).lower() in commonest]
    return sets


def mixed_sets(root: Path, step: Step, pool: Pool) -> dict[str, list[Sample]]:
    """train_mixed has characters, words and lines, and train_all paragraphs too.

    Dev and test have sets of lines and of each kind of character.
    """
    for name, alphabet in (("digits", digits), ("upper", ascii_uppercase), ("lower", ascii_lowercase)):
        write_lines(step.staging / "words" / f"{name}.txt", alphabet)
    sets: dict[str, list[Sample]] = {}
    for category in (*CHARACTER_SETS, "7", "8"):
        for where, sample in read_category(root, category, step, pool):
            if where == "train":
                sets.setdefault("train_all", []).append(sample)
                if category != "8" or not has_several_lines(sample.ink.strokes):
                    sets.setdefault("train_mixed", []).append(sample)
            elif category != "7":
                sets.setdefault(f"{where}_{CHARACTER_SETS.get(category, 'lines')}", []).append(sample)
    return sets


def main(
    corpus: Annotated[Path, typer.Argument(help="The archive, or the unpacked folder.")],
    out: Annotated[Path, typer.Argument(help="The folder for the data directories.")],
    mixed: Annotated[bool, typer.Option(help="Make the sets of characters and lines, not the word benchmark.")] = False,
    nj: Jobs = None,
) -> None:
    if not corpus.exists():
        raise HwrError(f"{corpus}: there is no such archive or folder.")

    def body(step: Step) -> None:
        with local_pool(nj) as pool:
            write_sets((mixed_sets if mixed else benchmark_sets)(unpacked(corpus, step), step, pool), step)

    sources = (path for path in corpus.rglob("*") if path.suffix in (".dat", ".doc", ".lex"))
    inputs = [corpus] if corpus.is_file() else sorted(sources)
    run_step("prepare_mixed" if mixed else "prepare", out, body, inputs=inputs, settings={})


if __name__ == "__main__":
    run_script(main)
