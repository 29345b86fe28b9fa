"""What a work folder holds: its runs, and the one to look at closely."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from hwr.data.directory import DataDir
from hwr.errors import HwrError, refuse
from hwr.evaluation.results import scored_folders
from hwr.evaluation.scoring import NBEST_SUFFIX, read_nbest
from hwr.files import numbered_lines, read_text
from hwr.jobs.step import is_current
from hwr.models.model import Model
from hwr.text.lexicon import Lexicon
from hwr.text.script import Script
from hwr.text.units import script_in


@dataclass(frozen=True, eq=False)
class Decoding:
    """A decode folder, with the files that its steps read."""

    work: Path
    folder: Path
    inputs: list[Path]

    @staticmethod
    def of(work: Path, folder: Path) -> "Decoding":
        manifests = (folder / ".steps" / f"{step}.json" for step in ("score", "decode"))
        names = [name for path in manifests if path.exists() for name in json.loads(read_text(path))["inputs"]]
        return Decoding(work, folder, [Path(os.path.normpath(folder / name)) for name in names])

    @cached_property
    def data(self) -> DataDir:
        return DataDir(next(path.parent for path in self.inputs if path.name == "utt2spk"))

    @cached_property
    def script(self) -> Script | None:
        return script_in(self.folder)

    @cached_property
    def model(self) -> Model | None:
        """None if the answers came from elsewhere, or the model has been removed."""
        return next(
            (Model.load(path.parent) for path in self.inputs if path.name == "model.json" and path.exists()), None
        )


@dataclass(frozen=True, eq=False)
class Run:
    """One system's answers on one set with one lexicon."""

    decoding: Decoding
    figures: dict[str, str]  # its row of scores.tsv

    @property
    def system(self) -> str:
        """As exp/dnn is dnn, so wide/exp/dnn, in a folder of work folders, is wide/dnn."""
        *above, _ = self.decoding.folder.relative_to(self.decoding.work).parts or ("",)
        return "/".join(part for part in above if part != "exp") or self.decoding.folder.parent.name

    @property
    def set(self) -> str:
        return self.decoding.folder.name.removeprefix("decode_")

    @property
    def lexicon(self) -> str:
        return self.figures["lexicon"]

    @property
    def accuracy(self) -> float:
        return float(self.figures["accuracy"])

    @property
    def lexicon_file(self) -> Path | None:
        """None when it read letter by letter, or any text."""
        listed = self.decoding.inputs[::-1]  # lexicons are a decoding's last inputs
        return next((p for p in listed if p.stem == self.lexicon and p.suffix != NBEST_SUFFIX and p.is_file()), None)

    @cached_property
    def lexicon_size(self) -> int:
        return sum(1 for _ in numbered_lines(path)) if (path := self.lexicon_file) else 0

    @cached_property
    def listed(self) -> frozenset[str] | None:
        return frozenset(map(self.fold, Lexicon.load(path).words)) if (path := self.lexicon_file) else None

    @cached_property
    def nbest(self) -> dict[str, list[str]]:
        """For each sample of the set, in its order. One that got no answer has the empty text."""
        answers = read_nbest(self.decoding.folder / f"{self.lexicon}{NBEST_SUFFIX}")
        return {key: answers.get(key) or [""] for key in self.decoding.data.text}

    @cached_property
    def right(self) -> dict[str, bool]:
        return {key: self.fold(self.nbest[key][0]) == self.fold(text) for key, text in self.decoding.data.text.items()}

    def fold(self, text: str) -> str:
        """The form in which scoring compares texts."""
        script = self.decoding.script
        return (script.correct(text) if script else text).casefold()


def read_rows(path: Path) -> list[dict[str, str]]:
    """A table with a header and tabs between its cells."""
    header, *rows = (line.split("\t") for line in read_text(path).strip("\n").split("\n"))
    return [dict(zip(header, row + [""] * len(header), strict=False)) for row in rows]


def work_of(path: Path) -> Path:
    """The work folder, given it, one of its systems, or one of their decode folders."""
    path = Path(os.path.abspath(path))
    if not path.is_dir():
        raise HwrError(f"{path}: there is no such folder.")
    for folder in (path, *path.parents[:3]):
        if (folder / "exp").is_dir() if folder == path else path.is_relative_to(folder / "exp"):
            return folder
    return path


def find_runs(path: Path) -> tuple[list[Run], list[Path]]:
    """The runs of the work folder that `path` lies in, and its decode folders that are out of date."""
    work = work_of(path)
    runs, stale = [], []
    for folder in scored_folders(work) or [each.parent for each in sorted(work.glob("**/scores.tsv"))]:
        if is_current(folder, "score"):
            decoding = Decoding.of(work, folder)
            runs += [Run(decoding, row) for row in read_rows(folder / "scores.tsv")]
        else:
            stale.append(folder)
    return runs, stale


def within(runs: Sequence[Run], path: Path) -> list[Run]:
    return [run for run in runs if run.decoding.folder.is_relative_to(os.path.abspath(path))]


def choose(runs: Sequence[Run], lexicon: str | None) -> Run:
    """The best system on the largest dev set, with the largest lexicon. Other sets serve only where there is no dev."""
    if lexicon is not None:
        names = ", ".join(dict.fromkeys(run.lexicon for run in runs))
        if not (runs := [run for run in runs if lexicon in (run.lexicon, run.lexicon_file and run.lexicon_file.name)]):
            raise HwrError(f'nothing here was decoded with a lexicon named "{lexicon}". There are: {names}.')
    return max(
        runs, key=lambda run: (run.set.startswith("dev"), int(run.figures["samples"]), run.lexicon_size, run.accuracy)
    )


def rivals_of(focus: Run, runs: Sequence[Run]) -> list[Run]:
    """The other systems on the same set with the same lexicon, best first."""
    alike = (run for run in runs if (run.set, run.lexicon) == (focus.set, focus.lexicon))
    return sorted((run for run in alike if run.decoding.folder != focus.decoding.folder), key=lambda run: -run.accuracy)


def rival_in(focus: Run, path: Path) -> Run:
    """The run to compare with, from a system's folder, a decode folder or another work folder."""
    runs = within(find_runs(path)[0], path)
    if not (rivals := rivals_of(focus, runs)):
        raise HwrError(f"{path}: no other system here has current scores on {focus.set} with lexicon {focus.lexicon}.")
    ours, theirs = focus.decoding.data, rivals[0].decoding.data
    differing = sorted({key for key, _ in ours.text.items() ^ theirs.text.items()})
    refuse(
        [
            f'{theirs.path}: {len(differing):,} samples, such as "{key}", differ from those of {ours.path}. '
            "A paired test needs the same samples and labels."
            for key in differing[:1]
        ]
    )
    return rivals[0]
